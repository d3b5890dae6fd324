package cuda

import (
	"math"
	"unsafe"
)

// A routesArgument mirrors Routes in kernels/layer/routes.cuh, which explains its fields.
type routesArgument struct {
	indices, weights, rankMemory, overflow uintptr

	chunkCounts, counts, starts, firstRows uintptr
	segmentStarts, segmentRows             uintptr

	places, offsets, tokenOfRow, rowWeights uintptr

	rank, ranks, experts, topK  int32
	slots, chunkSlots, capacity int32
}

// The values of Step in kernels/layer_routes.cu.
const (
	countStep = iota
	sumStep
	layOutStep
	placeStep
)

const (
	routeThreads = 1024
	placeBytes   = 16
	// maxOneBlockSlots is the most slots that one block sorts by itself.
	maxOneBlockSlots = 2 * routeThreads
)

// chunkSlots returns how many slots one warp counts. Counting waits for memory once for every 32 slots of a chunk, and summing
// the counts waits once for every 16 chunks. This size makes the two take about as long.
func chunkSlots(slots int64) int64 {
	const chunksInFlight = 16
	steps := math.Ceil(math.Sqrt(float64(slots) / warpSize / chunksInFlight))
	return max(int64(steps), 1) * warpSize
}

func (r *layerRank) newRoutes() routesArgument {
	p := r.problem
	slots := int64(p.Live) * int64(p.TopK)
	chunk := chunkSlots(slots)
	perExpert := func() uintptr { return r.allocate(int64(p.Experts+1) * wordBytes) }
	routes := routesArgument{
		indices:     addressOf(p.Indices),
		weights:     addressOf(p.RoutingWeights),
		rankMemory:  r.peers.memories,
		overflow:    r.peers.overflow,
		chunkCounts: r.allocate(ceilDiv(slots, chunk) * int64(p.Experts) * wordBytes),
		counts:      r.at(r.layout.counts),
		starts:      perExpert(),
		firstRows:   perExpert(),
		places:      r.allocate(slots * placeBytes),
		offsets:     perExpert(),
		rowWeights:  r.at(r.layout.weights),
		rank:        int32(p.Rank),
		ranks:       int32(p.Ranks),
		experts:     int32(p.Experts),
		topK:        int32(p.TopK),
		slots:       int32(slots),
		chunkSlots:  int32(chunk),
		capacity:    int32(r.plan.RankRows),
	}
	if p.Ranks == 1 {
		routes.tokenOfRow = r.allocate(int64(r.plan.RankRows) * wordBytes)
	}
	if r.peers.interNode != nil {
		routes.segmentStarts = perExpert()
		routes.segmentRows = perExpert()
	}
	return routes
}

// route adds the phases that sort the slots by expert. The ranks exchange their counts halfway.
func (r *layerRank) route() {
	b := r.phase(exchangePhase, "route")
	if r.plan.Ranks == 1 {
		r.launchRouteSteps(b, countStep, placeStep)
		return
	}
	r.launchRouteSteps(b, countStep, sumStep)
	if t := r.peers.interNode; t != nil {
		b.addStep(func() error { return t.exchangeCounts(r.routes.counts) })
	}
	r.launchRouteSteps(r.afterBarrier("place"), layOutStep, placeStep)
}

// launchRouteSteps adds the steps from first to last: as one block if there are few slots, and otherwise with a grid of
// their own for the two that go by slot.
func (r *layerRank) launchRouteSteps(b *builder, first, last int) {
	// Counting is bound by its warps' instructions, so small blocks spread it over many SMs.
	const slotBlockThreads = 4 * warpSize
	oneBlock := grid{blocks: 1, threads: routeThreads}
	spread := func(threads int64) grid {
		return grid{blocks: ceilDiv(threads, slotBlockThreads), threads: slotBlockThreads}
	}
	launch := func(g grid, first, last int) {
		b.launch("layer_routes", "route", b.dependent(g), unsafe.Pointer(&r.routes), first, last)
	}
	slots := int64(r.routes.slots)
	if slots <= maxOneBlockSlots {
		launch(oneBlock, first, last)
		return
	}
	if first == countStep {
		launch(spread(ceilDiv(slots, int64(r.routes.chunkSlots))*warpSize), countStep, countStep)
	}
	launch(oneBlock, max(first, sumStep), min(last, layOutStep))
	if last == placeStep {
		launch(spread(slots), placeStep, placeStep)
	}
}
