package cuda

import (
	"errors"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// A phaseKind says which of a layer's Stages a phase belongs to.
type phaseKind int

const (
	exchangePhase phaseKind = iota
	productsPhase
	castWeightsPhase
)

// A layerPhase is some of one rank's launches. Every rank of a layer has the same phases. Ranks that share a process share
// its stream too: each phase is queued for all of them before the next, so none has to wait for another.
type layerPhase struct {
	*builder
	kind phaseKind
	name string
}

// A layerRank builds one rank's part of a whole MoE layer, as a list of phases.
type layerRank struct {
	// The builder owns the rank's memory, and has no launches.
	*builder
	plan    layerPlan
	problem device.MoE
	// memory is the address that the layout counts from.
	memory uintptr
	layout exchangeLayout
	peers  layerPeers

	routes routesArgument
	// shared is nil without a shared expert.
	routed, shared *expertSet
	phases         []layerPhase
	scratchBytes   int64
}

// layerTuned binds a layer of one rank.
func layerTuned(b *builder, p device.MoE) device.Kernel {
	if p.Ranks != 1 {
		b.check(errors.New("a layer of several ranks needs a dispatcher"))
		return device.Kernel{}
	}
	plan, err := b.planLayer(p.MoEConfig)
	if err != nil {
		b.check(err)
		return device.Kernel{}
	}
	return b.bindLayer([]*layerRank{b.singleRank(plan, p)})
}

// singleRank builds the only rank of a layer.
func (b *builder) singleRank(plan layerPlan, p device.MoE) *layerRank {
	r := &layerRank{builder: b, plan: plan, problem: p}
	var memory device.Tensors
	r.layout = plan.layOutExchange(&memory, false)
	r.memory = r.allocate(memory.Bytes)
	r.build()
	return r
}

// allocate returns the address of so many bytes of scratch.
func (r *layerRank) allocate(bytes int64) uintptr {
	if r.err != nil {
		return 0
	}
	r.scratchBytes += bytes
	return r.scratch(device.U8, bytes).address
}

// at returns the address of an array of the exchangeLayout.
func (r *layerRank) at(array device.Span) uintptr { return r.memory + uintptr(array.Offset) }

// phase starts a phase, and returns the builder that takes its launches.
func (r *layerRank) phase(kind phaseKind, name string) *builder {
	b := r.part()
	r.phases = append(r.phases, layerPhase{builder: b, kind: kind, name: name})
	return b
}

// build adds the phases of the forward pass, and of any backward pass.
func (r *layerRank) build() {
	p := r.problem
	if p.Live < 0 || p.Live > r.plan.Tokens {
		r.check(device.Unsupportedf("a rank holds from 0 to %d tokens, not %d", r.plan.Tokens, p.Live))
		return
	}
	r.routes = r.newRoutes()
	r.routed = r.routedExperts()
	sets := []*expertSet{r.routed}
	if p.SharedWidth > 0 {
		r.shared = r.sharedExpert()
		sets = append(sets, r.shared)
	}

	r.route()
	if !r.plan.gathers {
		r.dispatch(p.X, r.routed.tokens, true)
	}
	for _, set := range sets {
		set.forward()
	}
	r.combine(p.Y, false)
	if p.Backward {
		r.dispatch(p.DY, r.routed.gradients, false)
		for _, set := range sets {
			set.backward()
		}
		r.combine(p.DX, true)
	}
	for _, phase := range r.phases {
		r.check(phase.err)
	}
}

// bindLayer makes one kernel of the phases of this process's ranks.
func (b *builder) bindLayer(ranks []*layerRank) device.Kernel {
	if b.err != nil {
		return device.Kernel{}
	}
	plan := ranks[0].plan
	k := device.Kernel{Variant: plan.variant(), Unit: device.Tensor}
	for _, r := range ranks {
		k.ScratchBytes += r.scratchBytes
	}
	b.addStep(b.queuePhases(ranks, func(p layerPhase) bool { return p.kind != castWeightsPhase }))
	only := func(kind phaseKind) func() error {
		return b.queuePhases(ranks, func(p layerPhase) bool { return p.kind == kind })
	}
	if plan.Ranks > 1 {
		k.Stages.Exchange = only(exchangePhase)
		k.Stages.Products = only(productsPhase)
	}
	if !plan.format.quantises() {
		return k
	}
	k.Stages.CastWeights = only(castWeightsPhase)
	if !plan.format.codes {
		k.Stages.Path = func(device.Product) (string, error) { return device.Decoded, nil }
		k.Limit = "the operands are decoded to bf16 first, so it cannot be faster than bf16"
	} else if plan.Recipe == device.MXFP8 {
		k.Stages.Path = func(device.Product) (string, error) { return device.Folded, nil }
	}
	return k
}

// queuePhases returns a function that queues the chosen phases of every rank. They are one CUDA graph, unless the host has
// messages to send between them.
func (b *builder) queuePhases(ranks []*layerRank, chosen func(layerPhase) bool) func() error {
	queue := func(stream driver.Stream) error {
		for i, phase := range ranks[0].phases {
			if !chosen(phase) {
				continue
			}
			for _, r := range ranks {
				r.phases[i].stream = stream
				if err := r.phases[i].run(); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if ranks[0].peers.interNode != nil {
		return func() error { return queue(driver.DefaultStream) }
	}
	graph := b.part()
	graph.capture(func(stream driver.Stream) { graph.check(queue(stream)) })
	b.check(graph.err)
	return graph.run
}

// dependent makes a launch a programmatic dependent of the one before, on the GPUs whose kernels wait for that.
func (gpu properties) dependent(g grid) grid {
	g.blocks = max(g.blocks, 1)
	if gpu.hopper() {
		g.clusterBlocks = max(g.clusterBlocks, 1)
	}
	return g
}
