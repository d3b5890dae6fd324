package linkpeers

import (
	"maps"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/suites/fabric/results/switches"
)

// What a switch and its cable may add to a one-way latency, in microseconds.
const (
	// mostHopUS is the most that is allowed for each switch of a known route.
	mostHopUS = 1.5
	// assumedHopUS is allowed for each of assumedHops where the route is not known. The longest route in a tree of three tiers has
	// four more switches than the shortest.
	assumedHopUS = 0.75
	assumedHops  = 4
)

// allowForHops keeps the number of switches between two ports from counting against their latency. With a topology, it subtracts each
// tier's typical extra delay. Without one, it widens the tolerance. A measurement's score is the inverse of its latency.
func (g *LinkGroup) allowForHops(tree *switches.Tree) {
	// A read's latency is a whole round trip, and the others' half of one.
	crossings := 1.0
	if g.key.test == "ib_read_lat" {
		crossings = 2
	}
	tiers := make([]int, len(g.Measurements))
	byTier := map[int][]float64{}
	for i, m := range g.Measurements {
		tiers[i] = tree.Tier(*m.From, *m.To)
		if !m.Failed && !m.Retest {
			byTier[tiers[i]] = append(byTier[tiers[i]], m.Score)
		}
	}
	if len(byTier) == 0 {
		return
	}
	if byTier[0] != nil {
		// Use the fastest round, since over all rounds the pairs within one leaf switch may be too few to set the baseline.
		screening := partition.Filter(g.Measurements, func(m blame.Measurement) bool { return !m.Retest })
		nearest := 1 / fastestRound(screening, blame.DefaultTolerance).Median
		g.Tolerance = max(g.Tolerance, 1-nearest/(nearest+crossings*assumedHops*assumedHopUS))
		return
	}
	lowest := slices.Min(slices.Collect(maps.Keys(byTier)))
	nearest := 1 / measure.Median(byTier[lowest])
	delays := map[int]float64{}
	for tier, scores := range byTier {
		hops := 2 * float64(tier-lowest)
		delays[tier] = min(max(1/measure.Median(scores)-nearest, 0), crossings*hops*mostHopUS)
	}
	for i := range g.Measurements {
		if m := &g.Measurements[i]; !m.Failed {
			latency := 1 / m.Score
			m.Score = 1 / max(latency-delays[tiers[i]], min(latency, nearest))
		}
	}
}
