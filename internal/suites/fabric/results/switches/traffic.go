package switches

import (
	"slices"

	"ridgeline/internal/measure"
	"ridgeline/internal/record"
)

// This file holds the measurements of a loaded fabric, and adds them up by switch. A flow is one measurement between two ports, taken
// while the whole fleet was sending. A step is a set of flows that ran at once. A leaf is a switch that nodes are cabled to, and a
// rail is the same port of every node. Screening is the first pass over the fleet, as opposed to retests.

// A Port is one end of flows.
type Port struct {
	record.Place
	Location
	// Rail is the same for the ports that screening pairs with each other.
	Rail string
	// Position is its host's place in the list of hosts.
	Position int
	// Sends and Receives say that it has reached a healthy rate in that direction, with some partner at some time.
	Sends, Receives bool
}

// A Flow is one measurement that ran under the fleet's full load.
type Flow struct {
	// From and To index Traffic.Ports.
	From, To int32
	// Step numbers the sets of flows that ran at once, from 0.
	Step int32
	// Rate is 0 for a measurement that failed.
	Rate float64
	// Retest marks a flow of a round that was added after screening.
	Retest bool
	Record *record.Record
}

// Traffic is the flows of one test and size.
type Traffic struct {
	Ports []Port
	Flows []Flow
	// Hosts counts the hosts in the list.
	Hosts int
	// Tolerance is the share by which a leaf may fall under its peers.
	Tolerance float64
	// Retestable says that the run could add rounds. A group is then confirmed slow only if such a round agrees.
	Retestable bool
}

// BlockHosts is how many neighbours in the list of hosts are taken to share a leaf, where no topology says.
const BlockHosts = 8

// hasHealthyEnds reports whether both of the flow's ports are known to be healthy, so that a low rate is due to the switches.
func (t *Traffic) hasHealthyEnds(f Flow) bool { return t.Ports[f.From].Sends && t.Ports[f.To].Receives }

func (t *Traffic) crossesRails(f Flow) bool { return t.Ports[f.From].Rail != t.Ports[f.To].Rail }

func (t *Traffic) tier(f Flow) int {
	return tierBetween(t.Ports[f.From].Location, t.Ports[f.To].Location, !t.crossesRails(f))
}

// A Group is ports whose traffic to other ports shares the same uplinks.
type Group struct {
	// Name is the switch's, or "" for neighbours in the list of hosts.
	Name string
	// Tier is 1 for a leaf, and 2 for the spines of a pod.
	Tier int
	// Ports index Traffic.Ports.
	Ports []int32
}

// A grouping divides some of the ports into groups.
type grouping struct {
	groups []Group
	// of has the index of each port's group, or -1.
	of []int32
}

// A groupKey identifies a group: by its switch's name, or else by its block of hosts. rail is "" if the topology lists the switch's
// ports.
type groupKey struct {
	name, rail string
	block      int
}

func (t *Traffic) groupBy(tier int, keyOf func(Port) (key groupKey, member bool)) grouping {
	g := grouping{of: slices.Repeat([]int32{-1}, len(t.Ports))}
	index := map[groupKey]int32{}
	for i, port := range t.Ports {
		key, member := keyOf(port)
		if !member {
			continue
		}
		id, seen := index[key]
		if !seen {
			id = int32(len(g.groups))
			index[key] = id
			g.groups = append(g.groups, Group{Name: key.name, Tier: tier})
		}
		g.of[i] = id
		g.groups[id].Ports = append(g.groups[id].Ports, int32(i))
	}
	return g
}

// bySwitch groups the ports by the switches that they are under at a tier.
func (t *Traffic) bySwitch(tier int) grouping {
	return t.groupBy(tier, func(p Port) (groupKey, bool) {
		key := groupKey{name: p.nameAt(tier)}
		if p.WholeHost {
			key.rail = p.Rail
		}
		return key, key.name != ""
	})
}

// byLeaf groups every port: by its leaf, or else with its neighbours on its rail.
func (t *Traffic) byLeaf() grouping {
	return t.groupBy(1, func(p Port) (groupKey, bool) {
		switch {
		case p.Leaf == nil:
			return groupKey{rail: p.Rail, block: p.Position / BlockHosts}, true
		case p.WholeHost:
			return groupKey{name: p.Leaf.Name, rail: p.Rail}, true
		}
		return groupKey{name: p.Leaf.Name}, true
	})
}

