package pairing

import (
	"math"
	"slices"

	"ridgeline/internal/partition"
)

// This file plans rounds that load each tier of switches. Hosts are cabled to leaf switches, and each switch has uplinks to the tier
// above. Without a topology, the hosts are taken to be listed in the order of their cables.

const (
	// leastForHalves is the number of hosts from which a list without a topology is taken to span several leaves.
	leastForHalves = 16
	// leastForTiers is the fewest hosts for which rounds by tier give each host several partners.
	leastForTiers = 8
)

// A Tree has the switches that a host is under, from its leaf up. It returns nil for a host that it lacks.
type Tree func(host string) []string

// Order returns the hosts so that those under one switch are together, and otherwise as they were listed.
func (t Tree) Order(hosts []string) []string {
	for tier := range t.tiers(hosts) {
		hosts = slices.Concat(t.under(tier, hosts)...)
	}
	return hosts
}

// tiers returns the most switches that any of the hosts is under.
func (t Tree) tiers(hosts []string) (tiers int) {
	if t == nil {
		return 0
	}
	for _, host := range hosts {
		tiers = max(tiers, len(t(host)))
	}
	return tiers
}

// under divides the hosts by their switch at a tier, of which the leaves' is 0. Those that have none stay together.
func (t Tree) under(tier int, hosts []string) [][]string {
	return partition.By(hosts, func(host string) string {
		if t == nil || tier >= len(t(host)) {
			return ""
		}
		return t(host)[tier]
	})
}

// byTier returns a round within the leaves, two that load every leaf's uplinks, and one for each tier above that.
func (t Tree) byTier(hosts []string) [][]Pair {
	hosts = t.Order(hosts)
	met := pairSet{}
	var near []Pair
	var odd []string
	for _, leaf := range t.under(0, hosts) {
		near = append(near, neighbours(leaf)...)
		odd = append(odd, leaf[len(leaf)&^1:]...)
	}
	rounds := [][]Pair{met.add(append(near, neighbours(odd)...))}
	for i, tier := range t.branchingTiers(hosts) {
		rounds = append(rounds, t.across(tier, hosts, 0, met))
		if i == 0 {
			rounds = append(rounds, t.across(tier, hosts, 1, met))
		}
	}
	return rounds
}

// branchingTiers returns the tiers at which some switches have several others under them. There is at least one.
func (t Tree) branchingTiers(hosts []string) (tiers []int) {
	for tier := 1; tier <= t.tiers(hosts); tier++ {
		if len(t.under(tier, hosts)) < len(t.under(tier-1, hosts)) {
			tiers = append(tiers, tier)
		}
	}
	if tiers == nil {
		return []int{1}
	}
	return tiers
}

// UnderLoad returns one more round that loads the uplinks of the switches at a tier, of which the leaves' is 1.
// Each number, from 0, gives other partners.
func (t Tree) UnderLoad(hosts []string, tier, number int) []Pair {
	hosts = t.Order(hosts)
	tiers := t.branchingTiers(hosts)
	above, _ := slices.BinarySearch(tiers, tier)
	return t.across(tiers[min(above, len(tiers)-1)], hosts, 2+number, pairSet{})
}

// across returns a round in which half of the hosts under each switch of a tier send to the other half. Each value of turn gives other
// partners, and an odd one also divides the hosts at another place.
func (t Tree) across(tier int, hosts []string, turn int, met pairSet) (round []Pair) {
	var odd []string
	for _, group := range t.under(tier, hosts) {
		start := 0
		if children := t.under(tier-1, group); turn%2 == 1 && len(children) > 1 {
			start = len(slices.Concat(children[:(len(children)+2)/4]...))
		} else if turn%2 == 1 {
			start = len(group) / 4
		}
		ring := slices.Concat(group[start:], group[:start])
		half := len(ring) / 2
		round = append(round, spread(ring[:half], ring[len(ring)-half:], turn, met)...)
		odd = append(odd, ring[half:len(ring)-half]...)
	}
	return met.add(append(round, neighbours(odd)...))
}

// spread pairs each sender with a receiver, so that neighbouring senders get receivers far apart. The flows of one slow leaf then go
// to many other leaves, and make none of them look slow. It avoids the pairs that have met, if it can.
func spread(senders, receivers []string, turn int, met pairSet) (best []Pair) {
	const attempts = 64
	n := len(senders)
	fewest := n + 1
	for attempt := 0; attempt < attempts && fewest > 0 && n > 0; attempt++ {
		stride := coprimeFrom(int(float64(n)/math.Phi)+attempt/n, n)
		var pairs []Pair
		repeats := 0
		for i, sender := range senders {
			pair := Pair{sender, receivers[(i*stride+turn+attempt)%n]}
			pairs = append(pairs, pair)
			if met.has(pair) {
				repeats++
			}
		}
		if repeats < fewest {
			fewest = repeats
			best = pairs
		}
	}
	return best
}

// coprimeFrom returns the first number from start on that has no factor in common with n.
func coprimeFrom(start, n int) int {
	for stride := start; ; stride++ {
		a, b := stride, n
		for b != 0 {
			a, b = b, a%b
		}
		if a == 1 {
			return stride
		}
	}
}

// pairSet has the pairs of the rounds so far.
type pairSet map[Pair]bool

func (m pairSet) has(p Pair) bool { return m[p] || m[Pair{p.Client, p.Server}] }

// add notes the round's pairs, and returns it.
func (m pairSet) add(round []Pair) []Pair {
	for _, pair := range round {
		m[pair] = true
	}
	return round
}
