package switches

import (
	"math"
	"slices"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file finds the switches whose uplinks are slow. A flow is one measurement between two ports, taken while the whole fleet was
// sending. A step is a set of flows that ran at once. A flow's share is its rate over the rate of the flows that ran beside it, which
// are its peers. A group is the ports under one switch. The scatter is the standard deviation of one flow's share.
//
// The search takes the group whose flows to other ports are furthest under their peers. It marks those flows as explained, and
// repeats.

// How many standard errors under its peers a group must be: to be suspect, to be Likely, to be confirmed if it was inferred, and in
// its retests alone.
const (
	suspectSigmas = 3
	likelySigmas  = 4.5
	// inferredSigmas is higher because an inferred group was picked from many for being slow.
	inferredSigmas = 5.5
	retestSigmas   = 2.5
)

const (
	// leastFlows is the fewest flows by which a group can be judged.
	leastFlows = 4
	// maxSuspects bounds one search.
	maxSuspects = 64
	// leastScatter is the noise that is assumed of even the steadiest flows.
	leastScatter = 0.02
)

// A Suspect is a group whose traffic to other ports is slow under load, and whose ports are healthy.
type Suspect struct {
	Group
	// Share is the mean share of its flows.
	Share float64
	// Rate is the mean of its flows' rates.
	Rate float64
	// Flows are the evidence.
	Flows []*record.Record
	// Alternative is another group whose uplinks would explain the same flows as well, or nil.
	Alternative *Group
	// OnEveryRail marks neighbouring hosts that are slow on all their ports. Without a topology, they may just be on a leaf with more
	// hosts than the others.
	OnEveryRail bool
	// AcrossRails says that its flows go from one rail to another.
	AcrossRails bool
	// Likely says that chance does not explain it, and Confirmed that a retest agrees, where one could be run.
	Likely, Confirmed bool
	// Refuted says that retests have found it as fast as its peers.
	Refuted bool

	// retestShare is the Share of the retests alone, or of all the flows where there is no retest.
	retestShare float64
}

// A GroupLoad is what a leaf, or a block of neighbours, carried to and from other ports under load.
type GroupLoad struct {
	Group
	// Share is as a Suspect's, or 0 where no flow shows it.
	Share float64
	// Peak is the most that it sent in one step.
	Peak float64
	// LeastLossSeen is the smallest shortfall in Share that would make it a suspect, given its flows' number and noise.
	LeastLossSeen float64
}

// A search compares each flow with those that ran beside it, and takes out the groups that explain the slow ones.
type search struct {
	*Traffic
	// shares has each flow's rate over its peers', or NaN where it has none or shows nothing of the switches.
	shares []float64
	// explained marks the flows that a suspect accounts for.
	explained  []bool
	scatter    float64
	suspects   []Suspect
	groupLoads []GroupLoad
}

// A candidate is a group, and the flows that leave or enter it.
type candidate struct {
	Group
	flows []int32
}

// A shortfall sums how far some flows are under their peers.
type shortfall struct {
	sum   float64
	flows int
}

func (s *shortfall) add(share float64) {
	s.sum += 1 - share
	s.flows++
}

func (s shortfall) share() float64 { return 1 - s.sum/float64(max(s.flows, 1)) }

// weight is the mean shortfall times the root of the number of flows, so that weight over scatter is in standard errors. It is
// greatest for the group that has all the slow flows and no others.
func (s shortfall) weight() float64 { return s.sum / math.Sqrt(float64(max(s.flows, 1))) }

// Uplinks returns the groups whose uplinks may be slow, and the load of every leaf.
func (t *Traffic) Uplinks() ([]Suspect, []GroupLoad) {
	s := &search{Traffic: t, shares: make([]float64, len(t.Flows)), explained: make([]bool, len(t.Flows))}
	for tier := 1; tier < maxTier; tier++ {
		if switches := t.bySwitch(tier); len(switches.groups) > 1 {
			s.searchSwitches(switches, tier)
		}
	}
	s.searchUnknown()
	return s.suspects, s.groupLoads
}

// searchSwitches judges the switches of one tier, by the flows that go up exactly one tier further.
func (s *search) searchSwitches(g grouping, tier int) {
	crosses := func(f Flow) bool { return g.of[f.From] != g.of[f.To] && g.of[f.From] >= 0 && g.of[f.To] >= 0 }
	loads := s.loads(g, crosses)
	type loadKey struct {
		step  int32
		flows int
	}
	rates := map[loadKey]float64{}
	// A flow's expected rate is that of whichever of its two groups carries more flows.
	s.setShares(g, func(f Flow) float64 {
		if turnsAt := s.tier(f); !crosses(f) || turnsAt != tier+1 && (turnsAt != 0 || tier != 1) {
			return 0
		}
		expected := math.Inf(1)
		step := loads[f.Step]
		for direction, port := range [2]int32{f.From, f.To} {
			key := loadKey{f.Step, step[direction][g.of[port]].flows}
			if _, known := rates[key]; !known {
				rates[key] = typicalRate(slices.Concat(step[outward], step[inward]), key.flows)
			}
			expected = min(expected, rates[key])
		}
		return expected
	})
	candidates := s.candidatesOf(g, loads)
	if tier == 1 {
		s.addLoads(candidates, loads, func(Group) bool { return true })
	}
	s.findSuspects(func(excluded []int32) candidate { return s.worstOf(candidates, excluded) }, s.addSuspect)
}

// setShares sets the shares and the scatter. expected returns a flow's expected rate, or 0 for a flow that is not to be judged.
func (s *search) setShares(g grouping, expected func(Flow) float64) {
	byGroup := make([]shortfall, len(g.groups))
	oftenFails := s.groupsThatOftenFail(g)
	for i, f := range s.Flows {
		s.shares[i] = math.NaN()
		// An occasional error is due to a port or a path, and not to the uplinks.
		isStrayError := f.Rate == 0 && !oftenFails[g.of[f.From]] && !oftenFails[g.of[f.To]]
		if !s.hasHealthyEnds(f) || isStrayError {
			continue
		}
		if rate := expected(f); rate > 0 {
			// A flow that is far faster than its peers took a shorter route, and must not outweigh the slow ones.
			const most = 1.5
			s.shares[i] = min(f.Rate/rate, most)
			byGroup[g.of[f.From]].add(s.shares[i])
			byGroup[g.of[f.To]].add(s.shares[i])
		}
	}
	// ECMP collisions only lower rates, so the mean share of a healthy group is under 1. Scale the shares so that the median group's
	// is 1.
	var groupShares []float64
	for _, own := range byGroup {
		if own.flows > 0 {
			groupShares = append(groupShares, own.share())
		}
	}
	centre := min(max(upperMedian(groupShares), dead), 1)
	// A flow within a group meets no collision, and would make the noise of the flows between groups seem less than it is.
	var betweenGroups, withinGroups variance
	for i, f := range s.Flows {
		if math.IsNaN(s.shares[i]) {
			continue
		}
		s.shares[i] /= centre
		if g.of[f.From] != g.of[f.To] {
			betweenGroups.add(s.shares[i] - 1)
		} else {
			withinGroups.add(s.shares[i] - 1)
		}
	}
	s.scatter = max(betweenGroups.deviation(), withinGroups.deviation(), leastScatter)
}

// A variance accumulates squared errors.
type variance struct {
	squares float64
	count   int
}

func (v *variance) add(difference float64) {
	v.squares += difference * difference
	v.count++
}

// deviation returns the root mean square of the errors, or 0 if there are none.
func (v variance) deviation() float64 { return math.Sqrt(v.squares / float64(max(v.count, 1))) }

// groupsThatOftenFail marks the groups of which at least a quarter of the flows to other groups ended in an error.
func (s *search) groupsThatOftenFail(g grouping) map[int32]bool {
	flows, failed := make([]int, len(g.groups)), make([]int, len(g.groups))
	for _, f := range s.Flows {
		from, to := g.of[f.From], g.of[f.To]
		if from == to || min(from, to) < 0 || !s.hasHealthyEnds(f) {
			continue
		}
		for _, group := range [2]int32{from, to} {
			flows[group]++
			if f.Rate == 0 {
				failed[group]++
			}
		}
	}
	often := map[int32]bool{}
	for group, count := range failed {
		often[int32(group)] = 4*count >= flows[group]
	}
	return often
}

// isUnexplained reports whether a flow has a share, and no suspect explains it yet.
func (s *search) isUnexplained(flow int32) bool {
	return !s.explained[flow] && !math.IsNaN(s.shares[flow])
}

// candidatesOf gives each group the flows of the steps in which it had nearly its most flows. A lighter load would not show the loss
// of some uplinks.
func (s *search) candidatesOf(g grouping, loads []stepLoads) []candidate {
	const nearlyFull = 0.8
	candidates := make([]candidate, len(g.groups))
	fullest := make([]int, len(g.groups))
	eachEnd := func(visit func(flow, group int32, flows int)) {
		for i, f := range s.Flows {
			for direction, port := range [2]int32{f.From, f.To} {
				if group := g.of[port]; group >= 0 && !math.IsNaN(s.shares[i]) {
					visit(int32(i), group, loads[f.Step][direction][group].flows)
				}
			}
		}
	}
	eachEnd(func(_, group int32, flows int) { fullest[group] = max(fullest[group], flows) })
	eachEnd(func(flow, group int32, flows int) {
		if float64(flows) >= nearlyFull*float64(fullest[group]) {
			candidates[group].flows = append(candidates[group].flows, flow)
		}
	})
	for i := range candidates {
		candidates[i].Group = g.groups[i]
	}
	return candidates
}

// addLoads adds a GroupLoad for each chosen candidate. The candidates must be in the same order as the groups of loads.
func (s *search) addLoads(candidates []candidate, loads []stepLoads, chosen func(Group) bool) {
	for i, c := range candidates {
		if !chosen(c.Group) {
			continue
		}
		own := GroupLoad{Group: c.Group}
		if all := s.shortfallOf(c.flows); all.flows > 0 {
			own.Share = max(all.share(), math.SmallestNonzeroFloat64)
			own.LeastLossSeen = suspectSigmas * s.scatter / math.Sqrt(float64(all.flows))
		}
		for _, step := range loads {
			if step[outward] != nil {
				own.Peak = max(own.Peak, step[outward][i].total)
			}
		}
		s.groupLoads = append(s.groupLoads, own)
	}
}

func (s *search) shortfallOf(flows []int32) (own shortfall) {
	for _, flow := range flows {
		if s.isUnexplained(flow) {
			own.add(s.shares[flow])
		}
	}
	return own
}

// worstOf returns the candidate with the greatest weight. It skips the candidate whose ports are excluded.
func (s *search) worstOf(candidates []candidate, excluded []int32) (worst candidate) {
	most := 0.0
	for _, c := range candidates {
		isExcluded := len(excluded) > 0 && c.Ports[0] == excluded[0]
		if weight := s.shortfallOf(c.flows).weight(); weight > most && !isExcluded {
			most = weight
			worst = c
		}
	}
	return worst
}

// findSuspects passes the worst candidate to found, and repeats until no candidate is suspect. A slow group slows its partners too, so its
// flows are then marked as explained. worst returns the worst candidate that has none of the excluded ports.
func (s *search) findSuspects(worst func(excluded []int32) candidate, found func(candidate, Suspect)) {
	for range maxSuspects {
		c := worst(nil)
		suspect, isSuspect := s.judge(c, 1, s.scatter)
		if !isSuspect {
			return
		}
		alternative := worst(c.Ports)
		isTie := false
		if other, isSuspect := s.judge(alternative, 1, s.scatter); isSuspect {
			var alternativeIsSlower bool
			if alternativeIsSlower, isTie = s.compareApart(alternative, c); alternativeIsSlower {
				c, alternative = alternative, c
				suspect = other
			}
		}
		count := len(s.suspects)
		if s.mostPortsAreSlow(c) {
			found(c, suspect)
		}
		s.explain(c.Ports)
		if isTie && len(s.suspects) > count {
			s.suspects[count].Alternative = &alternative.Group
			s.explain(alternative.Ports)
		}
	}
}

// compareApart compares two candidates by their flows to other ports, since either could be slowing the flows between them. They tie
// if they are about as slow, have many flows in common, and their other flows do not tell them apart.
func (s *search) compareApart(a, b candidate) (aIsSlower, isTie bool) {
	const asGood, tieSigmas = 0.85, 1.5
	apart := func(own, other candidate) shortfall {
		return s.shortfallOf(partition.Filter(own.flows, func(flow int32) bool {
			return !slices.Contains(other.Ports, s.Flows[flow].From) && !slices.Contains(other.Ports, s.Flows[flow].To)
		}))
	}
	allOfA, allOfB := s.shortfallOf(a.flows), s.shortfallOf(b.flows)
	ofA, ofB := apart(a, b), apart(b, a)
	areAlike := min(allOfA.weight(), allOfB.weight()) > asGood*max(allOfA.weight(), allOfB.weight())
	arePartners := 4*ofA.flows < 3*allOfA.flows && 4*ofB.flows < 3*allOfB.flows
	if min(ofA.flows, ofB.flows) < leastFlows {
		return false, areAlike && arePartners
	}
	noise := s.scatter * math.Sqrt(1/float64(ofA.flows)+1/float64(ofB.flows))
	return ofA.share() < ofB.share(), areAlike && arePartners && math.Abs(ofA.share()-ofB.share()) < tieSigmas*noise
}

func (s *search) addSuspect(_ candidate, suspect Suspect) { s.suspects = append(s.suspects, suspect) }

// judge compares a candidate's unexplained flows with reference, which is the share that is expected of them. It reports false if they
// are not suspect.
func (s *search) judge(c candidate, reference, scatter float64) (Suspect, bool) {
	var all, retested shortfall
	suspect := Suspect{Group: c.Group}
	acrossRails := 0
	unexplained := partition.Filter(c.flows, s.isUnexplained)
	for _, flow := range s.withoutBadPath(unexplained) {
		f := s.Flows[flow]
		all.add(s.shares[flow] / reference)
		suspect.Rate += f.Rate
		if f.Retest {
			retested.add(s.shares[flow] / reference)
		}
		if s.crossesRails(f) {
			acrossRails++
		}
		suspect.Flows = append(suspect.Flows, f.Record)
	}
	isUnder := func(own shortfall, tolerance, sigmas float64) bool {
		return own.flows >= leastFlows && own.share() < 1-tolerance && own.weight() > sigmas*scatter
	}
	suspect.Rate /= float64(max(all.flows, 1))
	suspect.Share = max(all.share(), 0)
	suspect.retestShare = suspect.Share
	if retested.flows > 0 {
		suspect.retestShare = retested.share()
	}
	suspect.Refuted = suspect.retestShare > 1-s.Tolerance/4
	suspect.AcrossRails = 2*acrossRails > all.flows
	survivedRetest := isUnder(retested, s.Tolerance/2, retestSigmas)
	suspect.Likely = isUnder(all, s.Tolerance, likelySigmas) && (survivedRetest || retested.flows == 0)
	isBeyondChance := c.Name != "" || isUnder(all, s.Tolerance, inferredSigmas)
	suspect.Confirmed = suspect.Likely && isBeyondChance && (survivedRetest || !s.Retestable)
	const nearlyTolerance = 0.7
	var withBadPath shortfall
	for _, flow := range unexplained {
		withBadPath.add(s.shares[flow] / reference)
	}
	return suspect, isUnder(withBadPath, nearlyTolerance*s.Tolerance, suspectSigmas)
}

// withoutBadPath leaves out the flows of the slowest pair of ports, if they are far slower than the other flows. The route between
// those two may be bad by itself, and it must not be the evidence that fails a switch.
func (s *search) withoutBadPath(flows []int32) []int32 {
	pairOf := func(flow int32) [2]int32 {
		f := s.Flows[flow]
		return [2]int32{min(f.From, f.To), max(f.From, f.To)}
	}
	all := s.shortfallOf(flows)
	kept := flows
	widestGap := suspectSigmas * s.scatter
	for _, ofPair := range partition.By(flows, pairOf) {
		own := s.shortfallOf(ofPair)
		rest := shortfall{sum: all.sum - own.sum, flows: all.flows - own.flows}
		gap := (rest.share() - own.share()) * math.Sqrt(float64(own.flows))
		if gap > widestGap && rest.flows >= leastFlows {
			widestGap = gap
			kept = partition.Filter(flows, func(flow int32) bool { return pairOf(flow) != pairOf(ofPair[0]) })
		}
	}
	return kept
}

// mostPortsAreSlow reports whether most of the candidate's ports are slow. Slow uplinks affect them all, unlike one or two bad ports or a bad
// path.
func (s *search) mostPortsAreSlow(c candidate) bool {
	const leastPorts = 2
	byPort := map[int32]*shortfall{}
	for _, port := range c.Ports {
		byPort[port] = new(shortfall)
	}
	for _, flow := range partition.Filter(c.flows, s.isUnexplained) {
		for _, port := range [2]int32{s.Flows[flow].From, s.Flows[flow].To} {
			if own := byPort[port]; own != nil {
				own.add(s.shares[flow])
			}
		}
	}
	measured, slow := 0, 0
	for _, own := range byPort {
		if own.flows > 0 {
			measured++
		}
		if own.share() < 1-s.Tolerance/2 {
			slow++
		}
	}
	return slow >= leastPorts && 2*slow > measured
}

// explain marks as explained the flows that have exactly one end among the ports.
func (s *search) explain(ports []int32) {
	inside := make([]bool, len(s.Ports))
	for _, port := range ports {
		inside[port] = true
	}
	for i, f := range s.Flows {
		s.explained[i] = s.explained[i] || inside[f.From] != inside[f.To]
	}
}

// Places returns the group's ports, in the order of the hosts.
func (t *Traffic) Places(g Group) []record.Place {
	ports := slices.Clone(g.Ports)
	slices.SortStableFunc(ports, func(a, b int32) int { return t.Ports[a].Position - t.Ports[b].Position })
	return partition.Keys(ports, func(port int32) record.Place { return t.Ports[port].Place })
}
