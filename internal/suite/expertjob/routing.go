package expertjob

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

// Routings are those that a Router draws.
var Routings = []string{Uniform, Zipf, Hot}

// NewRNG returns the random stream of a key.
func NewRNG(key uint64) *rand.Rand { return rand.New(rand.NewPCG(key, device.Hash(key, 0))) }

// A Router draws the experts of tokens.
type Router struct {
	// MaxNodes, if above 0, limits how many nodes a token's experts are on. RankNodes then has each rank's node.
	MaxNodes  int
	RankNodes []int

	experts, topK int
	// byPopularity lists the experts, in an order that all draws share. zipfCDF is the running sum of 1/n over it.
	byPopularity []int
	zipfCDF      []float64
}

// NewRouter returns a router whose experts' popularity comes from the key.
func NewRouter(experts, topK int, key uint64) *Router {
	r := &Router{experts: experts, topK: topK, byPopularity: NewRNG(key).Perm(experts)}
	sum := 0.0
	for position := range experts {
		sum += 1 / float64(position+1)
		r.zipfCDF = append(r.zipfCDF, sum)
	}
	return r
}

// propose picks an expert for a slot, by its index in byPopularity.
func (r *Router) propose(routing string, rng *rand.Rand, slot int) int {
	switch routing {
	case Zipf:
		position, _ := slices.BinarySearch(r.zipfCDF, rng.Float64()*r.zipfCDF[r.experts-1])
		return position
	case Hot:
		// The first slot gets the most popular expert. It draws too, so that every slot takes one number from the stream.
		return min(slot, 1) * rng.IntN(r.experts)
	}
	return rng.IntN(r.experts)
}

func (r *Router) nodeOf(expert uint32) int {
	return r.RankNodes[int(expert)/(r.experts/len(r.RankNodes))]
}

// Draw returns a row of slots for each token. A token's experts are distinct, and within the limit on nodes.
func (r *Router) Draw(routing string, tokens int, key uint64) []uint32 {
	// After so many refused proposals, a slot takes the next allowed expert in order.
	const maxProposals = 64
	drawn := make([]uint32, 0, tokens*r.topK)
	rng := NewRNG(key)
	var (
		chosen []uint32
		nodes  []int
	)
	allowed := func(expert uint32) bool {
		if slices.Contains(chosen, expert) {
			return false
		}
		return r.MaxNodes == 0 || len(nodes) < r.MaxNodes || slices.Contains(nodes, r.nodeOf(expert))
	}
	for range tokens {
		chosen = chosen[:0]
		nodes = nodes[:0]
		for slot := range r.topK {
			position := r.propose(routing, rng, slot)
			for proposals := 1; !allowed(uint32(r.byPopularity[position])); proposals++ {
				position = (position + 1) % r.experts
				if proposals < maxProposals {
					position = r.propose(routing, rng, slot)
				}
			}
			expert := uint32(r.byPopularity[position])
			chosen = append(chosen, expert)
			if r.MaxNodes > 0 && !slices.Contains(nodes, r.nodeOf(expert)) {
				nodes = append(nodes, r.nodeOf(expert))
			}
		}
		drawn = append(drawn, chosen...)
	}
	return drawn
}

// MakeRagged unroutes one slot in four of a group's route, and returns how many of its tokens remain: half or more, but none of group 1's.
func MakeRagged(slots []uint32, tokens, group int, key uint64) (live int) {
	rng := NewRNG(key)
	live = tokens - rng.IntN(tokens/2+1)
	if group == 1 {
		live = 0
	}
	for slot := range slots {
		if rng.IntN(4) == 0 {
			slots[slot] = device.Unrouted
		}
	}
	return live
}
