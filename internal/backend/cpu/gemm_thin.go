package cpu

import (
	"fmt"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

const (
	// The thin kernel needs K to be at least minDepthPerThinRow times the short operand's rows. Otherwise adding up each vector's
	// lanes would cost too much.
	minDepthPerThinRow = 4
	// thinDepthBytes keeps the long operand's rows in L1 while they are multiplied by the short operand.
	thinDepthBytes = 4096
	// thinChunk is how many rows of the long operand are multiplied each time that the short operand is loaded into L2.
	thinChunk = 256
)

// A thinProduct is a GEMM in which one operand has few rows. It takes dot products straight from the operands,
// so the long one is read from memory once, while the multiply-adds run, and is never packed.
type thinProduct[T simd.Float] struct {
	tile                   simd.DotTile[T]
	lanes                  int
	short, long, c         []T
	shortRows, longRows, k int
	// shortStride and longStride are the steps in C from one row of each operand to the next.
	shortStride, longStride int
	// depth is how much of K is taken at once, in whole vectors.
	depth int
}

// isThin reports whether the product is faster without packing.
func (g gemm[T]) isThin() bool {
	routines := simd.For[T](g.isa)
	short := min(g.m, g.n)
	fewRows := short <= routines.DotTile.MaxRows
	deep := g.k >= max(routines.Lanes, minDepthPerThinRow*short)
	return fewRows && deep && max(g.m, g.n) >= simd.DotColumns*g.threads
}

func (g gemm[T]) newThinProduct() *thinProduct[T] {
	routines := simd.For[T](g.isa)
	p := &thinProduct[T]{
		tile:        routines.DotTile,
		lanes:       routines.Lanes,
		c:           g.c,
		k:           g.k,
		short:       g.a,
		shortRows:   g.m,
		shortStride: g.n,
		long:        g.b,
		longRows:    g.n,
		longStride:  1,
	}
	if g.m > g.n {
		p.short, p.long = p.long, p.short
		p.shortRows, p.longRows = p.longRows, p.shortRows
		p.shortStride, p.longStride = p.longStride, p.shortStride
	}
	depthBytes := g.threadL2() / l2Share / p.shortRows
	if p.shortRows > p.tile.Rows {
		depthBytes = min(depthBytes, thinDepthBytes)
	}
	p.depth = evenBlockSize(g.k, depthBytes/sizeOf[T](), cacheLine/sizeOf[T]())
	return p
}

func (g gemm[T]) thin() (*device.Kernel, error) {
	p := g.newThinProduct()
	private, release, err := scratch[T](g.threads, thinChunk*p.shortRows+(p.shortRows+simd.DotColumns)*p.lanes)
	if err != nil {
		return nil, err
	}
	limit := "multiply-add issue rate: dot products of rows, with the short operand in L2"
	// A core does about this many vector multiply-adds in the time that it takes to read one vector from memory.
	const multiplyAddsPerRead = 10
	if p.lanes == 1 {
		limit = "scalar multiply-adds, in dot products of rows"
	} else if p.shortRows < multiplyAddsPerRead {
		limit = "read bandwidth: each entry of the long operand is used only a few times"
	}
	return &device.Kernel{
		Launch: g.launcher(func(thread int) {
			lo, hi := pool.Share(p.longRows, simd.DotColumns, thread, g.threads)
			for first := lo; first < hi; first += thinChunk {
				p.multiplyChunk(private[thread], first, min(first+thinChunk, hi))
			}
		}),
		Release: release,
		Variant: fmt.Sprintf("%s-dots-%dx%d", g.isa.Name, p.tile.Rows, simd.DotColumns),
		Limit:   limit,
		Model:   g.traffic(p.moved),
	}, nil
}

// groupStart returns the first of the long operand's rows that are multiplied together with the given one.
// The last group overlaps the one before it, so that no group is short.
func (p *thinProduct[T]) groupStart(row int) int { return min(row, p.longRows-simd.DotColumns) }

// multiplyChunk computes the part of C that belongs to rows lo to hi of the long operand.
func (p *thinProduct[T]) multiplyChunk(private []T, lo, hi int) {
	sums := private[:roundUp(hi-lo, simd.DotColumns)*p.shortRows]
	clear(sums)
	wholeK := p.k - p.k%p.lanes
	pace := cacheLine << simd.PaceFractionBits / ceilDiv(p.shortRows, p.tile.Rows)
	for k := 0; k < wholeK; k += p.depth {
		depth := min(p.depth, wholeK-k)
		for row := lo; row < hi; row += simd.DotColumns {
			long := p.long[p.groupStart(row)*p.k+k:]
			next := &p.long[p.groupStart(row+simd.DotColumns)*p.k+k]
			p.tile.Run(sums[(row-lo)*p.shortRows:], p.short[k:], long, p.k, p.shortRows, depth, next, pace)
		}
	}
	if wholeK < p.k {
		p.addLastTerms(sums, private[len(sums):], lo, hi, wholeK)
	}
	for row := lo; row < hi; row += simd.DotColumns {
		p.store(sums[(row-lo)*p.shortRows:], p.groupStart(row), row)
	}
}

// addLastTerms adds the terms from k on, which are less than a vector. It pads them with zeros in spare.
func (p *thinProduct[T]) addLastTerms(sums, spare []T, lo, hi, k int) {
	short := spare[:p.shortRows*p.lanes]
	long := spare[len(short):][:simd.DotColumns*p.lanes]
	pad := func(to, from []T) {
		clear(to)
		for i := range len(to) / p.lanes {
			copy(to[i*p.lanes:], from[i*p.k+k:(i+1)*p.k])
		}
	}
	pad(short, p.short)
	for row := lo; row < hi; row += simd.DotColumns {
		pad(long, p.long[p.groupStart(row)*p.k:])
		p.tile.Run(sums[(row-lo)*p.shortRows:], short, long, p.lanes, p.shortRows, p.lanes, &long[0], 0)
	}
}

// store copies to C the sums of the group that starts at row start, except those of the rows before first.
func (p *thinProduct[T]) store(sums []T, start, first int) {
	c := p.c[start*p.longStride:]
	if p.longStride == 1 && start == first {
		for i := range p.shortRows {
			*(*[simd.DotColumns]T)(c[i*p.shortStride:]) = [simd.DotColumns]T(sums[i*simd.DotColumns:])
		}
		return
	}
	for j := first - start; j < simd.DotColumns; j++ {
		for i := range p.shortRows {
			c[i*p.shortStride+j*p.longStride] = sums[i*simd.DotColumns+j]
		}
	}
}

// moved estimates how many elements move between a level of cache and the next one out, in both directions.
func (p *thinProduct[T]) moved(inner cacheLevel) float64 {
	readsOfShort, readsOfLong := 1, 1
	switch {
	case p.shortRows*p.depth*sizeOf[T]() > inner.instance:
		readsOfShort = ceilDiv(p.longRows, simd.DotColumns)
	case len(p.short)*sizeOf[T]() > inner.instance:
		readsOfShort = ceilDiv(p.longRows, thinChunk)
	}
	if simd.DotColumns*p.depth*sizeOf[T]() > inner.instance {
		readsOfLong = ceilDiv(p.shortRows, p.tile.Rows)
	}
	return float64(readsOfShort*len(p.short)+readsOfLong*len(p.long)) + storeTrafficFactor(inner)*float64(len(p.c))
}
