package linkpeers

import (
	"cmp"
	"math"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/switches"
)

// This file decides whether links are slow because they share switches, from the run's largest bandwidth test. Screening is the first
// pass, in which many pairs run at once, and a retest measures some links again. A probe is a retest of a slow link with nothing else
// running. A score is a link's result in a form where higher is better. A mode is a cluster of scores that are alike. A link's ceiling
// is the most that its hardware could carry.

// DetailLoad is the key of a retest's detail that says what ran beside it. A retest without it had the fabric to itself.
const DetailLoad = "load"

// The values of DetailLoad.
const (
	// LoadShared is a retest of a part, beside those of other pairs.
	LoadShared = "shared"
	// LoadProbe is a screening that was repeated alone, to see whether the fleet's load had slowed it.
	LoadProbe = "probe"
	// LoadReduced is a screening that was repeated beside a few others.
	LoadReduced = "reduced"
	// LoadFull is a measurement of a round that loaded every uplink again, with new partners.
	LoadFull = "full"
)

const (
	// CeilingShare is what the fleet's median must reach of its ceiling, with messages that fill a link.
	CeilingShare = 0.9
	// Under CeilingBytes, the rate of messages is the limit and not the link, so no ceiling applies. Messages of SaturatingBytes fill
	// any link.
	CeilingBytes    = 64 << 10
	SaturatingBytes = 1 << 20
)

const (
	// manySlow is the share of screenings that must be slow for congestion to be considered.
	manySlow = 0.05
	// leastSlow is the number of them that must be slow, and leastHosts the fewest hosts that can have congestion.
	leastSlow  = 6
	leastHosts = 4
	// leastProbes is the fewest that can show congestion.
	leastProbes = 4
	// leastHostsUnproven replaces leastHosts where there are no probes, or no ceiling. Without a ceiling the CPU may set the rate,
	// which then varies.
	leastHostsUnproven = 8
)

// A Load is what the run's main bandwidth test shows of links that slow each other.
type Load struct {
	Group *LinkGroup
	// UnloadedRate is what a healthy link carries when it shares nothing.
	UnloadedRate float64
	// UnderCeiling says that no round of screening came near the ceiling.
	UnderCeiling bool
	// ToProbe has the screenings of which some should be repeated alone. It is nil once that is done, or if there is no need.
	ToProbe []*record.Record
	// Congested says that many links were slow because of each other. Presumed says that no retest has shown that.
	Congested, Presumed bool
	// Slowed are the slow screenings that congestion explains.
	Slowed []*record.Record
	// Unrepeated counts those of them that no retest has repeated.
	Unrepeated int
	// ToRepeat has the latest record of each link that congestion may have slowed, and that has yet to give a good result.
	ToRepeat []*record.Record
	// Passes counts the rounds of LoadReduced, and PassHelped says that a tenth of the links in the last one got faster.
	Passes     int
	PassHelped bool
	// FullRounds counts the rounds of LoadFull.
	FullRounds int
	// Saturating are the probes at SaturatingBytes.
	Saturating []*record.Record

	switches.Traffic
	// Uplinks are the groups of ports whose uplinks may be slow. Leaves has the traffic of every leaf switch.
	Uplinks []switches.Suspect
	Leaves  []switches.GroupLoad

	// limit is the least score that is not slow.
	limit float64
	// screening, probes, reduced and full are the group's measurements, by what ran beside them.
	screening, probes, reduced, full []blame.Measurement
	// portOfEnd has the index in Ports of each of a Measurement's Ends, or -1 for a port that has no flow.
	portOfEnd []int32
	// behind has the ports behind slow uplinks, and slowAlone the sets of those whose uplinks are slow even for a single flow.
	behind    uplinkSets
	slowAlone map[int]bool
	// slowRounds are those in which many links were slow.
	slowRounds map[int]bool
}

// Ratio returns how far a tier is oversubscribed: its flows' rate alone over their rate under load.
func (l *Load) Ratio(tier switches.TierRate) float64 { return l.UnloadedRate / tier.Rate }

// IsCongestedThroughout reports whether there is congestion beyond what slow uplinks account for.
func (l *Load) IsCongestedThroughout() bool {
	return l.Congested && float64(len(l.Slowed)) > manySlow/2*float64(len(l.screening))
}

func (l *Load) isSlow(m blame.Measurement) bool { return !m.Failed && m.Score < l.limit }

