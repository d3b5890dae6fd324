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

// A route is one group's choice of experts in one batch.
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
	// byPopularity lists the experts, in an order that all groups and batches share. odds adds up Zipf's over it.
	byPopularity []int
	odds         []float64
}

var routings = map[string]func(r *router, batch, group int) route{
	Uniform: func(r *router, batch, group int) route {
		return r.draw(batch, group, func(dice *rand.Rand, _ int) int { return dice.IntN(r.Experts) })
	},
	Zipf: func(r *router, batch, group int) route {
		return r.draw(batch, group, func(dice *rand.Rand, _ int) int {
			place, _ := slices.BinarySearch(r.odds, dice.Float64()*r.odds[r.Experts-1])
			return place
		})
	},
	Hot: func(r *router, batch, group int) route {
		return r.draw(batch, group, func(dice *rand.Rand, slot int) int { return min(slot, 1) * dice.IntN(r.Experts) })
	},
}

func newDice(key uint64) *rand.Rand { return rand.New(rand.NewPCG(key, device.Hash(key, 0))) }

func (w workload) router() *router {
	r := &router{workload: w, byPopularity: newDice(w.key(forPopularity)).Perm(w.Experts)}
	sum := 0.0
	for place := range w.Experts {
		sum += 1 / float64(place+1)
		r.odds = append(r.odds, sum)
	}
	return r
}

// route, if it is ragged, keeps only some of the tokens, none of one group's, and three slots in four.
func (r *router) route(batch, group int, ragged bool) route {
	drawn := routings[r.Routing](r, batch, group)
	if !ragged {
		return drawn
	}
	dice := newDice(r.key(forRaggedness, batch, group))
	if drawn.live -= dice.IntN(drawn.live/2 + 1); group == 1 {
		drawn.live = 0
	}
	for slot := range drawn.experts {
		if dice.IntN(4) == 0 {
			drawn.experts[slot] = device.Unrouted
		}
	}
	return drawn
}

// draw gives every token distinct experts within the limit on nodes. pick proposes one, by its place in popularity.
func (r *router) draw(batch, group int, pick func(dice *rand.Rand, slot int) int) route {
	// Where few experts are still allowed, the next of them is taken rather than waited for.
	const mostProposals = 64
	drawn, dice := route{r.Tokens, make([]uint32, 0, r.slots())}, newDice(r.key(forRoutes, batch, group))
	var (
		chosen []uint32
		nodes  []int
	)
	allowed := func(expert uint32) bool {
		return !slices.Contains(chosen, expert) && (r.MaxNodes == 0 || len(nodes) < r.MaxNodes || slices.Contains(nodes, r.Nodes[r.Owner(expert)]))
	}
	for range r.Tokens {
		chosen, nodes = chosen[:0], nodes[:0]
		for slot := range r.TopK {
			place := pick(dice, slot)
			for proposals := 1; !allowed(uint32(r.byPopularity[place])); proposals++ {
				if place = (place + 1) % r.Experts; proposals < mostProposals {
					place = pick(dice, slot)
				}
			}
			expert := uint32(r.byPopularity[place])
			if chosen = append(chosen, expert); r.MaxNodes > 0 && !slices.Contains(nodes, r.Nodes[r.Owner(expert)]) {
				nodes = append(nodes, r.Nodes[r.Owner(expert)])
			}
		}
		drawn.experts = append(drawn.experts, chosen...)
	}
	return drawn
}
