package cuda

import (
	"unsafe"

	"ridgeline/internal/device"
)

// layerPeers is how one rank of a layer reaches the others. It is all zero for a single rank.
type layerPeers struct {
	// memories is the address of the table of every rank's memory, and overflow that of dispatchState.overflow.
	memories, overflow uintptr
	// barrier is the barrier kernel's argument, or nil unless some intra-node rank is in another process.
	barrier *jobArgument
	// interNode is nil unless some rank is inter-node.
	interNode *layerMessages
}

// A tokensArgument mirrors Tokens in kernels/layer_rows.cu.
type tokensArgument struct {
	values, places      uintptr
	count, hidden, topK int32
	lanes               divisor
}

// A rowArray is an array of the exchangeLayout.
type rowArray struct {
	address  uintptr
	rowBytes int64
}

// afterBarrier starts a phase of the exchange, which sees all that the intra-node ranks have stored until then.
func (r *layerRank) afterBarrier(name string) *builder {
	b := r.phase(exchangePhase, name)
	if r.peers.barrier != nil {
		const arrive, wait = 1, 1
		b.launch("moe_harness", "barrier", gridFor(blockThreads), unsafe.Pointer(r.peers.barrier), arrive, wait)
	}
	return b
}

// launchOverTokens adds a kernel that has a thread for each lane of each token. places is 0 if each token has its own row.
func (r *layerRank) launchOverTokens(b *builder, name string, tokens device.Buffer, places uintptr, args ...any) {
	p := r.problem
	lanes := roundUp(int64(p.Hidden), scaleBlock) / laneElements
	argument := &tokensArgument{
		values: addressOf(tokens),
		places: places,
		count:  int32(p.Live),
		hidden: int32(p.Hidden),
		topK:   int32(p.TopK),
		lanes:  newDivisor(lanes),
	}
	if places == 0 {
		argument.topK = 1
	}
	g := b.dependent(gridFor(int64(p.Live) * lanes))
	b.launch("layer_rows", name, g, append([]any{unsafe.Pointer(argument)}, args...)...)
}

// dispatch adds the phases that cast each token, or its gradient, and bring it to its experts' rows.
// The first dispatch of a launch brings the routing weights too.
func (r *layerRank) dispatch(tokens device.Buffer, to rowsArgument, withWeights bool) {
	b := r.phase(exchangePhase, "dispatch")
	r.launchOverTokens(b, "dispatch", tokens, r.routes.places, unsafe.Pointer(&to))
	if t := r.peers.interNode; t != nil {
		arrays := []rowArray{{to.values, int64(to.pitch)}}
		if to.scales != 0 {
			arrays = append(arrays, rowArray{to.scales, int64(to.scalePitch) * wordBytes})
		}
		if withWeights {
			arrays = append(arrays, rowArray{r.routes.rowWeights, wordBytes})
		}
		b.addStep(func() error { return t.exchangeRows(arrays, false) })
		r.launchMoveRows(b, arrays, false)
	}
	if r.plan.Ranks > 1 {
		r.afterBarrier("dispatched")
	}
}

// combine adds the phases that sum each token's rows of the outputs. The backward pass sums the routing weights' gradients too.
func (r *layerRank) combine(tokens device.Buffer, backward bool) {
	widthBlocks := ceilDiv(int64(r.plan.Width), scaleBlock)
	if t := r.peers.interNode; t != nil {
		arrays := []rowArray{{r.routed.outputs, int64(r.plan.Hidden) * bf16Bytes}}
		if backward {
			arrays = append(arrays, rowArray{r.routed.weightGradients, widthBlocks * wordBytes})
		}
		b := r.phase(exchangePhase, "return")
		r.launchMoveRows(b, arrays, true)
		b.addStep(func() error { return t.exchangeRows(arrays, true) })
	}
	b := r.afterBarrier("combine")
	var shared uintptr
	if r.shared != nil {
		shared = r.shared.outputs
	}
	r.launchOverTokens(b, "combine", tokens, r.routes.places, r.routed.outputs, shared)
	if backward {
		slots := int64(r.routes.slots)
		b.launch("layer_rows", "combine_weight_gradients", b.dependent(gridFor(slots)),
			r.problem.DRoutingWeights, r.routes.places, slots, r.routed.weightGradients, widthBlocks)
	}
}

// launchMoveRows adds the copies from the rows received to the experts' rows, or back.
func (r *layerRank) launchMoveRows(b *builder, arrays []rowArray, back bool) {
	g := b.dependent(gridFor(min(int64(r.plan.RankRows)*warpSize, b.residentThreads())))
	for _, array := range arrays {
		b.launch("layer_routes", "move_rows", g,
			unsafe.Pointer(&r.routes), array.address, array.rowBytes, r.plan.firstReceivedRow(), flag(back))
	}
}
