package blame

import (
	"math"
	"slices"

	"ridgeline/internal/result"
)

// A tally counts what one like shows of each role, and of each link that was slow or retested.
type tally struct {
	*Like
	ports  *ports
	roles  []goodCount
	links  map[link]*linkTally
	order  []*linkTally
	byRole map[role][]*linkTally
	// byHosts counts the screening records between two hosts that have a slow one.
	byHosts map[[2]string]*count
	// dipRate is how often a sound link gives one slow figure.
	dipRate float64
	guilty  map[role]bool
}

type count struct{ slow, good int }

func (c count) total() int { return c.slow + c.good }

// bad lets one lucky figure be outvoted.
func (c count) bad() bool { return c.slow > 2*c.good }

func (c *count) add(slow bool) {
	if slow {
		c.slow++
	} else {
		c.good++
	}
}

type goodCount struct {
	loaded, alone int32
	// friends are up to two partners with which the role was good under load.
	friends  [2]port
	nFriends int8
	// ample is set by a figure nearer the median than the limit. Noise lifts a port that is just under the limit over it, but not so far.
	ample bool
}

func (g goodCount) any() bool { return g.loaded+g.alone > 0 }

type linkTally struct {
	link
	loaded, alone count
	slow, good    []*result.Record
	// lead is the slow screening record to follow up, if there is one.
	lead *observation
}

// bad goes by the retests where there are some.
func (l *linkTally) bad() bool {
	if l.alone.total() > 0 {
		return l.alone.bad()
	}
	return l.loaded.slow > l.loaded.good
}

func newTally(like *Like, ports *ports) *tally {
	t := &tally{Like: like, ports: ports, roles: make([]goodCount, 2*ports.count()), links: map[link]*linkTally{},
		byRole: map[role][]*linkTally{}, byHosts: map[[2]string]*count{}, guilty: map[role]bool{}}
	for _, o := range like.observations {
		for way := range o.ways {
			if (o.alone || like.slow(o)) && t.links[way] == nil {
				l := &linkTally{link: way}
				t.links[way], t.order, t.byHosts[t.hosts(way)] = l, append(t.order, l), new(count)
				for _, end := range way.ends() {
					t.byRole[end] = append(t.byRole[end], l)
				}
			}
		}
	}
	for i := range like.observations {
		t.add(&like.observations[i])
	}
	t.estimateDips()
	return t
}

func (t *tally) add(o *observation) {
	slow := t.slow(*o)
	if between := t.byHosts[t.hosts(o.link)]; between != nil && !o.alone {
		between.add(slow)
	}
	for way := range o.ways {
		for _, end := range way.ends() {
			if !slow {
				t.roles[end].add(way.across(end).port(), o.alone)
				t.roles[end].ample = t.roles[end].ample || o.score >= (t.median+t.limit)/2
			}
		}
		l := t.links[way]
		if l == nil {
			continue
		}
		if o.alone {
			l.alone.add(slow)
		} else if l.loaded.add(slow); slow && l.lead == nil {
			l.lead = o
		}
		if slow {
			l.slow = append(l.slow, o.record)
		} else if o.alone {
			l.good = append(l.good, o.record)
		}
	}
}

func (g *goodCount) add(partner port, alone bool) {
	if alone {
		g.alone++
	} else if g.loaded++; g.nFriends < 2 && !g.isFriend(partner) {
		g.friends[g.nFriends] = partner
		g.nFriends++
	}
}

func (g *goodCount) isFriend(p port) bool { return slices.Contains(g.friends[:g.nFriends], p) }

func (t *tally) hosts(l link) [2]string {
	a, b := t.ports.places[l.from].Host, t.ports.places[l.to].Host
	return [2]string{min(a, b), max(a, b)}
}

// estimateDips counts the slow figures that have no company, on links whose ends are both good at some time.
func (t *tally) estimateDips() {
	const tooFewToTell = 4
	lone := map[[2]string]bool{}
	for _, l := range t.order {
		if hosts := t.hosts(l.link); l.loaded.slow == 1 && t.byHosts[hosts].slow == 1 && t.roles[l.from.sending()].any() && t.roles[l.to.receiving()].any() {
			lone[hosts] = true
		}
	}
	if len(lone) > tooFewToTell {
		t.dipRate = float64(len(lone)) / float64(t.Samples)
	}
}

// chance is how many healthy parts of the fleet would be expected to show so many slow figures in a row.
func (t *tally) chance(slow int) float64 {
	return float64(t.Samples) * math.Pow(t.dipRate, float64(slow))
}

// telling reports whether so many slow figures are enough to blame a part that cannot be retested further.
func (t *tally) telling(slow int) bool {
	return slow >= t.needed() || slow >= 2 && t.chance(slow) < 0.01
}

// needed is how many slow figures the retests go on to: the first and two more, or more still in a fleet
// that is large and noisy enough for a healthy part to give three.
func (t *tally) needed() (slow int) {
	for slow = 3; slow < 6 && t.chance(slow) > 1e-5; slow++ {
	}
	return slow
}

// alwaysSlow reports whether an end of the link has no good figure, and more slow partners than chance would give it.
func (t *tally) alwaysSlow(l *linkTally) bool {
	ends := l.ends()
	return slices.ContainsFunc(ends[:], func(r role) bool { return t.roles[r].loaded == 0 && t.chargeAgainst(r).bad >= t.needed() })
}

// markLeads keeps one lead for each link in each sweep of sizes. A fault shows at the sweep's telling end, at two sizes in
// a row, with every partner, or against a threshold. Any other slow figure is a dip, of which a long sweep is sure to have some.
func markLeads(tallies []*tally) {
	type sweepLink struct {
		likeKey
		link
	}
	byLike, followed := map[*Like]*tally{}, map[sweepLink]bool{}
	for _, t := range tallies {
		byLike[t.Like] = t
	}
	for _, t := range tallies {
		for _, l := range t.order {
			if l.lead == nil {
				continue
			}
			next := byLike[t.next]
			sustained := next != nil && next.links[l.link] != nil && next.links[l.link].loaded.slow > 0
			id := sweepLink{t.sweep(), l.link}
			if !followed[id] && (t.opensSweep || sustained || l.lead.score == 0 || l.lead.record.MissesThreshold() || t.alwaysSlow(l)) {
				followed[id] = true
			} else {
				l.lead = nil
			}
		}
	}
}
