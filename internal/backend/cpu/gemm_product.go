package cpu

import (
	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
)

// This file has the loops of the packed GEMM. They take A a slab at a time and B a block at a time, as blocking describes. A panel is
// the part of a slab or a block that one call of the micro-kernel reads.

// A product is a blocked GEMM: the loops around the micro-kernel.
type product[T simd.Float] struct {
	blocking
	*workspace[T]
	tile         simd.Tile[T]
	c            []T
	packA, packB packer[T]
	// finish, if set, is called with each rectangle of C once its sums are complete. c then holds only one slab's rows.
	finish func(sums []T, row, rows, column, columns int)
}

// A slab is a range of A's rows and columns. Its work is cut into strips: one of its panels times one block of B.
type slab[T simd.Float] struct {
	row, rows, column, depth int
	panels, padded           int // padded is depth in whole grains
	packed                   []T
}

// run does one thread's part of the product. parity, 0 or 1, selects the workspace's slab buffer to start with.
// It returns the parity with which the workspace's next product may start without a barrier.
func (p *product[T]) run(thread, parity int) int {
	for row := 0; row < p.m; row += p.slabRows {
		for column := 0; column < p.k; column += p.depth {
			s := slab[T]{
				row:    row,
				rows:   min(p.slabRows, p.m-row),
				column: column,
				depth:  min(p.depth, p.k-column),
				packed: p.slabs[parity],
			}
			s.panels = ceilDiv(s.rows, p.tileRows)
			s.padded = roundUp(s.depth, p.grain)

			lo, hi := pool.Share(s.rows, p.tileRows, thread, p.threads)
			for i := lo; i < hi; i += p.tileRows {
				p.packA(s.packed[i*s.padded:], row+i, min(p.tileRows, hi-i), column, s.depth)
			}
			own := &p.queues[parity][thread]
			lo, own.end = pool.Share(s.panels*ceilDiv(p.n, p.columns), 1, thread, p.threads)
			own.next.Store(int64(lo))

			p.pool.Barrier()
			p.runStrips(thread, &s, p.queues[parity])
			parity ^= 1
		}
	}
	return parity
}

// minStripsToSteal is the fewest strips in another thread's queue that are worth packing a block of B for.
const minStripsToSteal = 6

// runStrips computes the strips in the thread's own queue, and then steals from the other queues.
func (p *product[T]) runStrips(thread int, s *slab[T], queues []queue) {
	block := p.private[thread][:p.columns*p.depth]
	edgeTile := p.private[thread][p.columns*p.depth:]
	packedColumn := -1 // the first column of the block that is packed
	for i := range queues {
		q := &queues[(thread+i)%len(queues)]
		if i > 0 && q.end-int(q.next.Load()) < minStripsToSteal {
			continue
		}
		for {
			strip := int(q.next.Add(1)) - 1
			if strip >= q.end {
				break
			}
			first := strip / s.panels * p.columns
			columns := min(p.columns, p.n-first)
			if first != packedColumn {
				for j := 0; j < columns; j += p.tileColumns {
					p.packB(block[j*s.padded:], first+j, min(p.tileColumns, columns-j), s.column, s.depth)
				}
				packedColumn = first
			}
			p.strip(s, strip%s.panels, block, first, columns, edgeTile)
		}
	}
}

// strip multiplies one panel of A by the packed block of B that starts at column first.
func (p *product[T]) strip(s *slab[T], panel int, block []T, first, columns int, edgeTile []T) {
	size := p.tileRows * s.padded
	a := s.packed[panel*size:][:size]
	next := s.packed[(panel+1)%s.panels*size:][:size]
	rows := min(p.tileRows, s.rows-panel*p.tileRows)
	add := s.column > 0
	c := p.c[panel*p.tileRows*p.n+first:]
	if p.finish == nil {
		c = c[s.row*p.n:]
	}
	prefetched := 0
	for j := 0; j < columns; j += p.tileColumns {
		// Each tile prefetches a part of the next panel. Once that is all fetched, the prefetch goes to this panel, which is already
		// in cache.
		prefetch := &a[0]
		if prefetched < size {
			prefetch = &next[prefetched]
			prefetched += s.padded / simd.TileGrain * simd.TilePrefetchBytes / p.elementSize
		}
		b := block[j*s.padded:]
		width := min(p.tileColumns, columns-j)
		if rows == p.tileRows && width == p.tileColumns {
			p.tile.Run(c[j:], p.n, a, b, s.padded, add, prefetch)
			continue
		}
		p.tile.Run(edgeTile, p.tileColumns, a, b, s.padded, false, prefetch)
		for i := range rows {
			to := c[i*p.n+j:][:width]
			from := edgeTile[i*p.tileColumns:][:width]
			if add {
				addTo(to, from)
			} else {
				copy(to, from)
			}
		}
	}
	if p.finish != nil && s.column+s.depth == p.k {
		p.finish(c, s.row+panel*p.tileRows, rows, first, columns)
	}
}
