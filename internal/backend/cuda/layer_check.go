package cuda

import (
	"fmt"
	"unsafe"

	"ridgeline/internal/device"
)

// referenceRows is the most rows of one expert that the checker holds at once.
const referenceRows = 2048

// A layerChecker computes the reference of one rank's outputs with the kernels of layer_reference.cu, which it launches at once.
type layerChecker struct {
	*builder
	device.MoECheck
	results map[device.MoETensor]*device.CheckedOutput

	// The references that every expert adds to.
	y, dx, dRoutingWeights *buffer
	// One expert's weights, and the references of their gradients.
	in, out, dIn, dOut *buffer
	// Some of its rows: the tokens, up and gate, the activations, the outputs, and the outputs' gradients.
	x, upAndGate, activations, outputs, dy *buffer
	// The fields of those rows' expertRows.
	tokens, targets, slots, routingWeights *buffer
	columnScales, compared                 *buffer
}

// expertRows are the rows of one expert.
type expertRows struct {
	// tokens count over all ranks. targets and slots count within the checked rank, and are -1 for another's token.
	tokens, targets, slots []int32
	routingWeights         []float32
}

func (rows *expertRows) add(token, target, slot int, routingWeight float32) {
	rows.tokens = append(rows.tokens, int32(token))
	rows.targets = append(rows.targets, int32(target))
	rows.slots = append(rows.slots, int32(slot))
	rows.routingWeights = append(rows.routingWeights, routingWeight)
}

// A checkedExpert is an expert's definition, and which of the rank's gradients it has.
type checkedExpert struct {
	expertRows
	width   int64
	in, out device.Normal
	// The expert is number `local` in the tensors dIn and dOut. They are empty if the rank has no gradient of it.
	dIn, dOut device.MoETensor
	local     int64
}

// CheckMoE implements device.MoEChecker.
func (d *Device) CheckMoE(check device.MoECheck) ([]device.CheckedOutput, error) {
	c := &layerChecker{builder: &builder{Device: d}, MoECheck: check, results: map[device.MoETensor]*device.CheckedOutput{}}
	defer c.release()
	outputs := check.Outputs()
	results := make([]device.CheckedOutput, len(outputs))
	for i, output := range outputs {
		results[i].Rows = make([]device.CheckedRow, output.Rows)
		results[i].Probes = make([]float64, len(check.Probes[output.Tensor]))
		c.results[output.Tensor] = &results[i]
	}
	experts := checkedExperts(check)
	c.allocate(experts)
	for _, expert := range experts {
		c.checkExpert(expert)
	}
	c.compare(device.TensorY, c.y, 0, int64(check.Live))
	if check.Backward {
		c.compare(device.TensorDX, c.dx, 0, int64(check.Live))
		c.compare(device.TensorDRoutingWeights, c.dRoutingWeights, 0, int64(check.Live))
	}
	if c.err != nil {
		return nil, fmt.Errorf("the layer's checker: %w", c.err)
	}
	return results, nil
}

// checkedExperts lists every expert with the rows that bear on the rank: its own tokens, and all others for its gradients.
func checkedExperts(c device.MoECheck) []checkedExpert {
	size := int64(c.Width) * int64(c.Hidden)
	experts := make([]checkedExpert, c.Experts)
	for e := range experts {
		experts[e] = checkedExpert{width: int64(c.Width), in: c.Inputs.In.Skip(int64(e) * 2 * size), out: c.Inputs.Out.Skip(int64(e) * size)}
		if c.Backward && e/c.LocalExperts() == c.Rank {
			experts[e].dIn = device.TensorDIn
			experts[e].dOut = device.TensorDOut
			experts[e].local = int64(e % c.LocalExperts())
		}
	}
	first := c.Inputs.Starts[c.Rank]
	for slot, e := range c.Inputs.Indices {
		token := slot / c.TopK
		switch {
		case e < 0:
		case token >= first && token < first+c.Live:
			experts[e].add(token, token-first, slot-first*c.TopK, c.Inputs.RoutingWeights[slot])
		case experts[e].dIn != "":
			experts[e].add(token, -1, -1, c.Inputs.RoutingWeights[slot])
		}
	}
	if c.SharedWidth == 0 {
		return experts
	}
	shared := checkedExpert{width: int64(c.SharedWidth), in: c.Inputs.SharedIn, out: c.Inputs.SharedOut}
	if c.Backward {
		shared.dIn = device.TensorDSharedIn
		shared.dOut = device.TensorDSharedOut
	}
	for token := range c.Live {
		shared.add(first+token, token, -1, 1)
	}
	return append(experts, shared)
}

