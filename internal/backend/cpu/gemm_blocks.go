package cpu

import (
	"fmt"
	"math"

	"ridgeline/internal/backend/cpu/simd"
)

const (
	// maxSlabRows bounds the packed part of A that the threads share, to between 8 and 34 MB depending on the type and the depth.
	maxSlabRows = 4096
	// A block of B takes 1/l2Share of a thread's L2. The rest is left for the parts of A and C that stream through.
	l2Share = 3
	// minBlockColumns is the narrowest block of B for which multiplying a panel of A takes longer than fetching the next from L3.
	minBlockColumns = 128
	// minL2ForDeepBlocks is the smallest L2 that leaves a block of B wide enough at a tile's DeepDepth.
	minL2ForDeepBlocks = 2 << 20
)

// blocking cuts an M × N × K product to fit the caches, after Goto and van de Geijn (2008).
//
// A tile is the part of C that the micro-kernel keeps in registers, and to pack is to copy into the layout that it reads. A slab of A,
// slabRows × depth, is packed by all threads into the last cache. A block of B, columns × depth, is packed by each thread that needs
// it into its own L2. Each panel of the slab, one tile high, is then multiplied by the whole block, which moves along the rows of C.
// Depth is the length along K, and is padded to a multiple of grain, which is the micro-kernel's unrolling along K.
type blocking struct {
	m, n, k                      int
	tileRows, tileColumns, grain int
	slabRows, columns, depth     int
	threads, elementSize         int
}

// chooseBlocks sizes the blocks of a product, given one thread's L2 in bytes.
func chooseBlocks[T simd.Float](m, n, k int, tile simd.Tile[T], threads, l2 int) blocking {
	b := blocking{
		m:           m,
		n:           n,
		k:           k,
		tileRows:    tile.Rows,
		tileColumns: tile.Columns,
		grain:       tile.Grain,
		threads:     threads,
		elementSize: sizeOf[T](),
	}
	if l2 >= minL2ForDeepBlocks {
		tile.Depth = max(tile.Depth, tile.DeepDepth)
	}
	b.depth = evenBlockSize(k, tile.Depth, tile.Grain)
	b.slabRows = evenBlockSize(m, maxSlabRows, tile.Rows)

	// If each thread has its own block of columns, B is packed only once. Where such a block would be too narrow, several
	// threads pack the same wider block. It need be no wider than the side of a square share of C.
	square := int(math.Sqrt(float64(b.slabRows) * float64(n) / float64(threads)))
	share := max(ceilDiv(n, threads), min(minBlockColumns, square, n))
	b.columns = evenBlockSize(share, l2/l2Share/(b.depth*b.elementSize), tile.Columns)
	return b
}

// privateSize returns how many elements of scratch each thread needs: a block of B, and a tile for the edges of C.
func (b blocking) privateSize() int { return b.columns*b.depth + b.tileRows*b.tileColumns }

// evenBlockSize returns the size, in whole units, that cuts n into the fewest near-equal blocks of at most about limit.
func evenBlockSize(n, limit, unit int) int {
	pieces := ceilDiv(n, max(unit, limit/unit*unit))
	return roundUp(ceilDiv(n, pieces), unit)
}

// moved estimates how many elements move between the cache level inner and the next level out, in both directions.
func (b blocking) moved(inner cacheLevel) float64 {
	a := float64(b.m * b.k)
	bOnce := float64(b.n * b.k)
	c := float64(b.m * b.n)
	blocks := ceilDiv(b.n, b.columns)
	depths := ceilDiv(b.k, b.depth)
	slabBytes := b.slabRows * b.depth * b.elementSize
	blockBytes := b.columns * b.depth * b.elementSize
	packsOfB := float64(ceilDiv(b.m, b.slabRows))
	if inner.instance < inner.total || inner.total == 0 {
		// This level is private to a thread, so each thread that works on a block reads it separately.
		packsOfB *= max(1, float64(b.threads)/float64(blocks))
	}

	// Each operand moves at least once. More is added for each part that does not stay in this level.
	moved := a + packsOfB*bOnce + storeTrafficFactor(inner)*c
	if b.slabRows*b.n*b.elementSize+slabBytes > inner.total {
		moved += 2 * c * float64(depths-1) // C is read and written again for each further step along K
	}
	if blockBytes*b.threads > inner.total {
		// The packed block of B is written out, and read again for each panel of A.
		moved += bOnce * (packsOfB*storeTrafficFactor(inner) + float64(ceilDiv(b.m, b.tileRows)))
	}
	// The packed A is written out, and read again for each tile, or for each block of B.
	if (b.tileRows+b.tileColumns)*b.depth*b.elementSize > inner.instance {
		moved += a * (storeTrafficFactor(inner) + float64(ceilDiv(b.n, b.tileColumns)))
	} else if slabBytes+blockBytes > inner.instance {
		moved += a * (storeTrafficFactor(inner) + float64(blocks))
	}
	return moved
}

// limit returns the text for Kernel.Limit, which tells the user what limits the product's speed.
func (b blocking) limit(lanes int) string {
	useful := float64(b.m) * float64(b.n) * float64(b.k) /
		(float64(roundUp(b.m, b.tileRows)) * float64(roundUp(b.n, b.tileColumns)) * float64(roundUp(b.k, b.grain)))
	// Packing costs about a clock an element, in which a core does two vectors of multiply-adds.
	packingOverProducts := 2 * float64(lanes) * (1/float64(b.m) + 1/float64(b.n))
	switch {
	case lanes == 1:
		return fmt.Sprintf("scalar multiply-adds, on a %d × %d tile of registers", b.tileRows, b.tileColumns)
	case useful < 0.75:
		return fmt.Sprintf("padding: only %.2g%% of the work in its %d × %d tiles is wanted", 100*useful, b.tileRows, b.tileColumns)
	case packingOverProducts > 0.25:
		return "packing A and B, which so small a product does not repay"
	}
	return fmt.Sprintf("multiply-add issue rate: a %d × %d tile of C stays in registers, and a block of B in L2", b.tileRows, b.tileColumns)
}
