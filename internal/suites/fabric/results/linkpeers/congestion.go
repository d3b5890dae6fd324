package linkpeers

import (
	"cmp"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/suites/fabric/results/switches"
)

// This file keeps what the switches have slowed from counting against ports and paths. To discount a measurement is to remove it from
// its peer group, or to replace it with a repeat of the same link under less load.
//
// Screening is the first pass, in which many pairs run at once. A probe repeats a slow link with nothing else running. The main group
// is the run's largest bandwidth test. A set is the ports behind the slow uplinks of one switch. A score is a link's result in a form
// where higher is better.

// discount takes out of the main group the measurements that the switches explain.
func (l *Load) discount() {
	l.behind = l.portsBehindSlowUplinks()
	l.presumeCongestion()
	if !l.Congested && l.behind == nil {
		return
	}
	latest := lastByLink(l.probes, l.reduced)
	l.slowAlone = l.slowWithoutLoad(latest)
	l.findSlowRounds()
	l.discountMain(latest)
	l.judgeLastPass()
}

// uplinkSets says which slow uplinks each port is behind. It is indexed by a Measurement's Ends. A value is an index of Load.Uplinks
// plus one, or 0 for none.
type uplinkSets []int

// crossed returns the set whose uplinks a measurement passes through, or 0.
func (u uplinkSets) crossed(m blame.Measurement) int {
	if u == nil {
		return 0
	}
	if from, to := u[m.Ends[0]], u[m.Ends[1]]; from != to {
		return cmp.Or(from, to)
	}
	return 0
}

// portsBehindSlowUplinks returns the ports of the likely suspects, or nil if there are none.
func (l *Load) portsBehindSlowUplinks() uplinkSets {
	if !slices.ContainsFunc(l.Uplinks, func(s switches.Suspect) bool { return s.Likely }) {
		return nil
	}
	setOfPort := make([]int, len(l.Ports))
	for i, suspect := range l.Uplinks {
		if !suspect.Likely {
			continue
		}
		for _, port := range suspect.Ports {
			setOfPort[port] = cmp.Or(setOfPort[port], i+1)
		}
	}
	behind := make(uplinkSets, len(l.portOfEnd))
	for end, port := range l.portOfEnd {
		if port >= 0 {
			behind[end] = setOfPort[port]
		}
	}
	return behind
}

// slowWithoutLoad returns the sets whose uplinks are dead, or slow even for a single flow. Those are the sets through which a third of
// the links failed, or stayed bad when repeated.
func (l *Load) slowWithoutLoad(latest map[portPair]*blame.Measurement) map[int]bool {
	links, bad := map[int]int{}, map[int]int{}
	for _, m := range l.screening {
		set := l.behind.crossed(m)
		if set == 0 || !l.hasClearedEnds(m) {
			continue
		}
		links[set]++
		again, repeated := latest[m.Ends]
		if m.Failed || repeated && (again.Failed || l.isSlow(*again)) {
			bad[set]++
		}
	}
	slow := map[int]bool{}
	for set, count := range bad {
		slow[set] = 3*count >= links[set]
	}
	return slow
}

// hasClearedEnds reports whether both ports of a measurement have reached the full rate in its direction, with any partner.
func (l *Load) hasClearedEnds(m blame.Measurement) bool {
	from, to := l.portOfEnd[m.Ends[0]], l.portOfEnd[m.Ends[1]]
	return from >= 0 && to >= 0 && l.Ports[from].Sends && l.Ports[to].Receives
}

// presumeCongestion decides whether a run without probes, such as imported logs, is congested. It is if a tenth of the links are slow
// between healthy ports, and those links touch half of the hosts.
func (l *Load) presumeCongestion() {
	if len(l.probes) > 0 || l.Hosts < leastHostsUnproven {
		return
	}
	hosts := map[string]bool{}
	// A bad path is slow in both directions and in every repeat, so it counts once.
	paths := map[portPair]bool{}
	slow := 0
	for _, m := range l.slowBetweenGoodPorts(l.limit) {
		if l.behind.crossed(m) == 0 {
			slow++
			link := m.Ends
			paths[portPair{min(link[0], link[1]), max(link[0], link[1])}] = true
			hosts[m.From.Host] = true
			hosts[m.To.Host] = true
		}
	}
	l.Presumed = 10*slow > len(l.screening) && 2*len(hosts) >= l.Hosts && len(paths) >= leastHostsUnproven
	l.Congested = l.Presumed
}

// findSlowRounds marks the rounds of screening in which congestion slowed many links.
func (l *Load) findSlowRounds() {
	l.slowRounds = map[int]bool{}
	if !l.Congested {
		return
	}
	all, slow := map[int]int{}, map[int]int{}
	for _, m := range l.screening {
		all[roundOf(m)]++
		if l.isSlow(m) && l.hasClearedEnds(m) && l.behind.crossed(m) == 0 {
			slow[roundOf(m)]++
		}
	}
	for round, n := range slow {
		l.slowRounds[round] = float64(n) > manySlow*float64(all[round])
	}
}

