package cpu

import (
	"math"

	"ridgeline/internal/backend/cpu/pool"
)

// minSlabPanels repays packing B, however little room a small problem leaves.
const minSlabPanels = 8

// A multiplier is one thread's view of the product in hand.
type multiplier struct {
	product[float32]
	stager
	out []uint16
	_   [2 * cacheLine]byte
}

// planProducts returns what runs every pass on the groups in g.ends.
func (g *grouped) planProducts() (launch func() error, err error) {
	stages, err := take[float32](g, g.threads, stageSize(g.tile.Tile))
	if err != nil {
		return nil, err
	}
	blocks, sumsSize := g.chooseBlocks()
	sums, err := take[float32](g, 1, sumsSize)
	if err != nil {
		return nil, err
	}
	space, err := newWorkspace[float32](g.pool, blocks...)
	if err != nil {
		return nil, err
	}
	g.scratchBytes += (len(space.slabs)*len(space.slabs[0]) + g.threads*len(space.private[0])) * sizeOf[float32]()
	g.releases = append(g.releases, space.release)

	multipliers := make([]multiplier, g.threads)
	for thread := range multipliers {
		m := &multipliers[thread]
		m.stager = stager{layout: layout[float32]{g.tile.Tile, g.isa.F32.Transpose}, narrow: &g.isa.Narrow, stage: stages[thread]}
		m.product = product[float32]{
			workspace: space, tile: g.tile.Tile, c: sums[0], packA: m.packLeft, packB: m.packRight,
			finish: func(sums []float32, row, rows, column, columns int) {
				g.isa.Narrow.Round(m.out[row*m.n+column:], m.n, sums, m.n, rows, columns)
			},
		}
	}
	return g.launcher(func(thread int) {
		if g.tile.Claim != nil {
			g.tile.Claim() // the pool's goroutines keep their threads
			defer g.tile.Release()
		}
		turn := 0
		for i := range g.passes {
			turn = g.multiply(&g.passes[i], &multipliers[thread], thread, turn)
		}
	}), nil
}

// chooseBlocks suits a group that has every row. Slabs are cut short to keep all scratch within the size of the operands.
func (g *grouped) chooseBlocks() (blocks []blocking, sumsSize int) {
	tile, whole := g.tile.Tile, []int32{int32(min(max(g.problem.M, 1), math.MaxInt32))}
	var widest, deepest, private int
	for i := range g.passes {
		p := &g.passes[i]
		left, right := p.left.part(0, whole), p.right.part(0, whole)
		p.blocks = chooseBlocks(left.vectors, right.vectors, left.words(), tile, g.threads, g.threadL2())
		widest, deepest, private = max(widest, p.blocks.n), max(deepest, p.blocks.depth), max(private, p.blocks.privateSize())
	}

	room := (g.operandBytes()-g.scratchBytes)/sizeOf[float32]() - g.threads*private
	slabRows := max(room/(widest+2*deepest), minSlabPanels*tile.Rows) / tile.Rows * tile.Rows
	for i := range g.passes {
		b := &g.passes[i].blocks
		b.slabRows = min(b.slabRows, slabRows)
		blocks, sumsSize = append(blocks, *b), max(sumsSize, b.slabRows*b.n)
	}
	return blocks, sumsSize
}

// operandBytes counts the results too. The backward pass has a gradient for each of the forward's matrices.
func (g *grouped) operandBytes() int {
	forward := g.passes[0]
	bytes := (len(forward.left.values) + len(forward.right.values) + len(forward.out.values)) * sizeOf[uint16]()
	if len(g.passes) > 1 {
		return 2 * bytes
	}
	return bytes
}

// multiply does a thread's part of a pass. It takes and returns the workspace's turn.
func (g *grouped) multiply(p *pass, m *multiplier, thread, turn int) int {
	zero := func(out []uint16) {
		lo, hi := pool.Share(len(out), cacheLine, thread, g.threads)
		clear(out[lo:hi])
	}
	var lo, hi int
	for group := range g.ends {
		lo, hi = p.out.rowsOf(group, g.ends)
		m.left, m.right, m.out = p.left.part(group, g.ends), p.right.part(group, g.ends), p.out.values[lo*p.out.width:hi*p.out.width]
		if m.left.vectors == 0 || m.left.length == 0 {
			zero(m.out)
			continue
		}
		m.blocking = p.blocks
		m.m, m.k = m.left.vectors, m.left.words()
		m.slabRows, m.depth = evenCut(m.m, m.slabRows, m.tileRows), evenCut(m.k, m.depth, m.grain)
		turn = m.run(thread, turn)
	}
	zero(p.out.values[hi*p.out.width:])
	return turn
}