func (c *layerChecker) allocate(experts []checkedExpert) {
	var rows int64
	for _, expert := range experts {
		rows = max(rows, min(int64(len(expert.tokens)), referenceRows))
	}
	hidden := int64(c.Hidden)
	width := int64(max(c.Width, c.SharedWidth))
	floats := func(n int64) *buffer { return c.scratch(device.F32, n) }
	c.y = c.zero(floats(int64(c.Live) * hidden))
	c.in = floats(2 * width * hidden)
	c.out = floats(width * hidden)
	c.x = floats(rows * hidden)
	c.upAndGate = floats(rows * 2 * width)
	c.activations = floats(rows * width)
	c.outputs = floats(rows * hidden)
	c.tokens = c.scratch(device.I32, rows)
	c.targets = c.scratch(device.I32, rows)
	c.slots = c.scratch(device.I32, rows)
	c.routingWeights = floats(rows)
	c.columnScales = floats(hidden)
	c.write(c.columnScales, rawBytes(c.Inputs.ColumnScales))
	c.compared = c.scratch(device.U8, max(int64(c.Live), 2*width, hidden)*int64(unsafe.Sizeof(device.CheckedRow{})))
	if c.Backward {
		c.dx = c.zero(floats(c.y.length))
		c.dRoutingWeights = c.zero(floats(int64(c.Live) * int64(c.TopK)))
		c.dIn = floats(c.in.length)
		c.dOut = floats(c.out.length)
		c.dy = floats(c.outputs.length)
	}
}

func (c *layerChecker) zero(b *buffer) *buffer {
	if c.err == nil && b.length > 0 {
		c.check(c.context.MemsetD8(b.address, 0, b.bytes()))
	}
	return b
}

func (c *layerChecker) write(to *buffer, data []byte) {
	if c.err == nil {
		c.check(to.Write(0, data))
	}
}

// queue launches a kernel that takes any grid.
func (c *layerChecker) queue(kernel string, args ...any) {
	c.queueGrid(kernel, gridFor(c.residentThreads()), args...)
}

func (c *layerChecker) queueGrid(kernel string, g grid, args ...any) {
	if c.err == nil {
		c.check(c.launchOnce(c.stream, "layer_reference", kernel, g, args...))
	}
}

// A stridedArgument mirrors Strided.
type stridedArgument struct {
	values                         uintptr
	vectors, vectorStride, kStride int64
}

// A factor is a row-major matrix as an operand of multiply: its vectors, each of `depth` elements.
type factor struct {
	stridedArgument
	depth int64
}

func rowsOf(matrix *buffer, rows, columns int64) factor {
	return factor{stridedArgument{matrix.address, rows, columns, 1}, columns}
}

func (f factor) transposed() factor {
	return factor{stridedArgument{f.values, f.depth, f.kStride, f.vectorStride}, f.vectors}
}

// multiply sets out to left · rightᵀ, or adds that to it.
func (c *layerChecker) multiply(out *buffer, left, right factor, add bool) {
	const side = 64 // kSide
	g := grid{blocks: ceilDiv(right.vectors, side), blocksY: ceilDiv(left.vectors, side), threads: blockThreads}
	c.queueGrid("multiply", g, out, unsafe.Pointer(&left.stridedArgument), unsafe.Pointer(&right.stridedArgument), left.depth, flag(add))
}

