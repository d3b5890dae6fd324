package cpu

import (
	"math"

	"ridgeline/internal/backend/cpu/pool"
)

// minSlabPanels is the fewest panels of A in a slab. With fewer, packing B again for each slab would cost too much.
const minSlabPanels = 8

// A groupedWorker is one thread's state for the current group's product.
type groupedWorker struct {
	product[float32]
	panelPacker
	out []uint16
	_   [2 * cacheLine]byte
}

// planProducts allocates the workspace, and returns a launch that runs every pass on the groups in g.ends.
func (g *grouped) planProducts() (launch func() error, err error) {
	stages, err := allocScratch[float32](g, g.threads, stageSize(g.tile.Tile))
	if err != nil {
		return nil, err
	}
	blocks, sumsSize := g.chooseBlocks()
	sums, err := allocScratch[float32](g, 1, sumsSize)
	if err != nil {
		return nil, err
	}
	space, err := newWorkspace[float32](g.pool, blocks...)
	if err != nil {
		return nil, err
	}
	g.scratchBytes += (len(space.slabs)*len(space.slabs[0]) + g.threads*len(space.private[0])) * sizeOf[float32]()
	g.releases = append(g.releases, space.release)

	workers := make([]groupedWorker, g.threads)
	for thread := range workers {
		m := &workers[thread]
		m.panelPacker = panelPacker{
			layout:      layout[float32]{g.tile.Tile, g.isa.F32.Transpose},
			conversions: &g.isa.Conversions,
			stage:       stages[thread],
		}
		m.product = product[float32]{
			workspace: space,
			tile:      g.tile.Tile,
			c:         sums[0],
			packA:     m.packLeft,
			packB:     m.packRight,
			finish: func(sums []float32, row, rows, column, columns int) {
				g.isa.Conversions.Round(m.out[row*m.n+column:], m.n, sums, m.n, rows, columns)
			},
		}
	}
	return g.launcher(func(thread int) {
		if g.tile.Acquire != nil {
			g.tile.Acquire() // the pool's goroutines keep their threads
			defer g.tile.Release()
		}
		parity := 0
		for i := range g.passes {
			parity = g.multiply(&g.passes[i], &workers[thread], thread, parity)
		}
	}), nil
}

// chooseBlocks sizes each pass's blocks for the worst case, one group with every row.
// Slabs are cut short to keep all scratch within the size of the operands.
func (g *grouped) chooseBlocks() (blocks []blocking, sumsSize int) {
	tile := g.tile.Tile
	whole := []int32{int32(min(max(g.problem.M, 1), math.MaxInt32))}
	var widest, deepest, private int
	for i := range g.passes {
		p := &g.passes[i]
		left := p.left.groupView(0, whole)
		right := p.right.groupView(0, whole)
		p.blocks = chooseBlocks(left.vectors, right.vectors, left.words(), tile, g.threads, g.threadL2())
		widest = max(widest, p.blocks.n)
		deepest = max(deepest, p.blocks.depth)
		private = max(private, p.blocks.privateSize())
	}

	room := (g.operandBytes()-g.scratchBytes)/sizeOf[float32]() - g.threads*private
	slabRows := max(room/(widest+2*deepest), minSlabPanels*tile.Rows) / tile.Rows * tile.Rows
	for i := range g.passes {
		b := &g.passes[i].blocks
		b.slabRows = min(b.slabRows, slabRows)
		blocks = append(blocks, *b)
		sumsSize = max(sumsSize, b.slabRows*b.n)
	}
	return blocks, sumsSize
}

// operandBytes returns the size of the inputs and outputs. The backward pass has a gradient for each forward matrix.
func (g *grouped) operandBytes() int {
	forward := g.passes[0]
	bytes := (len(forward.left.values) + len(forward.right.values) + len(forward.out.values)) * sizeOf[uint16]()
	if len(g.passes) > 1 {
		return 2 * bytes
	}
	return bytes
}

// multiply does a thread's part of a pass. It takes and returns the workspace's parity, as product.run does.
func (g *grouped) multiply(p *pass, m *groupedWorker, thread, parity int) int {
	zero := func(out []uint16) {
		lo, hi := pool.Share(len(out), cacheLine, thread, g.threads)
		clear(out[lo:hi])
	}
	var lo, hi int
	for group := range g.ends {
		lo, hi = p.out.rowsOf(group, g.ends)
		m.left = p.left.groupView(group, g.ends)
		m.right = p.right.groupView(group, g.ends)
		m.out = p.out.values[lo*p.out.width : hi*p.out.width]
		if m.left.vectors == 0 || m.left.length == 0 {
			zero(m.out)
			continue
		}
		m.blocking = p.blocks
		m.m = m.left.vectors
		m.k = m.left.words()
		m.slabRows = evenBlockSize(m.m, m.slabRows, m.tileRows)
		m.depth = evenBlockSize(m.k, m.depth, m.grain)
		parity = m.run(thread, parity)
	}
	if p.out.capacity == 0 {
		zero(p.out.values[hi*p.out.width:])
	}
	return parity
}
