package layer

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"ridgeline/internal/device"
	"ridgeline/internal/suite/expertjob"
)

// probesPerRow is how many elements of a row the host compares with the checker's.
const probesPerRow = 8

// A probe is an element of an output, as the host computes it in float64.
type probe struct {
	index int64
	want  float64
}

// A hostExpert defines one expert's weights.
type hostExpert struct {
	in, out       device.Normal
	width, hidden int
}

// A neuron is one element of an expert's width: a row of up, a row of gate, and a column of the second matrix.
type neuron struct{ up, gate, out []float64 }

func (e hostExpert) newNeuron() neuron {
	return neuron{up: make([]float64, e.hidden), gate: make([]float64, e.hidden), out: make([]float64, e.hidden)}
}

func (e hostExpert) draw(n neuron, j int) {
	e.in.Values(n.up, int64(j)*int64(e.hidden))
	e.in.Values(n.gate, int64(e.width+j)*int64(e.hidden))
	for c := range n.out {
		n.out[c] = e.out.At(int64(c)*int64(e.width) + int64(j))
	}
}

// neuronValues are a neuron's activation for one token, and the gradients of that and of its two inputs.
// They leave out the token's routing weight.
type neuronValues struct{ activation, dActivation, dUp, dGate float64 }

func (n neuron) evaluate(x, dy []float64) neuronValues {
	up := floats.Dot(n.up, x)
	gate := floats.Dot(n.gate, x)
	exp := math.Exp(-gate)
	silu := gate / (1 + exp)
	slope := (1 + exp + gate*exp) / ((1 + exp) * (1 + exp))
	dActivation := floats.Dot(n.out, dy)
	return neuronValues{activation: up * silu, dActivation: dActivation, dUp: dActivation * silu, dGate: dActivation * up * slope}
}

// A prober computes a few rows of one rank's outputs, one neuron at a time.
type prober struct {
	device.MoE
	in     device.MoEInputs
	rng    *rand.Rand
	probes map[device.MoETensor][]probe
}

// hostProbes returns elements of each output: those of one token, and of one neuron of a routed expert and of the shared one.
func (r *rankState) hostProbes(in device.MoEInputs) map[device.MoETensor][]probe {
	p := &prober{MoE: r.problem, in: in, probes: map[device.MoETensor][]probe{}}
	p.rng = expertjob.NewRNG(r.spec.key(forProbes, p.Rank))
	if p.Live > 0 {
		p.probeToken(p.rng.IntN(p.Live))
	}
	if !p.Backward {
		return p.probes
	}
	local := p.leastLoadedExpert(r.spec.expertRows(in))
	expert := p.Rank*p.LocalExperts() + local
	routingWeights := map[int]float64{}
	for slot, index := range in.Indices {
		if int(index) == expert {
			routingWeights[slot/p.TopK] = float64(in.RoutingWeights[slot])
		}
	}
	p.probeNeuron(p.routedExpert(expert), local, routingWeights, device.TensorDIn, device.TensorDOut)
	if p.SharedWidth > 0 {
		clear(routingWeights)
		for token := range p.Live {
			routingWeights[in.Starts[p.Rank]+token] = 1
		}
		p.probeNeuron(p.sharedExpert(), 0, routingWeights, device.TensorDSharedIn, device.TensorDSharedOut)
	}
	return p.probes
}

// leastLoadedExpert returns the rank's own expert that has the fewest rows, but some.
func (p *prober) leastLoadedExpert(expertRows []int) (local int) {
	own := expertRows[p.Rank*p.LocalExperts():][:p.LocalExperts()]
	for i, rows := range own {
		if rows > 0 && (rows < own[local] || own[local] == 0) {
			local = i
		}
	}
	return local
}

func (p *prober) routedExpert(expert int) hostExpert {
	before := int64(expert) * int64(p.Width) * int64(p.Hidden)
	return hostExpert{in: p.in.In.Skip(2 * before), out: p.in.Out.Skip(before), width: p.Width, hidden: p.Hidden}
}

