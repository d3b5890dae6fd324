package cpu

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"ridgeline/internal/device"
)

// A layerChecker computes a rank's outputs one expert at a time, with gonum's f32 products. It uses none of the layer's code.
type layerChecker struct {
	device.MoECheck
	// first is the number of the rank's first token.
	first int
	// These are the references of the rank's tokens.
	y, dx, dRoutingWeights blas32.General
	results                map[device.MoETensor]*device.CheckedOutput
	outputs                map[device.MoETensor]device.MoEOutput
	err                    error
}

// A routedSlot is one token that is sent to one expert. For the shared expert, slot is -1.
type routedSlot struct {
	token, slot   int
	routingWeight float32
}

// CheckMoE implements device.MoEChecker.
func (*cpuDevice) CheckMoE(check device.MoECheck) ([]device.CheckedOutput, error) {
	c := &layerChecker{
		MoECheck:        check,
		first:           check.Inputs.Starts[check.Rank],
		y:               newMatrix(check.Live, check.Hidden),
		dx:              newMatrix(check.Live, check.Hidden),
		dRoutingWeights: newMatrix(check.Live, check.TopK),
		results:         map[device.MoETensor]*device.CheckedOutput{},
		outputs:         map[device.MoETensor]device.MoEOutput{},
	}
	results := make([]device.CheckedOutput, len(check.Outputs()))
	for i, output := range check.Outputs() {
		results[i].Rows = make([]device.CheckedRow, output.Rows)
		results[i].Probes = make([]float64, len(check.Probes[output.Tensor]))
		c.results[output.Tensor] = &results[i]
		c.outputs[output.Tensor] = output
	}
	c.checkRouted()
	if c.SharedWidth > 0 {
		var slots []routedSlot
		for token := range c.Live {
			slots = append(slots, routedSlot{token: c.first + token, slot: -1, routingWeight: 1})
		}
		dIn, dOut := c.runExpert(slots, c.Inputs.SharedIn, c.Inputs.SharedOut, c.SharedWidth, c.Backward)
		c.compare(device.TensorDSharedIn, 0, dIn)
		c.compare(device.TensorDSharedOut, 0, dOut)
	}
	c.compare(device.TensorY, 0, c.y)
	c.compare(device.TensorDX, 0, c.dx)
	c.compare(device.TensorDRoutingWeights, 0, c.dRoutingWeights)
	return results, c.err
}

func (c *layerChecker) holds(token int) bool { return token >= c.first && token < c.first+c.Live }

// checkRouted runs every expert on the rank's tokens, and in a backward pass the rank's own experts on all their tokens.
func (c *layerChecker) checkRouted() {
	wantsGradients := func(expert int) bool { return c.Backward && expert/c.LocalExperts() == c.Rank }
	slots := make([][]routedSlot, c.Experts)
	for slot, expert := range c.Inputs.Indices {
		token := slot / c.TopK
		if expert >= 0 && (c.holds(token) || wantsGradients(int(expert))) {
			slots[expert] = append(slots[expert], routedSlot{token: token, slot: slot % c.TopK, routingWeight: c.Inputs.RoutingWeights[slot]})
		}
	}
	size := int64(c.Width) * int64(c.Hidden)
	for expert := range c.Experts {
		in := c.Inputs.In.Skip(int64(expert) * 2 * size)
		out := c.Inputs.Out.Skip(int64(expert) * size)
		dIn, dOut := c.runExpert(slots[expert], in, out, c.Width, wantsGradients(expert))
		if wantsGradients(expert) {
			local := expert % c.LocalExperts()
			c.compare(device.TensorDIn, local*dIn.Rows, dIn)
			c.compare(device.TensorDOut, local*dOut.Rows, dOut)
		}
	}
}

