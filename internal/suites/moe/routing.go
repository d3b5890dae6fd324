package moe

import (
	"math/rand/v2"
	"slices"

	"ridgeline/internal/device"
)

// Routings.
const (
	Uniform = "uniform"
	// Zipf makes the nth most popular expert 1/n as likely as the first.
	Zipf = "zipf"
	// Hot sends every token to one expert, and the rest of its slots anywhere.
	Hot = "hot"
)

// Routings are those that can be asked for.
var Routings = []string{Uniform, Zipf, Hot}

// A route is one data-parallel group's choice of experts in one batch.
type route struct {
	// live counts the tokens that matter. Those beyond have experts too, which a backend must ignore.
	live int
	// experts has a row of slots for each token.
	experts []uint32
}

// each visits the routed slots of the live tokens.
func (r route) each(topK int, visit func(token int, expert uint32)) {
	for slot, expert := range r.experts[:r.live*topK] {
		if expert != device.Unrouted {
			visit(slot/topK, expert)
		}
	}
}

// A router draws a workload's routes.
type router struct {
	workload
	// byPopularity lists the experts, in an order that all groups and batches share. zipfCDF is the running sum of 1/n over it.
	byPopularity []int
	zipfCDF      []float64
}

var routings = map[string]func(r *router, batch, group int) route{
	Uniform: func(r *router, batch, group int) route {
		return r.draw(batch, group, func(rng *rand.Rand, _ int) int { return rng.IntN(r.Experts) })
	},
	Zipf: func(r *router, batch, group int) route {
		return r.draw(batch, group, func(rng *rand.Rand, _ int) int {
			place, _ := slices.BinarySearch(r.zipfCDF, rng.Float64()*r.zipfCDF[r.Experts-1])
			return place
		})
	},
	Hot: func(r *router, batch, group int) route {
		return r.draw(batch, group, func(rng *rand.Rand, slot int) int { return min(slot, 1) * rng.IntN(r.Experts) })
	},
}

func newRNG(key uint64) *rand.Rand { return rand.New(rand.NewPCG(key, device.Hash(key, 0))) }

func (w workload) router() *router {
	r := &router{workload: w, byPopularity: newRNG(w.key(forPopularity)).Perm(w.Experts)}
	sum := 0.0
	for place := range w.Experts {
		sum += 1 / float64(place+1)
		r.zipfCDF = append(r.zipfCDF, sum)
	}
	return r
}

// route returns a group's route in a batch. A ragged one keeps only some of the tokens, none of group 1's, and three slots in
// four.
func (r *router) route(batch, group int, ragged bool) route {
	drawn := routings[r.Routing](r, batch, group)
	if !ragged {
		return drawn
	}
	rng := newRNG(r.key(forRaggedness, batch, group))
	drawn.live -= rng.IntN(drawn.live/2 + 1)
	if group == 1 {
		drawn.live = 0
	}
	for slot := range drawn.experts {
		if rng.IntN(4) == 0 {
			drawn.experts[slot] = device.Unrouted
		}
	}
	return drawn
}

// draw gives every token distinct experts within the limit on nodes. pick proposes an expert, by its index in byPopularity.
func (r *router) draw(batch, group int, pick func(rng *rand.Rand, slot int) int) route {
	// Where few experts are still allowed, the next of them is taken rather than waited for.
	const mostProposals = 64
	drawn := route{r.Tokens, make([]uint32, 0, r.slots())}
	rng := newRNG(r.key(forRoutes, batch, group))
	var (
		chosen []uint32
		nodes  []int
	)
	allowed := func(expert uint32) bool {
		if slices.Contains(chosen, expert) {
			return false
		}
		return r.MaxNodes == 0 || len(nodes) < r.MaxNodes || slices.Contains(nodes, r.Nodes[r.Owner(expert)])
	}
	for range r.Tokens {
		chosen, nodes = chosen[:0], nodes[:0]
		for slot := range r.TopK {
			place := pick(rng, slot)
			for proposals := 1; !allowed(uint32(r.byPopularity[place])); proposals++ {
				place = (place + 1) % r.Experts
				if proposals < mostProposals {
					place = pick(rng, slot)
				}
			}
			expert := uint32(r.byPopularity[place])
			chosen = append(chosen, expert)
			if r.MaxNodes > 0 && !slices.Contains(nodes, r.Nodes[r.Owner(expert)]) {
				nodes = append(nodes, r.Nodes[r.Owner(expert)])
			}
		}
		drawn.experts = append(drawn.experts, chosen...)
	}
	return drawn
}