// A load is the flows that left one group in one step, or that entered it.
type load struct {
	total float64
	flows int
}

func (l *load) add(rate float64) {
	l.total += rate
	l.flows++
}

// The directions of a load.
const (
	outward = iota
	inward
)

// stepLoads has one step's loads, by direction and group.
type stepLoads [2][]load

// loads adds up the chosen flows by step, direction and group. It leaves out the flows of ports that are not known to be healthy.
func (t *Traffic) loads(g grouping, chosen func(Flow) bool) []stepLoads {
	var steps []stepLoads
	for _, f := range t.Flows {
		for int(f.Step) >= len(steps) {
			steps = append(steps, stepLoads{})
		}
		if !t.hasHealthyEnds(f) || !chosen(f) {
			continue
		}
		step := &steps[f.Step]
		if step[outward] == nil {
			*step = stepLoads{make([]load, len(g.groups)), make([]load, len(g.groups))}
		}
		for direction, port := range [2]int32{f.From, f.To} {
			if group := g.of[port]; group >= 0 {
				step[direction][group].add(f.Rate)
			}
		}
	}
	return steps
}

// typicalRate returns the rate that a flow should get in a group with that many flows: the median, over these loads, of the rate for
// each flow. A load with fewer flows has its total divided among that many. That makes the result a lower bound, since such a load may
// not have filled its uplinks. It is 0 if there is no load.
func typicalRate(loads []load, flows int) float64 {
	const enoughPeers = 3
	var all, asFull []float64
	for _, l := range loads {
		if l.flows == 0 {
			continue
		}
		rate := l.total / float64(max(l.flows, flows))
		all = append(all, rate)
		if l.flows >= flows {
			asFull = append(asFull, rate)
		}
	}
	if len(asFull) < enoughPeers {
		asFull = nil
	}
	return max(upperMedian(all), upperMedian(asFull))
}

// upperMedian sorts the values. Of two in the middle it takes the greater, and of none it returns 0.
func upperMedian(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// A TierRate is what one tier gave each flow in the step that loaded it most.
type TierRate struct {
	// Tier is 0 where the topology is not known.
	Tier int
	Rate float64
}

// TierRates returns a rate for each tier that screening reached beyond the leaves, from the lowest.
func (t *Traffic) TierRates() (rates []TierRate) {
	leaves := t.byLeaf()
	flowsAt := map[int]int{}
	for _, f := range t.Flows {
		flowsAt[t.tier(f)]++
	}
	for tier := range maxTier + 1 {
		if tier == 1 || flowsAt[tier] == 0 {
			continue
		}
		var typical []float64
		for _, step := range t.loads(leaves, func(f Flow) bool { return !f.Retest && f.Rate > 0 && t.tier(f) == tier }) {
			if rate := typicalRate(step[outward], 0); rate > 0 {
				typical = append(typical, rate)
			}
		}
		if typical != nil {
			// Each round has a step for each direction, so the two slowest steps are about the slowest round.
			slices.Sort(typical)
			rates = append(rates, TierRate{Tier: tier, Rate: measure.Median(typical[:min(2, len(typical))])})
		}
	}
	return rates
}

// maxTier is the highest that a topology can give.
const maxTier = 6

// Bisection returns the bisection bandwidth: the least total rate of any step of screening in which nearly every port was at work,
// each with its own rail. It is 0 if there is no such step, or only one round.
func (t *Traffic) Bisection() float64 {
	steps := map[int32]*load{}
	rounds := map[int]bool{}
	for _, f := range t.Flows {
		if f.Retest || f.Record.Round == 0 || t.crossesRails(f) {
			continue
		}
		if steps[f.Step] == nil {
			steps[f.Step] = new(load)
		}
		steps[f.Step].add(f.Rate)
		rounds[f.Record.Round] = true
	}
	const mostPorts = 0.8
	var totals []float64
	for _, step := range steps {
		if float64(2*step.flows) >= mostPorts*float64(len(t.Ports)) {
			totals = append(totals, step.total)
		}
	}
	if len(rounds) < 2 || totals == nil {
		return 0
	}
	return slices.Min(totals)
}
