// Package pairing decides which nodes meet in which round. No node is in two pairs of a round.
package pairing

import (
	"errors"
	"fmt"
	"slices"

	"ridgeline/internal/partition"
)

// The modes. The last three are those of AMD's Cluster Validation Suite (CVS). A vPOD is its name for a group of nodes whose GPUs
// share a scale-up network.
const (
	Adaptive   = "adaptive"
	All        = "all"
	Sequential = "sequential"
	IntraPod   = "intra_vpod"
	InterPod   = "inter_vpod"
)

// Modes lists them all.
var Modes = []string{Adaptive, All, Sequential, IntraPod, InterPod}

// maxForAll keeps a schedule to two million pairs.
const maxForAll = 2048

// A Pair is two hosts.
type Pair struct {
	Server string `json:"server"`
	Client string `json:"client"`
}

// A Schedule is the rounds, and the hosts that are in none.
type Schedule struct {
	Rounds  [][]Pair `json:"rounds"`
	LeftOut []string `json:"left_out"`
}

// IsCVS reports whether the mode has one round of fixed pairs.
func IsCVS(mode string) bool { return mode != Adaptive && mode != All }

// NeedsPods reports whether the mode needs every host's vPOD label.
func NeedsPods(mode string) bool { return mode == IntraPod || mode == InterPod }

// Make returns the hosts' schedule in that mode. pods has their vPOD labels, if the mode needs them. tree may be nil.
// It fails if there would be no pair.
func Make(mode string, hosts []string, pods map[string]string, tree Tree) (Schedule, error) {
	s := Schedule{LeftOut: []string{}}
	groups := partition.By(hosts, func(host string) string { return pods[host] })
	switch {
	case len(hosts) < 2:
		return s, errors.New("the fabric needs at least two nodes; give --hosts or --cluster, or start it on several under a launcher. " +
			"--engine verbs tests one node's ports against each other")
	case mode == All && len(hosts) > maxForAll:
		return s, fmt.Errorf("--pairing all takes up to %d nodes; use adaptive", maxForAll)
	case mode == Adaptive && (len(hosts) >= leastForHalves || len(hosts) >= leastForTiers && len(tree.under(0, hosts)) > 1):
		s.Rounds = tree.byTier(hosts)
	case mode == Adaptive:
		s.Rounds = adaptive(hosts)
	case mode == All:
		s.Rounds = roundRobin(hosts)
	case mode == Sequential:
		s.Rounds = [][]Pair{neighbours(hosts)}
	case mode == IntraPod:
		s.Rounds = [][]Pair{nil}
		for _, group := range groups {
			s.Rounds[0] = append(s.Rounds[0], neighbours(group)...)
		}
	default:
		s.Rounds = [][]Pair{acrossPods(groups)}
	}
	if len(s.Rounds[0]) == 0 && mode == IntraPod {
		return s, errors.New("intra_vpod makes no pair: no two nodes share a vPOD")
	}
	if len(s.Rounds[0]) == 0 {
		return s, errors.New("inter_vpod makes no pair: every node is in the same vPOD")
	}
	paired := map[string]bool{}
	for _, round := range s.Rounds[:min(3, len(s.Rounds))] {
		for _, pair := range round {
			paired[pair.Server] = true
			paired[pair.Client] = true
		}
	}
	s.LeftOut = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return paired[host] })
	return s, nil
}

// neighbours pairs the first host with the second, the third with the fourth, and so on.
func neighbours(hosts []string) (round []Pair) {
	for i := 1; i < len(hosts); i += 2 {
		round = append(round, Pair{hosts[i-1], hosts[i]})
	}
	return round
}

// adaptive returns three rounds for a small fleet. Each host meets its neighbour, then the host half the list away, and then one about
// a quarter away. With an odd number of hosts, the last, the middle and the first each miss one round.
func adaptive(hosts []string) [][]Pair {
	n := len(hosts)
	if n == 2 {
		return [][]Pair{neighbours(hosts)}
	}
	var halfway, quarterWay []Pair
	for i := range n / 2 {
		halfway = append(halfway, Pair{hosts[i], hosts[i+(n+1)/2]})
	}
	// An odd stride pairs each host at an even index with one at an odd index, so no host is used twice.
	ring := hosts[n%2:]
	stride := max(len(ring)/4-1, 0) | 1
	for i := 1 - n%2; i < len(ring); i += 2 {
		quarterWay = append(quarterWay, Pair{ring[i], ring[(i+stride)%len(ring)]})
	}
	return [][]Pair{neighbours(hosts), halfway, quarterWay}
}

// roundRobin pairs every host with every other, by the circle method. An odd number of them stand in a circle. In each round
// one has no opposite, and meets the remaining host if there is one.
func roundRobin(hosts []string) (rounds [][]Pair) {
	circle := (len(hosts) - 1) | 1
	for turn := range circle {
		var round []Pair
		if circle < len(hosts) {
			round = append(round, Pair{hosts[turn], hosts[circle]})
		}
		for step := 1; step <= circle/2; step++ {
			a := (turn + step) % circle
			b := (turn - step + circle) % circle
			round = append(round, Pair{hosts[min(a, b)], hosts[max(a, b)]})
		}
		rounds = append(rounds, round)
	}
	return rounds
}

// acrossPods pairs hosts of different groups. It always takes them from the two groups with most hosts left, so that the fewest stay
// unpaired.
func acrossPods(groups [][]string) (round []Pair) {
	fullest := func(but int) int {
		best := -1
		for i, group := range groups {
			if i != but && len(group) > 0 && (best < 0 || len(group) > len(groups[best])) {
				best = i
			}
		}
		return best
	}
	for {
		a := fullest(-1)
		b := fullest(a)
		if b < 0 {
			return round
		}
		a, b = min(a, b), max(a, b)
		round = append(round, Pair{groups[a][0], groups[b][0]})
		groups[a] = groups[a][1:]
		groups[b] = groups[b][1:]
	}
}