// runExpert adds an expert's part to the references of the rank's tokens. It returns its weights' gradients if they are wanted.
func (c *layerChecker) runExpert(
	slots []routedSlot, inSource, outSource device.Normal, width int, wantsGradients bool,
) (dIn, dOut blas32.General) {
	if wantsGradients {
		dIn = newMatrix(2*width, c.Hidden)
		dOut = newMatrix(c.Hidden, width)
	}
	if len(slots) == 0 {
		return dIn, dOut
	}
	in := newMatrix(2*width, c.Hidden)
	out := newMatrix(c.Hidden, width)
	drawNormal(in.Data, inSource)
	drawNormal(out.Data, outSource)
	x := c.tokenRows(slots, c.Inputs.X)
	for i := range x.Data {
		x.Data[i] *= c.Inputs.ColumnScales[i%c.Hidden]
	}
	upGate := matrixProduct(x, blas.Trans, in)
	activation := newMatrix(len(slots), width)
	for i := range slots {
		z := matrixRow(upGate, i)
		for j := range width {
			value, _ := silu(z[width+j])
			matrixRow(activation, i)[j] = z[j] * value
		}
	}
	y := matrixProduct(activation, blas.Trans, out)
	for i, v := range slots {
		if c.holds(v.token) {
			blas32.Axpy(v.routingWeight, rowVector(y, i), rowVector(c.y, v.token-c.first))
		}
	}
	if !c.Backward {
		return dIn, dOut
	}

	dy := c.tokenRows(slots, c.Inputs.DY)
	for i, v := range slots {
		if c.holds(v.token) && v.slot >= 0 {
			matrixRow(c.dRoutingWeights, v.token-c.first)[v.slot] = blas32.Dot(rowVector(dy, i), rowVector(y, i))
		}
		blas32.Scal(v.routingWeight, rowVector(dy, i))
	}
	dActivation := matrixProduct(dy, blas.NoTrans, out)
	dUpGate := newMatrix(len(slots), 2*width)
	for i := range slots {
		z := matrixRow(upGate, i)
		dz := matrixRow(dUpGate, i)
		for j, gradient := range matrixRow(dActivation, i) {
			value, slope := silu(z[width+j])
			dz[j] = gradient * value
			dz[width+j] = gradient * z[j] * slope
		}
	}
	dx := matrixProduct(dUpGate, blas.NoTrans, in)
	for i, v := range slots {
		if c.holds(v.token) {
			blas32.Axpy(1, rowVector(dx, i), rowVector(c.dx, v.token-c.first))
		}
	}
	if wantsGradients {
		blas32.Gemm(blas.Trans, blas.NoTrans, 1, dUpGate, x, 0, dIn)
		blas32.Gemm(blas.Trans, blas.NoTrans, 1, dy, activation, 0, dOut)
	}
	return dIn, dOut
}

// silu returns x / (1 + e^-x), and its derivative.
func silu(x float32) (value, slope float32) {
	s := (1 + float32(math.Tanh(float64(x)/2))) / 2
	return x * s, s + x*s*(1-s)
}

// tokenRows returns a row of the source for each routedSlot.
func (c *layerChecker) tokenRows(slots []routedSlot, source device.Normal) blas32.General {
	m := newMatrix(len(slots), c.Hidden)
	for i, v := range slots {
		drawNormal(matrixRow(m, i), source.Skip(int64(v.token)*int64(c.Hidden)))
	}
	return m
}

// compare checks an output's rows from firstRow on, if the layer has that output.
func (c *layerChecker) compare(tensor device.MoETensor, firstRow int, want blas32.General) {
	output, exists := c.outputs[tensor]
	if !exists {
		return
	}
	result := c.results[tensor]
	dtype := output.Buffer.DType()
	bytes := make([]byte, int64(want.Cols)*dtype.Size())
	got := make([]float64, want.Cols)
	for i := range want.Rows {
		if err := output.Buffer.Read(int64(firstRow+i)*int64(want.Cols), bytes); err != nil {
			c.err = err
			return
		}
		dtype.Decode(got, bytes)
		row := &result.Rows[firstRow+i]
		for j, w := range matrixRow(want, i) {
			difference := float32(got[j]) - w
			row.ErrorSquares += difference * difference
			row.WantSquares += w * w
			row.Products += float32(got[j]) * w
			row.MaxError = max(row.MaxError, difference, -difference)
			row.MaxWant = max(row.MaxWant, w, -w)
		}
	}
	for i, index := range c.Probes[tensor] {
		if at := index - int64(firstRow)*int64(want.Cols); at >= 0 && at < int64(len(want.Data)) {
			result.Probes[i] = float64(want.Data[at])
		}
	}
}

func drawNormal(dst []float32, source device.Normal) {
	var chunk [512]float64
	for first := 0; first < len(dst); first += len(chunk) {
		values := chunk[:min(len(chunk), len(dst)-first)]
		source.Values(values, int64(first))
		for i, value := range values {
			dst[first+i] = float32(value)
		}
	}
}

func newMatrix(rows, columns int) blas32.General {
	return blas32.General{Rows: rows, Cols: columns, Stride: columns, Data: make([]float32, rows*columns)}
}

func matrixRow(m blas32.General, i int) []float32 { return m.Data[i*m.Stride:][:m.Cols] }

func rowVector(m blas32.General, i int) blas32.Vector {
	return blas32.Vector{N: m.Cols, Inc: 1, Data: matrixRow(m, i)}
}

// matrixProduct returns a · b, or a · bᵀ.
func matrixProduct(a blas32.General, transpose blas.Transpose, b blas32.General) blas32.General {
	columns := b.Cols
	if transpose == blas.Trans {
		columns = b.Rows
	}
	result := newMatrix(a.Rows, columns)
	blas32.Gemm(blas.NoTrans, transpose, 1, a, b, 0, result)
	return result
}
