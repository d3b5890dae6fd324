package cpu

import (
	"fmt"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// This file sets up the CPU's grouped GEMM. The casts to FP8 are in grouped_cast.go, and the products in grouped_product.go.

var groupedSolver = solver{dtypes: []device.DType{device.BF16}, tunedOnly: true, bind: forProblem(bindGrouped)}

// grouped is a device.Grouped bound to its buffers.
type grouped struct {
	*cpuDevice
	problem device.Grouped
	// tile is the device's BF16Tile if nativeBF16 is set, and otherwise its f32 tile.
	tile       simd.BF16Tile
	nativeBF16 bool
	// offsets are the caller's, and ends are what the last launch read from them.
	offsets, ends []int32
	// passes are indexed by device.Product.
	passes []pass
	// scratchBytes is the memory allocated beyond the operands.
	scratchBytes int
	releases     []func()
}

// A pass is one of the three products (Y, dA or dW), over every group.
type pass struct {
	left, right *groupedOperand
	out         matrixStack
	blocks      blocking
}

func bindGrouped(d *cpuDevice, p device.Grouped, _ device.Impl) (*device.Kernel, error) {
	g, err := newGrouped(d, p)
	if err != nil {
		return nil, err
	}
	k, err := g.kernel()
	if err != nil {
		g.release()
	}
	return k, err
}

func newGrouped(d *cpuDevice, p device.Grouped) (*grouped, error) {
	if min(p.N, p.K, p.G) < 1 {
		return nil, fmt.Errorf("each of N, K and G must be at least 1, and they are %d, %d and %d", p.N, p.K, p.G)
	}
	if err := p.Recipe.Check(p.N, p.K, p.DY != nil); err != nil {
		return nil, err
	}
	var o operands
	tokens := func(name string, b device.Buffer, width int64) matrixStack {
		return matrixStack{values: operand[uint16](&o, name, b, p.M, width), width: int(width)}
	}
	weights := func(name string, b device.Buffer) matrixStack {
		return matrixStack{values: operand[uint16](&o, name, b, p.G, p.N, p.K), width: int(p.K), height: int(p.N)}
	}
	g := d.emptyGrouped(p, operand[int32](&o, "Offsets", p.Offsets, p.G))
	a := tokens("A", p.A, p.K)
	w := weights("W", p.W)
	g.passes = []pass{{left: g.rows(a), right: g.rows(w), out: tokens("Y", p.Y, p.N)}}
	if p.DY != nil {
		dy := tokens("DY", p.DY, p.N)
		g.passes = append(g.passes,
			pass{left: g.rows(dy), right: g.columns(w), out: tokens("DA", p.DA, p.K)},
			pass{left: g.columns(dy), right: g.columns(a), out: weights("DW", p.DW)})
	}
	if o.err != nil {
		return nil, o.err
	}
	return g, g.readOffsets()
}

// emptyGrouped returns a grouped product that has no passes yet. It uses only the problem's M, recipe and rule.
func (d *cpuDevice) emptyGrouped(p device.Grouped, offsets []int32) *grouped {
	g := &grouped{cpuDevice: d, problem: p, offsets: offsets, ends: make([]int32, len(offsets))}
	// Decoded FP8 stays in f32, as its scales can take it beyond what bf16 or a BF16Tile holds.
	g.nativeBF16 = d.bf16Tile != nil && p.Recipe == device.RecipeBF16
	g.tile = simd.BF16Tile{Name: d.isa.Name, Tile: d.isa.F32.Tile}
	if g.nativeBF16 {
		g.tile = *d.bf16Tile
	}
	return g
}

func (g *grouped) rows(s matrixStack) *groupedOperand {
	return &groupedOperand{matrixStack: s, nativeBF16: g.nativeBF16}
}

func (g *grouped) columns(s matrixStack) *groupedOperand {
	return &groupedOperand{matrixStack: s, nativeBF16: g.nativeBF16, byColumn: true}
}

// readOffsets validates and copies the offsets. Every launch calls it, since the assembly would follow bad ones out of bounds.
func (g *grouped) readOffsets() error {
	var start int32
	for i, end := range g.offsets {
		if end < start || int64(end) > g.problem.M {
			return fmt.Errorf("offsets must never decrease or pass M, which is %d, and group %d runs from %d to %d",
				g.problem.M, i, start, end)
		}
		start = end
	}
	copy(g.ends, g.offsets)
	return nil
}

func (g *grouped) kernel() (*device.Kernel, error) {
	quantises := g.problem.Recipe != device.RecipeBF16
	k := &device.Kernel{Release: g.release}
	begin := g.readOffsets
	if quantises {
		if err := g.planCasts(&k.Stages); err != nil {
			return nil, err
		}
		begin = k.Stages.Casts
	}
	products, err := g.planProducts()
	if err != nil {
		return nil, err
	}
	k.Launch = func() error {
		if err := begin(); err != nil {
			return err
		}
		return products()
	}
	typical := g.passes[device.Forward].blocks
	typical.m = max(1, int(g.ends[len(g.ends)-1])/len(g.ends))
	k.Variant = fmt.Sprintf("%s-%dx%d", g.tile.Name, typical.tileRows, typical.tileColumns)
	k.Limit = typical.limit(g.isa.F32.Lanes)
	if g.nativeBF16 {
		k.Unit = device.Tensor // the FMA roof does not bound it
	}
	if quantises {
		k.Stages.Products = products
	}
	return k, nil
}

// allocScratch allocates scratch that lasts until the kernel is released.
func allocScratch[T any](g *grouped, arrays, n int) ([][]T, error) {
	parts, release, err := scratch[T](arrays, n)
	if err == nil {
		g.scratchBytes += arrays * n * sizeOf[T]()
		g.releases = append(g.releases, release)
	}
	return parts, err
}

func (g *grouped) release() {
	for _, release := range g.releases {
		release()
	}
}