func (p *prober) sharedExpert() hostExpert {
	return hostExpert{in: p.in.SharedIn, out: p.in.SharedOut, width: p.SharedWidth, hidden: p.Hidden}
}

func (p *prober) drawPair(x, dy []float64, token int) {
	drawToken(x, p.in, token)
	p.in.DY.Values(dy, int64(token)*int64(p.Hidden))
}

// add probes some elements of a vector, whose element i is element first + i × stride of the tensor.
func (p *prober) add(tensor device.MoETensor, vector []float64, first, stride int64) {
	for range probesPerRow {
		i := p.rng.IntN(len(vector))
		p.probes[tensor] = append(p.probes[tensor], probe{index: first + int64(i)*stride, want: vector[i]})
	}
}

// probeToken probes the output and the gradients of one of the rank's tokens.
func (p *prober) probeToken(row int) {
	token := p.in.Starts[p.Rank] + row
	x := make([]float64, p.Hidden)
	dy := make([]float64, p.Hidden)
	p.drawPair(x, dy, token)
	y := make([]float64, p.Hidden)
	dx := make([]float64, p.Hidden)
	var sums sync.Mutex
	addExpert := func(e hostExpert, routingWeight float64) (dRoutingWeight float64) {
		inParallel(e.width, func(lo, hi int) {
			n := e.newNeuron()
			for j := lo; j < hi; j++ {
				e.draw(n, j)
				r := n.evaluate(x, dy)
				sums.Lock()
				floats.AddScaled(y, routingWeight*r.activation, n.out)
				floats.AddScaled(dx, routingWeight*r.dUp, n.up)
				floats.AddScaled(dx, routingWeight*r.dGate, n.gate)
				dRoutingWeight += r.activation * r.dActivation
				sums.Unlock()
			}
		})
		return dRoutingWeight
	}
	dRoutingWeights := make([]float64, p.TopK)
	for slot, expert := range p.in.Indices[token*p.TopK:][:p.TopK] {
		if expert >= 0 {
			dRoutingWeights[slot] = addExpert(p.routedExpert(int(expert)), float64(p.in.RoutingWeights[token*p.TopK+slot]))
		}
	}
	addExpert(p.sharedExpert(), 1)
	p.add(device.TensorY, y, int64(row)*int64(p.Hidden), 1)
	if p.Backward {
		p.add(device.TensorDX, dx, int64(row)*int64(p.Hidden), 1)
		p.add(device.TensorDRoutingWeights, dRoutingWeights, int64(row)*int64(p.TopK), 1)
	}
}

// probeNeuron probes the gradients of one neuron's weights. routingWeights has those of its expert's tokens.
func (p *prober) probeNeuron(e hostExpert, local int, routingWeights map[int]float64, dIn, dOut device.MoETensor) {
	j := p.rng.IntN(e.width)
	n := e.newNeuron()
	e.draw(n, j)
	gradient := e.newNeuron()
	tokens := slices.Sorted(maps.Keys(routingWeights))
	var sums sync.Mutex
	inParallel(len(tokens), func(lo, hi int) {
		x := make([]float64, p.Hidden)
		dy := make([]float64, p.Hidden)
		for _, token := range tokens[lo:hi] {
			p.drawPair(x, dy, token)
			r := n.evaluate(x, dy)
			sums.Lock()
			floats.AddScaled(gradient.up, routingWeights[token]*r.dUp, x)
			floats.AddScaled(gradient.gate, routingWeights[token]*r.dGate, x)
			floats.AddScaled(gradient.out, routingWeights[token]*r.activation, dy)
			sums.Unlock()
		}
	})
	hidden := int64(p.Hidden)
	before := int64(local) * int64(e.width) * hidden
	p.add(dIn, gradient.up, 2*before+int64(j)*hidden, 1)
	p.add(dIn, gradient.gate, 2*before+int64(e.width+j)*hidden, 1)
	p.add(dOut, gradient.out, before+int64(j), int64(e.width))
}