// mainGroup returns the bandwidth group that loads the fabric most, or nil if there is none. Among the groups with the first group's
// message size, it prefers one with far more measurements, or with more QPs.
func mainGroup(groups []*LinkGroup) *LinkGroup {
	if len(groups) == 0 || groups[0].IsLatency() {
		return nil
	}
	main := groups[0]
	for _, g := range groups {
		sameSize := !g.IsLatency() && g.key.bytes == main.key.bytes && g.key.bothWays == main.key.bothWays
		isFuller := g.key.class == main.key.class && g.key.test == main.key.test && g.key.qps > main.key.qps
		if sameSize && (2*len(g.Measurements) > 3*len(main.Measurements) || isFuller) {
			main = g
		}
	}
	return main
}

// newLoad analyses the main group. repeats are the run's measurements that have a DetailLoad other than LoadShared.
// ends has the port that each number in a Measurement's Ends stands for.
func newLoad(g *LinkGroup, repeats []blame.Measurement, ends []record.Place, in Input, tree *switches.Tree) *Load {
	l := &Load{Group: g, Traffic: switches.Traffic{Tolerance: g.Tolerance, Retestable: g.Retestable}}
	l.screening = g.Measurements
	if firstRetest := slices.IndexFunc(g.Measurements, func(m blame.Measurement) bool { return m.Retest }); firstRetest >= 0 {
		l.screening = g.Measurements[:firstRetest]
	}
	l.sortRepeats(repeats)
	l.addFlows(ends, in.Nodes, tree)
	l.setUnloadedRate(in.Expected.CeilingGBits)
	l.clearPorts()
	l.Uplinks, l.Leaves = l.Traffic.Uplinks()
	l.discount()
	return l
}

// sortRepeats divides the retests by what ran beside them.
func (l *Load) sortRepeats(repeats []blame.Measurement) {
	l.reduced = make([]blame.Measurement, 0, len(repeats))
	for _, m := range repeats {
		switch load := m.Record.Details[DetailLoad]; {
		case load == LoadProbe && settingsOf(m.Record).bytes != l.Group.key.bytes:
			l.Saturating = append(l.Saturating, m.Record)
		case load == LoadProbe:
			l.probes = append(l.probes, m)
		case load == LoadReduced:
			l.reduced = append(l.reduced, m)
		case load == LoadFull:
			l.full = append(l.full, m)
		}
	}
	l.Passes = len(partition.Keys(l.reduced, roundOf))
	l.FullRounds = len(partition.Keys(l.full, roundOf))
}

func roundOf(m blame.Measurement) int { return m.Record.Round }

// addFlows lists the ports, and the measurements that ran under the full load. A step ends where a port is used again.
func (l *Load) addFlows(ends []record.Place, nodes []record.Node, tree *switches.Tree) {
	rails := railNumbers(nodes)
	l.portOfEnd = slices.Repeat([]int32{-1}, len(ends))
	l.Ports = make([]switches.Port, 0, len(ends))
	index := func(end int32) int32 {
		if at := ends[end]; l.portOfEnd[end] < 0 {
			l.portOfEnd[end] = int32(len(l.Ports))
			l.Ports = append(l.Ports, switches.Port{Place: at, Location: tree.Locate(at), Rail: cmp.Or(rails[at], at.Device)})
		}
		return l.portOfEnd[end]
	}
	// lastStep has the latest step in which each port was used.
	lastStep := slices.Repeat([]int32{-1}, len(ends))
	l.Flows = make([]switches.Flow, 0, len(l.screening)+len(l.full))
	var step int32
	for _, measurements := range [][]blame.Measurement{l.screening, l.full} {
		for _, m := range measurements {
			f := switches.Flow{From: index(m.Ends[0]), To: index(m.Ends[1]), Rate: m.Score, Retest: m.Retest, Record: m.Record}
			reused := lastStep[f.From] == step || lastStep[f.To] == step
			if i := len(l.Flows); i > 0 && m.Record.Round > 0 && (reused || m.Record.Round != l.Flows[i-1].Record.Round) {
				step++
			}
			f.Step = step
			lastStep[f.From] = step
			lastStep[f.To] = step
			l.Flows = append(l.Flows, f)
		}
	}
	l.setPositions(nodes)
}

// setPositions numbers the ports' hosts, and counts them. The listed hosts come first, and then any others in the order of their names.
func (l *Load) setPositions(listed []record.Node) {
	positions := make(map[string]int, len(listed))
	number := func(host string) {
		if _, known := positions[host]; !known {
			positions[host] = len(positions)
		}
	}
	for i := range listed {
		number(listed[i].Host)
	}
	hosts := partition.Keys(l.Ports, func(p switches.Port) string { return p.Host })
	unlisted := partition.Filter(hosts, func(host string) bool {
		_, known := positions[host]
		return !known
	})
	slices.SortFunc(unlisted, human.CompareNatural)
	for _, host := range unlisted {
		number(host)
	}
	for i := range l.Ports {
		l.Ports[i].Position = positions[l.Ports[i].Host]
	}
	l.Hosts = len(hosts)
}

