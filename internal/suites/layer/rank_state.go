package layer

import (
	"ridgeline/internal/device"
	"ridgeline/internal/suite"
)

// A rankState is one rank's buffers for a case.
type rankState struct {
	spec    spec
	problem device.MoE
	// outliers says whether X has them now.
	outliers bool
	// probes are the host's own values of a few elements, without outliers. They are worked out once, for all the recipes.
	probes map[device.MoETensor][]probe
}

// newRankState allocates and fills a rank's buffers. The workspace keeps any error.
func newRankState(w *suite.Workspace, s spec, in device.MoEInputs, rank int) *rankState {
	first, end := in.Starts[rank], in.Starts[rank+1]
	p := device.MoE{MoEConfig: s.MoEConfig, Rank: rank, Live: end - first}
	elements := int64(p.Live) * int64(p.Hidden)
	slots := int64(p.Live) * int64(p.TopK)
	routed := int64(p.LocalExperts()) * int64(p.Width) * int64(p.Hidden)
	shared := int64(p.SharedWidth) * int64(p.Hidden)
	written := func(dtype device.DType, values []byte) device.Buffer {
		b := w.Alloc(dtype, slots)
		if w.Err == nil {
			w.Err = b.Write(0, values)
		}
		return b
	}
	filled := func(size int64, in, out device.Normal) device.Weights {
		return device.Weights{In: w.Filled(device.BF16, 2*size, in), Out: w.Filled(device.BF16, size, out)}
	}
	gradients := func(size int64) device.Weights {
		return device.Weights{In: w.Alloc(device.BF16, 2*size), Out: w.Alloc(device.BF16, size)}
	}

	p.Indices = written(device.I32, device.Bytes(in.Indices[first*p.TopK:end*p.TopK]))
	p.RoutingWeights = written(device.F32, device.Bytes(in.RoutingWeights[first*p.TopK:end*p.TopK]))
	p.X = w.Alloc(device.BF16, elements)
	p.Y = w.Alloc(device.BF16, elements)
	p.Routed = filled(routed, in.In.Skip(int64(rank)*2*routed), in.Out.Skip(int64(rank)*routed))
	if shared > 0 {
		p.Shared = filled(shared, in.SharedIn, in.SharedOut)
	}
	if p.Backward {
		p.DY = w.Filled(device.BF16, elements, in.DY.Skip(int64(first)*int64(p.Hidden)))
		p.DX = w.Alloc(device.BF16, elements)
		p.DRoutingWeights = w.Alloc(device.F32, slots)
		p.DRouted = gradients(routed)
	}
	if p.Backward && shared > 0 {
		p.DShared = gradients(shared)
	}
	r := &rankState{spec: s, problem: p}
	if w.Err == nil {
		w.Err = r.writeTokens(in)
	}
	return r
}

// reset poisons the outputs, and writes the tokens unless they are as they should be.
func (r *rankState) reset(in device.MoEInputs, outliers bool) error {
	for _, output := range r.problem.Outputs() {
		if err := output.Buffer.Poison(); err != nil {
			return err
		}
	}
	if r.outliers == outliers {
		return nil
	}
	r.outliers = outliers
	return r.writeTokens(in)
}

func (r *rankState) writeTokens(in device.MoEInputs) error {
	const chunkElements = 1 << 22
	p := r.problem
	chunkRows := max(chunkElements/p.Hidden, 1)
	rowBytes := bf16Bytes * p.Hidden
	bytes := make([]byte, min(chunkRows, p.Live)*rowBytes)
	for first := 0; first < p.Live; first += chunkRows {
		rows := min(chunkRows, p.Live-first)
		inParallel(rows, func(lo, hi int) {
			values := make([]float64, p.Hidden)
			for row := lo; row < hi; row++ {
				drawToken(values, in, in.Starts[p.Rank]+first+row)
				device.BF16.Encode(bytes[row*rowBytes:][:rowBytes], values)
			}
		})
		if err := p.X.Write(int64(first)*int64(p.Hidden), bytes[:rows*rowBytes]); err != nil {
			return err
		}
	}
	return nil
}

// drawToken sets dst to a token, which is numbered over all ranks.
func drawToken(dst []float64, in device.MoEInputs, token int) {
	in.X.Values(dst, int64(token)*int64(len(dst)))
	for c, scale := range in.ColumnScales {
		dst[c] *= float64(scale)
	}
}
