package cpu

import (
	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
)

// A product is the loops around the micro-kernel.
type product[T simd.Float] struct {
	blocking
	*workspace[T]
	tile         simd.Tile[T]
	c            []T
	packA, packB packer[T]
	// finish, if set, takes each rectangle of sums once it is complete, and c holds only one slab's rows.
	finish func(sums []T, row, rows, column, columns int)
}

// A slab is a range of A's rows and columns. Its work is cut into strips: one of its panels times one block of B.
type slab[T simd.Float] struct {
	row, rows, column, depth int
	panels, padded           int // padded is depth in whole grains
	packed                   []T
}

// run starts at a turn, 0 or 1, and returns the one at which the workspace's next product may start without a barrier.
func (p *product[T]) run(thread, turn int) int {
	for row := 0; row < p.m; row += p.slabRows {
		for column := 0; column < p.k; column += p.depth {
			s := slab[T]{row: row, rows: min(p.slabRows, p.m-row), column: column, depth: min(p.depth, p.k-column), packed: p.slabs[turn]}
			s.panels, s.padded = ceilDiv(s.rows, p.tileRows), roundUp(s.depth, p.grain)

			lo, hi := pool.Share(s.rows, p.tileRows, thread, p.threads)
			for i := lo; i < hi; i += p.tileRows {
				p.packA(s.packed[i*s.padded:], row+i, min(p.tileRows, hi-i), column, s.depth)
			}
			own := &p.queues[turn][thread]
			lo, own.end = pool.Share(s.panels*ceilDiv(p.n, p.columns), 1, thread, p.threads)
			own.next.Store(int64(lo))

			p.pool.Barrier()
			p.drain(thread, &s, p.queues[turn])
			turn ^= 1
		}
	}
	return turn
}

// stealFrom is the fewest strips in another's queue that are worth packing a block of B for.
const stealFrom = 6

func (p *product[T]) drain(thread int, s *slab[T], queues []queue) {
	block, spare := p.private[thread][:p.columns*p.depth], p.private[thread][p.columns*p.depth:]
	held := -1 // the first column of the block that is packed
	for i := range queues {
		q := &queues[(thread+i)%len(queues)]
		if i > 0 && q.end-int(q.next.Load()) < stealFrom {
			continue
		}
		for strip := int(q.next.Add(1)) - 1; strip < q.end; strip = int(q.next.Add(1)) - 1 {
			first := strip / s.panels * p.columns
			columns := min(p.columns, p.n-first)
			for j := 0; first != held && j < columns; j += p.tileColumns {
				p.packB(block[j*s.padded:], first+j, min(p.tileColumns, columns-j), s.column, s.depth)
			}
			held = first
			p.strip(s, strip%s.panels, block, first, columns, spare)
		}
	}
}

// strip multiplies a panel by the block that holds so many columns from first on.
func (p *product[T]) strip(s *slab[T], panel int, block []T, first, columns int, spare []T) {
	size := p.tileRows * s.padded
	a, next := s.packed[panel*size:][:size], s.packed[(panel+1)%s.panels*size:][:size]
	rows, add := min(p.tileRows, s.rows-panel*p.tileRows), s.column > 0
	c := p.c[panel*p.tileRows*p.n+first:]
	if p.finish == nil {
		c = c[s.row*p.n:]
	}
	warmed := 0
	for j := 0; j < columns; j += p.tileColumns {
		// Each tile fetches a part of the next panel. Past its end, the hint goes to memory already at hand.
		warm := &a[0]
		if warmed < size {
			warm = &next[warmed]
			warmed += s.padded / simd.TileGrain * simd.TileWarmBytes / p.elementSize
		}
		b, width := block[j*s.padded:], min(p.tileColumns, columns-j)
		if rows == p.tileRows && width == p.tileColumns {
			p.tile.Run(c[j:], p.n, a, b, s.padded, add, warm)
			continue
		}
		p.tile.Run(spare, p.tileColumns, a, b, s.padded, false, warm)
		for i := range rows {
			if to, from := c[i*p.n+j:][:width], spare[i*p.tileColumns:][:width]; add {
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
