package cuda

import (
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// These mirror kernels/hopper/slabs.cuh, cast_rows_sm90a.cu and cast_columns_sm90a.cu.
const (
	slabCodes              = 128
	rowShare, mostPerBlock = 16, 1024
	patchThreads           = 128
)

// A castOperand is a bf16 matrix whose rows are in groups, and where its cast goes. Places count bytes into one arena.
type castOperand struct {
	from                  device.Buffer
	groups, rows, columns int64
	// expert matrices have even groups. A transposed one is cast along its columns, into slabs.
	expert, transposed bool
	codes, scales      uintptr
	// columnAmax is 0 where none is gathered or read.
	columnAmax uintptr
}

// slabs counts those that a transposing cast may fill.
func (o castOperand) slabs() int64 {
	if o.expert {
		return o.groups * ceilDiv(o.rows/o.groups, slabCodes)
	}
	return o.rows/slabCodes + o.groups
}

func (o castOperand) codeMatrix() (rows, columns int64) {
	if o.transposed {
		return o.slabs() * o.columns, slabCodes
	}
	return o.rows, o.columns
}

func (o castOperand) scaleBytes(recipe device.Recipe) int64 {
	switch {
	case recipe == device.FP8Block && o.transposed:
		return o.slabs() * o.columns * device.F32.Size()
	case recipe == device.FP8Block:
		return ceilDiv(o.columns, slabCodes) * o.rows * device.F32.Size()
	case o.transposed:
		return o.groups * o.columns * device.BF16.Size()
	}
	return o.rows * device.BF16.Size()
}

// A castPlan lays out the arena: what must start at zero, then the scales, then the codes.
type castPlan struct {
	// operands are each product's left and right.
	operands           [][2]castOperand
	codes              uintptr
	zeroedBytes, bytes int64
}

func planCasts(p device.Grouped) (plan castPlan) {
	take := func(bytes int64) uintptr {
		const alignment = 1024
		at := plan.bytes
		plan.bytes += ceilDiv(bytes, alignment) * alignment
		return uintptr(at)
	}
	a := castOperand{from: p.A, groups: p.G, rows: p.M, columns: p.K}
	dy := castOperand{from: p.DY, groups: p.G, rows: p.M, columns: p.N}
	w := castOperand{from: p.W, groups: p.G, rows: p.G * p.N, columns: p.K, expert: true}
	take(4 * int64(len(p.Products()))) // the words that say a product cannot be folded
	if p.DY != nil && p.Recipe != device.FP8Block {
		for _, o := range []*castOperand{&a, &dy, &w} {
			o.columnAmax = take(o.groups * o.columns * device.BF16.Size())
		}
	}
	if p.Recipe == device.MXFP8 || a.columnAmax != 0 {
		plan.zeroedBytes = plan.bytes
	}
	transposed := func(o castOperand) castOperand {
		o.transposed = true
		return o
	}
	plan.operands = [][2]castOperand{{a, w}, {dy, transposed(w)}, {transposed(dy), transposed(a)}}[:len(p.Products())]
	for i := range 2 * len(plan.operands) {
		o := &plan.operands[i/2][i%2]
		o.scales = take(o.scaleBytes(p.Recipe))
	}
	plan.codes = take(0)
	for i := range 2 * len(plan.operands) {
		o := &plan.operands[i/2][i%2]
		rows, columns := o.codeMatrix()
		o.codes = take(rows * columns)
	}
	for _, product := range p.Products() {
		if p.Recipe == device.MXFP8 {
			plan.bytes = max(plan.bytes, int64(plan.codes)+decodedBytes(p, product))
		}
	}
	return plan
}

func (plan castPlan) operandOf(v device.Vector) castOperand {
	if v.Right {
		return plan.operands[v.Product][1]
	}
	return plan.operands[v.Product][0]
}

// cast adds the launch that quantises an operand.
func (b *binding) cast(p device.Grouped, o castOperand, arena, unfoldable uintptr) {
	recipe := map[device.Recipe]string{device.MXFP8: "folded", device.FP8Rowwise: "rowwise", device.FP8Block: "block"}[p.Recipe]
	var offsets, columnAmax, roundUp uintptr
	if !o.expert {
		offsets = addressOf(p.Offsets)
	}
	if o.columnAmax != 0 {
		columnAmax = arena + o.columnAmax
	}
	if p.Rule == lowp.RCeil {
		roundUp = 1
	}
	file, name, g := "cast_columns_sm90a", "cast_columns_"+recipe, grid{blocks: o.slabs() * ceilDiv(o.columns, slabCodes), threads: patchThreads}
	switch threads := ceilDiv(o.columns, rowShare*warp) * warp; {
	case o.transposed:
	case o.expert && p.Recipe == device.FP8Block:
		name = "cast_rows_tiled"
	default:
		file, name, g.threads = "cast_rows_sm90a", "cast_rows_"+recipe, min(threads, mostPerBlock)
		if threads > mostPerBlock {
			name = "cast_long_rows_" + recipe
		} else if columnAmax != 0 {
			name = "cast_gathering_rows_" + recipe
		}
		// As many as are resident together, since each takes an equal run of rows.
		g.blocks = min(b.sms*(mostPerBlock/g.threads), o.rows)
	}
	b.launch(file, name, g, o.from, offsets, o.groups, o.rows, o.columns, roundUp, arena+o.codes, arena+o.scales, columnAmax, unfoldable)
}