// setUnloadedRate sets UnloadedRate to the typical score of the fastest round, or to that of the probes if they show congestion. It also sets
// the fields that follow from that.
func (l *Load) setUnloadedRate(givenCeiling float64) {
	mode := fastestRound(l.screening, l.Tolerance)
	l.setLimit(mode)
	ceiling := l.Group.Ceiling(l.Group.Example, givenCeiling)
	l.UnderCeiling = l.Group.key.bytes >= CeilingBytes && l.UnloadedRate > 0 && l.UnloadedRate < CeilingShare*ceiling
	// A run may have been interrupted during its probes.
	isProbed := len(l.probes) >= leastProbes || len(partition.Keys(l.probes, roundOf)) > 1 || l.Saturating != nil
	if !isProbed && (ceiling > 0 || l.Hosts >= leastHostsUnproven) {
		l.ToProbe = recordsOf(l.worthProbing(ceiling > 0))
	}
	if l.probesShowSharing() {
		l.raiseToProbes()
		l.Congested = l.areMany(count(l.screening, l.isSlow))
	}
	if !l.Congested {
		l.setLimit(mode)
	}
}

// fastestRound returns the faster mode of the scores of that round in which it is highest.
func fastestRound(measurements []blame.Measurement, tolerance float64) (fastest measure.Mode) {
	for _, round := range partition.By(measurements, roundOf) {
		if own := measure.FasterMode(scoresOf(round), tolerance); own.Median > fastest.Median {
			fastest = own
		}
	}
	return fastest
}

// worthProbing returns the screenings that other links may have slowed, or nil if they are few.
func (l *Load) worthProbing(onHardware bool) []blame.Measurement {
	// RDMA hardware is steady, so a wide scatter is probably due to ECMP collisions, and must not lower the limit.
	limit := l.limit
	if onHardware {
		limit = l.UnloadedRate * (1 - l.Tolerance)
	}
	slow := partition.Filter(l.screening, func(m blame.Measurement) bool { return !m.Failed && m.Score < limit })
	betweenGoodPorts := l.slowBetweenGoodPorts(limit)
	switch {
	case l.areMany(len(betweenGoodPorts)):
		return betweenGoodPorts
	case l.areMany(len(slow)) && 4*len(slow) > len(l.screening):
		// Where no round stays within the leaves, few ports are ever good.
		return slow
	case l.UnderCeiling:
		return partition.Filter(l.screening, func(m blame.Measurement) bool { return !m.Failed })
	}
	return nil
}

// slowBetweenGoodPorts returns the screenings under the limit whose two ends reached it in other screenings.
func (l *Load) slowBetweenGoodPorts(limit float64) (slow []blame.Measurement) {
	sends, receives := make([]bool, len(l.Ports)), make([]bool, len(l.Ports))
	if l.Group.key.bothWays {
		receives = sends
	}
	for _, f := range l.Flows[:len(l.screening)] {
		sends[f.From] = sends[f.From] || f.Rate >= limit
		receives[f.To] = receives[f.To] || f.Rate >= limit
	}
	for i, m := range l.screening {
		if f := l.Flows[i]; !m.Failed && m.Score < limit && sends[f.From] && receives[f.To] {
			slow = append(slow, m)
		}
	}
	return slow
}

// setLimit sets UnloadedRate to the mode's median, and the limit to the tolerance or three deviations under it, whichever is lower.
func (l *Load) setLimit(mode measure.Mode) {
	const sigmas, lowest = 3, 0.3
	l.UnloadedRate = max(mode.Median, l.Group.Inherited.Median)
	l.limit = l.UnloadedRate * min(1-l.Tolerance, max(math.Exp(-sigmas*mode.Scatter), lowest))
}

// raiseToProbes sets the limit from the probes' scatter, which has no collisions in it. It raises UnloadedRate if the probes are clearly
// faster.
func (l *Load) raiseToProbes() {
	mode := measure.FasterMode(scoresOf(l.probes), l.Tolerance)
	if mode.Median < l.UnloadedRate*(1+l.Tolerance/2) {
		mode.Median = l.UnloadedRate // that rests on many more scores
	}
	l.setLimit(mode)
}

