package switches

import (
	"math"
	"slices"

	"ridgeline/internal/partition"
)

// This file looks for slow uplinks where no topology says which leaf switch each port is on. It takes ports that are slow together to
// share a leaf. A rail is the same port of every node, and a run is the ports of neighbouring hosts on one rail. A flow is one
// measurement between two ports, taken while the whole fleet was sending. A step is a set of flows that ran at once. A flow's share is
// its rate over that of the flows beside it. A candidate's weight grows with how slow its flows are, and with their number.

// The number of hosts that an inferred leaf may have.
const (
	leastLeafHosts = 4
	mostLeafHosts  = 64
)

// A group is far slower than its peers under the first of these shares, and carries almost nothing under the second.
const (
	farSlower = 0.8
	dead      = 0.1
)

// An inference looks for leaves among the ports that no topology places: ports of one rail that are slow together.
type inference struct {
	*search
	// rails has those ports, in the order of the hosts.
	rails [][]int32
	// flowsOf has each port's flows within its rail.
	flowsOf [][]int32
}

func (s *search) searchUnknown() {
	var unknown []int32
	for i, port := range s.Ports {
		if port.Leaf == nil {
			unknown = append(unknown, int32(i))
		}
	}
	slices.SortStableFunc(unknown, func(a, b int32) int { return s.Ports[a].Position - s.Ports[b].Position })
	in := &inference{search: s, rails: partition.By(unknown, func(port int32) string { return s.Ports[port].Rail })}
	if unknown != nil && s.Hosts >= 2*leastLeafHosts {
		in.searchWithinRails()
	}
	// With only two rails, a slow route between them cannot be put down to either.
	if len(in.rails) > 2 {
		in.searchWholeRails()
	}
}

// compareInSteps sets the share of each chosen flow, as its rate over the typical rate of its step. It returns the groups' loads.
func (in *inference) compareInSteps(g grouping, chosen func(Flow) bool) []stepLoads {
	isJudged := func(f Flow) bool { return in.Ports[f.From].Leaf == nil && in.Ports[f.To].Leaf == nil && chosen(f) }
	loads := in.loads(g, isJudged)
	rates := make([]float64, len(loads))
	for i, step := range loads {
		rates[i] = typicalRate(slices.Concat(step[outward], step[inward]), 0)
	}
	in.setShares(g, func(f Flow) float64 {
		if !isJudged(f) {
			return 0
		}
		return rates[f.Step]
	})
	return loads
}

func (in *inference) searchWithinRails() {
	blocks := in.byLeaf()
	loads := in.compareInSteps(blocks, func(f Flow) bool { return !in.crossesRails(f) })
	in.flowsOf = make([][]int32, len(in.Ports))
	for i, f := range in.Flows {
		if !math.IsNaN(in.shares[i]) {
			in.flowsOf[f.From] = append(in.flowsOf[f.From], int32(i))
			in.flowsOf[f.To] = append(in.flowsOf[f.To], int32(i))
		}
	}
	var candidates []candidate
	for _, block := range blocks.groups {
		candidates = append(candidates, in.candidate(block.Ports))
	}
	in.addLoads(candidates, loads, func(g Group) bool { return g.Name == "" })

	for _, rail := range in.rails {
		in.findSuspects(func(excluded []int32) candidate { return in.worstRun(rail, excluded) }, in.addRun)
		in.findSuspects(func(excluded []int32) candidate { return in.scatteredPorts(rail, excluded) }, in.addRun)
	}
}

// candidate returns the ports with the flows that have one end among them.
func (in *inference) candidate(ports []int32) candidate {
	c := candidate{Group: Group{Tier: 1, Ports: ports}}
	for _, port := range ports {
		for _, flow := range in.flowsOf[port] {
			if !slices.Contains(ports, in.otherEnd(flow, port)) {
				c.flows = append(c.flows, flow)
			}
		}
	}
	return c
}

func (in *inference) otherEnd(flow, port int32) int32 {
	if f := in.Flows[flow]; f.From != port {
		return f.From
	}
	return in.Flows[flow].To
}

