package cpu

import (
	"fmt"

	"ridgeline/internal/backend/cpu/moe"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/partition"
)

// A layer is one rank's device.MoE, as a list of kernels. While the list is built, it keeps the first error.
type layer struct {
	*cpuDevice
	device.MoE
	operands
	kernels     []layerKernel
	weightCasts []func() error
	// product is any one of the grouped products. They all have the same variant and unit.
	product      *device.Kernel
	scratchBytes int
	releases     []func()
}

// A layerKernel is one step of a launch.
type layerKernel struct {
	launch func() error
	// exchanges marks a dispatch or a combine.
	exchanges bool
}

// bindLayer lists a layer's kernels. gradients is nil without a backward pass.
func bindLayer(d *cpuDevice, p device.MoE, tokens, gradients *moe.Rank) (*device.Kernel, error) {
	if p.Live < 0 || p.Live > p.Tokens {
		return nil, fmt.Errorf("a rank has %d tokens, and room for %d", p.Live, p.Tokens)
	}
	l := &layer{cpuDevice: d, MoE: p}
	routed := l.newRoutedExperts(tokens)
	var shared *experts
	if p.SharedWidth > 0 {
		shared = l.newSharedExpert()
	}
	if l.err == nil {
		l.addForward(routed, shared)
	}
	if l.err == nil && p.Backward {
		l.addBackward(routed, shared, l.newExchange(gradients))
	}
	if l.err != nil {
		l.release()
		return nil, l.err
	}
	k := &device.Kernel{
		Launch:       l.launcherOf(func(layerKernel) bool { return true }),
		Release:      l.release,
		Variant:      l.product.Variant,
		Unit:         l.product.Unit,
		ScratchBytes: int64(l.scratchBytes),
		Stages: device.Stages{
			Exchange: l.launcherOf(func(k layerKernel) bool { return k.exchanges }),
			Products: l.launcherOf(func(k layerKernel) bool { return !k.exchanges }),
		},
	}
	if l.quantises() {
		k.Stages.CastWeights = inOrder(l.weightCasts)
	}
	return k, nil
}

func (l *layer) addForward(routed *routedExperts, shared *experts) {
	x := l.tokens("X", l.X)
	y := l.tokens("Y", l.Y)
	indices := operand[int32](&l.operands, "Indices", l.Indices, int64(l.Live), int64(l.TopK))
	routingWeights := operand[float32](&l.operands, "RoutingWeights", l.RoutingWeights, int64(l.Live), int64(l.TopK))
	forward := routed.exchange
	l.addSerial(func() {
		copy(forward.indices, indices)
		copy(forward.weights, routingWeights)
	})
	if l.quantises() {
		l.addTokenCast(forward, x)
	} else {
		l.addSerial(func() { copy(forward.tokens, device.Bytes(x.values)) })
	}
	l.addExchange(forward, device.Dispatch)
	l.add(routed.countRows)
	l.addExpertsForward(&routed.experts)
	l.addExchange(forward, device.Combine)
	if shared != nil {
		l.addExpertsForward(shared)
		l.addSum(y, forward.combined, shared.y.values)
	} else {
		l.addSum(y, forward.combined)
	}
}

// addBackward dispatches the output's gradient along the tokens' routes, and combines the input's.
// All that reads the forward dispatch's rows comes before that combine, after which a quicker rank may store new ones.
func (l *layer) addBackward(routed *routedExperts, shared *experts, backward *exchange) {
	forward := routed.exchange
	dy := l.tokens("DY", l.DY)
	dx := l.tokens("DX", l.DX)
	l.addRoutingWeightGradients(forward, dy)
	l.addSerial(func() {
		copy(backward.tokens, device.Bytes(dy.values))
		copy(backward.scales, forward.weights)
		copy(backward.indices, forward.indices)
	})
	for slot := range backward.weights {
		backward.weights[slot] = 1
	}
	l.addExchange(backward, device.Dispatch)
	routed.addBackward(l, backward)
	l.addExchange(backward, device.Combine)
	if shared == nil {
		l.addSum(dx, backward.combined)
		return
	}
	sharedDX := l.scratchRows(l.Live, l.Hidden)
	l.addExpertsBackward(shared, dy, sharedDX, l.DShared)
	l.addSum(dx, backward.combined, sharedDX.values)
}

// addRoutingWeightGradients adds the dot product of each slot's expert output with its token's gradient.
func (l *layer) addRoutingWeightGradients(forward *exchange, dy matrixStack) {
	dRoutingWeights := operand[float32](&l.operands, "DRoutingWeights", l.DRoutingWeights, int64(l.Live), int64(l.TopK))
	l.addSerial(func() {
		for slot := range dRoutingWeights {
			gradient := dy.row(slot / l.TopK)
			var sum float32
			for i, value := range view[uint16](forward.SlotOutput(slot)) {
				sum += bf16Value(value) * bf16Value(gradient[i])
			}
			dRoutingWeights[slot] = sum
		}
	})
}

// addSum sets dst to the sum of one or two matrices.
func (l *layer) addSum(dst matrixStack, terms ...[]uint16) {
	sum := l.weightedSum()
	ones := []float32{1, 1}[:len(terms)]
	l.add(l.launcher(l.split(len(dst.values), cacheLine, func(lo, hi int) {
		shares := make([][]byte, len(terms))
		for i, term := range terms {
			shares[i] = device.Bytes(term[lo:hi])
		}
		sum(device.Bytes(dst.values[lo:hi]), shares, ones, 0)
	})))
}

func (l *layer) quantises() bool { return l.Recipe != device.RecipeBF16 }

func (l *layer) add(launch func() error) { l.kernels = append(l.kernels, layerKernel{launch: launch}) }

// addSerial adds work that one thread does.
func (l *layer) addSerial(work func()) {
	l.add(func() error {
		work()
		return nil
	})
}

// launcherOf returns a launch of some of the kernels.
func (l *layer) launcherOf(takes func(layerKernel) bool) func() error {
	var launches []func() error
	for _, k := range partition.Filter(l.kernels, takes) {
		launches = append(launches, k.launch)
	}
	return inOrder(launches)
}

func inOrder(launches []func() error) func() error {
	return func() error {
		for _, launch := range launches {
			if err := launch(); err != nil {
				return err
			}
		}
		return nil
	}
}

// tokens returns one of the problem's matrices that have a row for each token.
func (l *layer) tokens(name string, b device.Buffer) matrixStack {
	return matrixStack{values: operand[uint16](&l.operands, name, b, int64(l.Live), int64(l.Hidden)), width: l.Hidden}
}

// scratchRows allocates a matrix that lasts until the kernel is released.
func (l *layer) scratchRows(rows, width int) matrixStack {
	parts, release, err := scratch[uint16](1, rows*width)
	if err != nil {
		l.err = err
		return matrixStack{width: width}
	}
	l.scratchBytes += rows * width * sizeOf[uint16]()
	l.releases = append(l.releases, release)
	return matrixStack{values: parts[0], width: width}
}

func (l *layer) release() {
	for _, release := range l.releases {
		release()
	}
}

func (s *matrixStack) row(i int) []uint16 { return s.values[i*s.width:][:s.width] }

func bf16Value(x uint16) float32 { return lowp.BF16(x).Float32() }
func bf16Bits(x float32) uint16  { return uint16(lowp.ToBF16(x)) }
