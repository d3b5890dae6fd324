package compare

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// This file compares two runs whose links join different pairs of ports, so that no link can be matched with itself.
// It compares each port's best result, or the median of all links if the runs share no port.
// Arrays of two hold the old side and then the new.

// A point is one test at one size, over the links of both runs.
type point struct {
	LinkTest
	number int32
	links  [2][]*runCase
	// open counts the links that have no match.
	open [2]int
}

// points groups the links of both sides by their test and size.
func (m *matcher) points() (points []*point) {
	byName, byWork := map[string]*point{}, map[int32]*point{}
	for i, s := range m.sides {
		for k := range s.cases {
			c := &s.cases[k]
			linkTest := m.suites.of(c.first[0]).LinkTest
			if linkTest == nil || c.first[0].Peer == nil {
				continue
			}
			if byWork[c.work] == nil {
				test := linkTest(c.first[0])
				if byName[test.Name] == nil {
					byName[test.Name] = &point{LinkTest: test, number: c.work}
					points = append(points, byName[test.Name])
				}
				byWork[c.work] = byName[test.Name]
			}
			p := byWork[c.work]
			p.links[i] = append(p.links[i], c)
			if !c.matched {
				p.open[i]++
			}
		}
	}
	return points
}

// byPort compares runs whose pairings differ. A pair is as slow as its worse end, so a port's own speed is its best with any partner.
func (m *matcher) byPort() {
	var ports, fleets, singles int
	for _, p := range m.points() {
		added := len(m.Changes)
		switch {
		case len(p.links[oldSide]) == 0 || p.open[newSide] == 0:
		case len(p.links[oldSide]) == 1 && len(p.links[newSide]) == 1:
			m.match(p.links[oldSide][0], p.links[newSide][0])
			singles++
		case m.comparePorts(p):
			ports += len(m.Changes) - added
		default:
			m.compareFleets(p)
			fleets += len(m.Changes) - added
		}
	}
	if singles > 0 {
		m.note("each run has one link at %s, and the two are compared", human.Plural(singles, "point"))
	}
	if ports > 0 {
		m.note("the pairings differ, so each port's best result with any partner is compared too (%s)", human.Plural(ports, "result"))
	}
	if fleets > 0 {
		m.note("the runs share no port at %s, where the median links are compared", human.Plural(fleets, "point"))
	}
}

// A role is a port as the sender, as the receiver, or as both.
type role struct {
	place record.Place
	scope Scope
}

// rolesOf returns the two ends of a link. Those of a group's record are whole hosts.
func (m *matcher) rolesOf(p *point, r *record.Record) [2]role {
	switch {
	case m.suites.of(r).Scope == record.Group:
		return [2]role{{record.Place{Host: r.At.Host}, Port}, {record.Place{Host: r.Peer.Host}, Port}}
	case p.BothWays:
		return [2]role{{r.At, Port}, {*r.Peer, Port}}
	}
	return [2]role{{r.At, Sender}, {*r.Peer, Receiver}}
}

// A link is a case with its result.
type link struct {
	*runCase
	estimate
	// score is higher for better, and 0 for a link with no result.
	score float64
}

func (m *matcher) estimates(p *point, side int) []link {
	links := make([]link, len(p.links[side]))
	for i, c := range p.links[side] {
		f, measured := m.suites.sideEstimate(p.Metric, c.byRun())
		links[i] = link{runCase: c, estimate: f}
		if measured && p.Metric.HigherIsBetter {
			links[i].score = f.value
		} else if measured {
			links[i].score = 1 / f.value
		}
	}
	return links
}

// comparePorts adds a change for each port that both sides have, between its best links. It reports whether there is such a port.
func (m *matcher) comparePorts(p *point) (shared bool) {
	var best [2]map[role]*link
	var order []role
	for side := range best {
		best[side] = map[role]*link{}
		links := m.estimates(p, side)
		for i := range links {
			for _, r := range m.rolesOf(p, links[i].first[0]) {
				known := best[side][r]
				if known == nil && side == newSide && r.place.Host != record.Unknown {
					order = append(order, r)
				}
				if known == nil || links[i].score > known.score {
					best[side][r] = &links[i]
				}
			}
		}
	}
	for _, r := range order {
		was, is := best[oldSide][r], best[newSide][r]
		shared = shared || was != nil
		if was != nil && was.score > 0 && is.score > 0 && was.identity != is.identity {
			change := Change{Old: was.reference(m.suites), New: is.record(), Scope: r.scope, Place: &r.place, work: p.number}
			m.add(change, &p.Metric, was.estimate, is.estimate)
		}
	}
	return shared
}

// compareFleets adds one change, between the median links of the two sides.
func (m *matcher) compareFleets(p *point) {
	var examples [2]*record.Record
	var medians [2]estimate
	for side, links := range p.links {
		// Each link's first run goes with the others' first, and so on.
		var byRun [][]*record.Record
		for _, c := range links {
			for i, records := range c.byRun() {
				if i == len(byRun) {
					byRun = append(byRun, nil)
				}
				byRun[i] = append(byRun[i], records...)
			}
		}
		var measured bool
		medians[side], measured = m.suites.sideEstimate(p.Metric, byRun)
		if !measured {
			return
		}
		all := slices.Concat(byRun...)
		examples[side] = all[slices.IndexFunc(all, func(r *record.Record) bool { return m.suites.statusOf(r) == record.OK })]
	}
	m.add(Change{Old: examples[oldSide], New: examples[newSide], Scope: Fleet, work: p.number}, &p.Metric, medians[oldSide], medians[newSide])
}