// worstRun returns the run whose flows to other ports have the greatest weight, among those that have no excluded port.
func (in *inference) worstRun(rail, excluded []int32) candidate {
	var worst []int32
	most := 0.0
	for first := range rail {
		var own shortfall
		start := in.Ports[rail[first]].Position
		for last := first; last < min(len(rail), first+mostLeafHosts, first+in.Hosts/2); last++ {
			port := rail[last]
			if slices.Contains(excluded, port) {
				break
			}
			for _, flow := range in.flowsOf[port] {
				if !in.isUnexplained(flow) {
					continue
				}
				// A flow from a port that is already in the run now lies within it.
				if other := in.Ports[in.otherEnd(flow, port)].Position; other >= start && other < in.Ports[port].Position {
					own.sum -= 1 - in.shares[flow]
					own.flows--
				} else {
					own.add(in.shares[flow])
				}
			}
			// Stop extending a run that is not slow so far. A run that starts later would have more weight.
			if own.flows > 0 && own.share() > 1-in.Tolerance/4 {
				break
			}
			if last-first+1 >= leastLeafHosts && own.weight() > most {
				most = own.weight()
				worst = rail[first : last+1]
			}
		}
	}
	return in.candidate(worst)
}

// scatteredPorts returns the ports of a rail that are each slow with most partners. That finds a leaf whose hosts are not neighbours
// in the list.
func (in *inference) scatteredPorts(rail, excluded []int32) candidate {
	ports := partition.Filter(rail, func(port int32) bool {
		flows := partition.Filter(in.flowsOf[port], in.isUnexplained)
		slow := partition.Filter(flows, func(flow int32) bool { return in.shares[flow] < 1-in.Tolerance })
		return 2*len(slow) > len(flows) && in.shortfallOf(flows).weight() > likelySigmas*in.scatter
	})
	if len(ports) < leastLeafHosts || excluded != nil {
		return candidate{}
	}
	return in.candidate(ports)
}

// addRun adds a suspect run if it is also slower than the other rails of the same hosts. A leaf with more hosts, or a longer route,
// slows all the rails alike, and is no fault.
func (in *inference) addRun(c candidate, suspect Suspect) {
	hosts := map[int]bool{}
	for _, port := range c.Ports {
		hosts[in.Ports[port].Position] = true
	}
	everyRail := slices.Clone(c.Ports)
	var others []float64
	for _, rail := range in.rails {
		sibling := in.candidate(partition.Filter(rail, func(port int32) bool { return hosts[in.Ports[port].Position] }))
		// Explained flows count too. Otherwise, once one rail was a suspect, the others would have nothing slow to be compared with.
		var own shortfall
		for _, flow := range sibling.flows {
			own.add(in.shares[flow])
		}
		if own.flows > 0 && sibling.Ports[0] != c.Ports[0] {
			others = append(others, own.share())
			everyRail = append(everyRail, sibling.Ports...)
		}
	}
	if reference := min(upperMedian(others), 1); reference > dead {
		// The other rails are as noisy as this one.
		scatter := in.scatter * math.Sqrt(1+1/float64(len(others))) / reference
		if relative, isSuspect := in.judge(c, reference, scatter); isSuspect {
			in.addSuspect(c, relative)
			return
		}
	}
	// The hosts are slow on every rail. That suggests a fault only if they are few, and far slower than the rest.
	if max(suspect.Share, suspect.retestShare) < farSlower*in.slowShareBeyond(hosts) && 3*len(hosts) <= in.Hosts {
		suspect.Ports = everyRail
		suspect.OnEveryRail = true
		suspect.Confirmed = suspect.Confirmed && suspect.Share < dead
		in.addSuspect(c, suspect)
		in.explain(everyRail)
	}
}

// slowShareBeyond returns the lower quartile of the shares of the flows between other hosts. The median could be of flows that never
// leave a leaf.
func (in *inference) slowShareBeyond(hosts map[int]bool) float64 {
	var shares []float64
	for i, f := range in.Flows {
		if !math.IsNaN(in.shares[i]) && !hosts[in.Ports[f.From].Position] && !hosts[in.Ports[f.To].Position] {
			shares = append(shares, in.shares[i])
		}
	}
	if shares == nil {
		return 0
	}
	slices.Sort(shares)
	return shares[len(shares)/4]
}

// searchWholeRails judges each rail by its flows to other rails. If a rail fits on one leaf, only those flows use its uplinks.
func (in *inference) searchWholeRails() {
	rails := in.groupBy(1, func(p Port) (groupKey, bool) { return groupKey{rail: p.Rail}, p.Leaf == nil })
	candidates := in.candidatesOf(rails, in.compareInSteps(rails, in.crossesRails))
	in.findSuspects(func(excluded []int32) candidate { return in.worstOf(candidates, excluded) }, in.addSuspect)
}