func (c *layerChecker) checkExpert(e checkedExpert) {
	const none = uintptr(0)
	hidden := int64(c.Hidden)
	if len(e.tokens) > 0 {
		c.queue("generate", c.in, 2*e.width, hidden, none, none, c.quantiles, e.in.Key)
		c.queue("generate", c.out, hidden, e.width, none, none, c.quantiles, e.out.Key)
	}
	if e.dIn != "" {
		c.zero(c.dIn)
		c.zero(c.dOut)
	}
	for first := 0; first < len(e.tokens); first += referenceRows {
		end := min(first+referenceRows, len(e.tokens))
		c.write(c.tokens, rawBytes(e.tokens[first:end]))
		c.write(c.targets, rawBytes(e.targets[first:end]))
		c.write(c.slots, rawBytes(e.slots[first:end]))
		c.write(c.routingWeights, rawBytes(e.routingWeights[first:end]))
		c.addRows(e, int64(end-first))
	}
	if e.dIn != "" {
		c.compare(e.dIn, c.dIn, e.local*2*e.width, 2*e.width)
		c.compare(e.dOut, c.dOut, e.local*hidden, hidden)
	}
}

// addRows adds what so many rows of an expert give to every reference.
func (c *layerChecker) addRows(e checkedExpert, count int64) {
	hidden := int64(c.Hidden)
	in := rowsOf(c.in, 2*e.width, hidden)
	out := rowsOf(c.out, hidden, e.width)
	x := rowsOf(c.x, count, hidden)
	activations := rowsOf(c.activations, count, e.width)

	c.queue("generate", c.x, count, hidden, c.tokens, c.columnScales, c.quantiles, c.Inputs.X.Key)
	c.multiply(c.upAndGate, x, in, false)
	c.queue("activate", c.activations, c.upAndGate, count, e.width)
	c.multiply(c.outputs, activations, out, false)
	if c.Backward {
		c.queue("generate", c.dy, count, hidden, c.tokens, uintptr(0), c.quantiles, c.Inputs.DY.Key)
		c.queue("dot_rows", c.dRoutingWeights, c.dy, c.outputs, c.slots, count, hidden)
	}
	c.queue("scale_rows", c.outputs, c.routingWeights, count, hidden)
	c.queue("add_rows", c.y, c.outputs, c.targets, count, hidden)
	if !c.Backward {
		return
	}

	// From here on, each gradient takes the place of its tensor.
	dy := rowsOf(c.dy, count, hidden)
	dUpAndGate := rowsOf(c.upAndGate, count, 2*e.width)
	c.queue("scale_rows", c.dy, c.routingWeights, count, hidden)
	if e.dOut != "" {
		c.multiply(c.dOut, dy.transposed(), activations.transposed(), true)
	}
	c.multiply(c.activations, dy, out.transposed(), false)
	c.queue("differentiate", c.upAndGate, c.activations, count, e.width)
	if e.dIn != "" {
		c.multiply(c.dIn, dUpAndGate.transposed(), x.transposed(), true)
	}
	c.multiply(c.x, dUpAndGate, in.transposed(), false)
	c.queue("add_rows", c.dx, c.x, c.targets, count, hidden)
}

// compare compares so many rows of an output, from row `first` on, with their reference. It reads the probes among them.
func (c *layerChecker) compare(tensor device.MoETensor, want *buffer, first, rows int64) {
	var output device.MoEOutput
	for _, each := range c.Outputs() {
		if each.Tensor == tensor {
			output = each
		}
	}
	columns := int64(output.Columns)
	dtype := output.Buffer.DType()
	got := addressOf(output.Buffer) + uintptr(first*columns*dtype.Size())
	c.queue("compare", c.compared, got, flag(dtype == device.F32), want, rows, columns)
	if c.err != nil {
		return
	}
	result := c.results[tensor]
	c.check(c.compared.Read(0, rawBytes(result.Rows[first:first+rows])))
	for i, probe := range c.Probes[tensor] {
		if probe < first*columns || probe >= (first+rows)*columns {
			continue
		}
		value := make([]float32, 1)
		c.check(want.Read(probe-first*columns, rawBytes(value)))
		result.Probes[i] = float64(value[0])
	}
}