// discountMain replaces each slow screening that congestion may explain with the link's latest repeat, which had the least load beside
// it. It lists in ToRepeat the links that have no repeat, or are still slow.
func (l *Load) discountMain(latest map[portPair]*blame.Measurement) {
	var farSlower float64
	if l.Presumed {
		farSlower = l.farSlower(l.screening)
	}
	replaced := make(map[portPair]bool, len(latest))
	kept := make([]blame.Measurement, 0, len(l.Group.Measurements))
	var toRepeat []blame.Measurement
	for _, m := range l.Group.Measurements {
		set := l.behind.crossed(m)
		isBad := m.Failed || l.isSlow(m)
		mayBeSlowed := l.isSlow(m) && (l.Congested || set != 0)
		switch {
		case isBad && l.slowAlone[set] && (m.Failed || m.Retest):
			continue
		case !mayBeSlowed, m.Retest && !l.Presumed:
			kept = append(kept, m)
			continue
		case l.Presumed && (!l.hasClearedEnds(m) || m.Score < farSlower):
			kept = append(kept, m)
			continue
		}
		link := m.Ends
		again, repeated := latest[link]
		stillBad := repeated && (again.Failed || l.isSlow(*again))
		if set == 0 && !stillBad && !m.Retest {
			l.Slowed = append(l.Slowed, m.Record)
			if !repeated {
				l.Unrepeated++
			}
		}
		if replaced[link] {
			continue
		}
		replaced[link] = true
		switch {
		case !repeated:
			toRepeat = append(toRepeat, m)
			continue
		case l.isSlow(*again):
			toRepeat = append(toRepeat, *again)
		}
		if !stillBad || !l.slowAlone[set] {
			asScreening := *again
			asScreening.Retest = false
			kept = append(kept, asScreening)
		}
	}
	l.Group.Measurements = kept

	// There may be too many to repeat. Links whose ports have never had a good score come first, and then the slowest.
	uncleared := partition.Filter(toRepeat, func(m blame.Measurement) bool { return !l.hasClearedEnds(m) })
	cleared := partition.Filter(toRepeat, l.hasClearedEnds)
	slices.SortStableFunc(cleared, func(a, b blame.Measurement) int { return cmp.Compare(a.Score, b.Score) })
	l.ToRepeat = recordsOf(slices.Concat(uncleared, cleared))
}

// farSlower returns the score under which congestion does not explain a link: a fifth of the median of the slow scores.
func (l *Load) farSlower(measurements []blame.Measurement) float64 {
	slow := scoresOf(partition.Filter(measurements, l.isSlow))
	if len(slow) == 0 {
		return 0
	}
	return measure.Median(slow) / 5
}

// discountOther removes the slow scores of a group other than the main one, in the rounds and on the links where the main group met
// congestion.
func (l *Load) discountOther(g *LinkGroup) {
	if !l.Congested && l.behind == nil {
		return
	}
	mayBeSlowed := func(m blame.Measurement) bool {
		return !m.Retest && !g.IsLatency() && (l.slowRounds[roundOf(m)] || l.behind.crossed(m) != 0)
	}
	var quiet, loaded []float64
	for _, m := range g.Measurements {
		if !m.Failed && mayBeSlowed(m) {
			loaded = append(loaded, m.Score)
		} else if !m.Failed && !m.Retest {
			quiet = append(quiet, m.Score)
		}
	}
	// If every round was congested, the group has no healthy score to compare with, and only its errors count.
	unloadedRate := measure.FasterMode(quiet, g.Tolerance).Median
	farSlower := 0.0
	if loaded != nil {
		farSlower = measure.Median(loaded) / 10
	}
	g.Measurements = slices.DeleteFunc(g.Measurements, func(m blame.Measurement) bool {
		if l.slowAlone[l.behind.crossed(m)] {
			return true
		}
		isSlow := m.Score < unloadedRate*(1-g.Tolerance) && m.Score >= farSlower
		return !m.Failed && mayBeSlowed(m) && (unloadedRate == 0 || isSlow)
	})
}

// judgeLastPass sets PassHelped if a tenth of the links in the last round of reduced load got faster.
func (l *Load) judgeLastPass() {
	if len(l.reduced) == 0 {
		return
	}
	lastRound := roundOf(l.reduced[len(l.reduced)-1])
	start := slices.IndexFunc(l.reduced, func(m blame.Measurement) bool { return roundOf(m) == lastRound })
	pass := l.reduced[start:]
	l.PassHelped = 10*l.countGains(pass, l.reduced[:start]) >= len(pass)
}