// areMany reports whether that number of slow screenings is enough for them to have slowed each other.
func (l *Load) areMany(slow int) bool {
	return l.Hosts >= leastHosts && slow >= leastSlow && float64(slow) > manySlow*float64(len(l.screening))
}

func count(measurements []blame.Measurement, counts func(blame.Measurement) bool) (n int) {
	for _, m := range measurements {
		if counts(m) {
			n++
		}
	}
	return n
}

// probesShowSharing reports whether the probes show congestion: half of them are well above their screenings, and they are as fast as
// any round. A retest can also gain by noise, so most of the probes must agree with each other.
func (l *Load) probesShowSharing() bool {
	if len(l.probes) < leastProbes || l.Hosts < leastHosts || 2*l.countGains(l.probes, nil) < len(l.probes) {
		return false
	}
	mode := measure.FasterMode(scoresOf(l.probes), l.Tolerance)
	isSteady := 2*mode.Size > len(l.probes) && mode.Scatter < l.Tolerance/2 && mode.Median >= l.UnloadedRate*(1-l.Tolerance/2)
	// A link alone is at its fastest, so few other scores may be above the probes'.
	isFaster := func(m blame.Measurement) bool { return !m.Failed && m.Score*(1-l.Tolerance) > mode.Median }
	hasScore := func(m blame.Measurement) bool { return !m.Failed }
	faster := count(l.screening, isFaster) + count(l.reduced, isFaster)
	scores := count(l.screening, hasScore) + count(l.reduced, hasScore)
	return isSteady && 50*faster <= scores
}

// countGains counts the later measurements that beat their link's previous score by more than the tolerance. The previous score is the
// last one in between, or else the last in screening.
func (l *Load) countGains(later, between []blame.Measurement) (gained int) {
	links := make([]portPair, len(later))
	before := make(map[portPair]float64, len(later))
	for i, m := range later {
		links[i] = m.Ends
		before[links[i]] = math.Inf(1)
	}
	note := func(link portPair, score float64) {
		if _, wanted := before[link]; wanted {
			before[link] = score
		}
	}
	for _, m := range l.screening {
		note(m.Ends, m.Score)
	}
	for _, m := range between {
		note(m.Ends, m.Score)
	}
	for i, m := range later {
		if m.Score*(1-l.Tolerance) > before[links[i]] {
			gained++
		}
	}
	return gained
}

// A portPair is a link in one direction: the numbers of its sending port and its receiving port.
type portPair = [2]int32

// lastByLink returns the last of the measurements of each link, by its Ends.
func lastByLink(lists ...[]blame.Measurement) map[portPair]*blame.Measurement {
	last := make(map[portPair]*blame.Measurement, len(lists[len(lists)-1]))
	for _, measurements := range lists {
		for i := range measurements {
			last[measurements[i].Ends] = &measurements[i]
		}
	}
	return last
}

// clearPorts sets Sends and Receives on the ports that have had a score that is not slow.
func (l *Load) clearPorts() {
	clearEnds := func(link portPair, bothWays bool) {
		from, to := &l.Ports[link[0]], &l.Ports[link[1]]
		from.Sends = true
		to.Receives = true
		from.Receives = from.Receives || bothWays
		to.Sends = to.Sends || bothWays
	}
	for _, f := range l.Flows {
		if f.Rate > 0 && f.Rate >= l.limit {
			clearEnds(portPair{f.From, f.To}, l.Group.key.bothWays)
		}
	}
	for _, measurements := range [][]blame.Measurement{l.Group.Measurements[len(l.screening):], l.probes, l.reduced} {
		for _, m := range measurements {
			from, to := l.portOfEnd[m.Ends[0]], l.portOfEnd[m.Ends[1]]
			if from >= 0 && to >= 0 && !m.Failed && !l.isSlow(m) {
				clearEnds(portPair{from, to}, m.BothWays)
			}
		}
	}
}

// Ceiling returns a link's ceiling in the unit of its record: the given one, which is of one direction, or else its own. It may be 0.
func (g *LinkGroup) Ceiling(r *record.Record, given float64) float64 {
	if g.key.bothWays {
		given *= 2
	}
	return cmp.Or(given, r.Metrics[record.CeilingGBits])
}

func scoresOf(measurements []blame.Measurement) []float64 {
	scores := make([]float64, 0, len(measurements))
	for _, m := range measurements {
		if !m.Failed {
			scores = append(scores, m.Score)
		}
	}
	return scores
}

func recordsOf(measurements []blame.Measurement) (records []*record.Record) {
	records = slices.Grow(records, len(measurements))
	for _, m := range measurements {
		records = append(records, m.Record)
	}
	return records
}
