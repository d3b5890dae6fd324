package blame

import "ridgeline/internal/result"

// A Retest is one-way traffic at a suspect, with nothing else running on its host or its partner's.
type Retest struct {
	// Example is a record of the point to measure.
	Example *result.Record
	Suspect result.Place
	Sends   bool
	// Partner is the one to take if Merit accepts none. It may be nil.
	Partner *result.Place
	Times   int
	// FromHost asks for host memory in place of the GPU's.
	FromHost bool

	// tally is nil for the retest of one link.
	tally *tally
	role  role
	// doubted is the slow link that raised the question, which cannot answer it.
	doubted *linkTally
}

// Merits of a partner, from the least.
const (
	Unfit = iota
	// Repeated has been retested with the suspect before.
	Repeated
	// Fresh would be one more witness.
	Fresh
	// Friend was good with the suspect earlier, so it tells a fault of the suspect's from one of the way to the others.
	Friend
)

// OfLink reports whether only Partner will do.
func (r Retest) OfLink() bool { return r.tally == nil }

// Merit says how much a retest with this partner would tell. Only a cleared one tells anything.
func (r Retest) Merit(partner result.Place) int {
	if r.OfLink() {
		return Unfit
	}
	p, known := r.tally.ports.index[partner]
	way := r.role.linkWith(p)
	if theirs := way.across(r.role); !known || !r.tally.roles[theirs].any() || r.tally.guilty[theirs] {
		return Unfit
	}
	switch l := r.tally.links[way]; {
	case l != nil && l == r.doubted:
		return Unfit
	case l != nil && l.alone.total() > 0:
		return Repeated
	case r.tally.roles[r.role].isFriend(p):
		return Friend
	}
	return Fresh
}

// retestRole reports false for a role that has had its share. With no cleared partner, the slow link itself is tried twice.
func (a *Analysis) retestRole(t *tally, r role, slow *linkTally) bool {
	others := t.chargeAgainst(r).retests
	if slow != nil {
		others -= slow.alone.total()
	}
	if others > t.needed() {
		return false
	}
	retest := a.newRetest(t, r)
	if retest.doubted = slow; slow != nil && slow.alone.total() < 2 && slow.lead.score > 0 {
		retest.Partner = &t.ports.places[slow.across(r).port()]
	}
	a.Retests = append(a.Retests, retest)
	return true
}

func (a *Analysis) retestFromHost(t *tally, r role) {
	retest := a.newRetest(t, r)
	retest.FromHost = true
	a.Retests = append(a.Retests, retest)
}

func (a *Analysis) retestLink(t *tally, l *linkTally, times int) {
	retest := a.newRetest(t, l.from.sending())
	retest.Partner, retest.Times, retest.tally = &t.ports.places[l.to], times, nil
	a.Retests, a.claimed[l.to] = append(a.Retests, retest), t.Like
}

func (a *Analysis) newRetest(t *tally, r role) Retest {
	a.claimed[r.port()] = t.Like
	return Retest{Example: t.Example, Suspect: t.ports.places[r.port()], Sends: r.sends(), Times: 1, tally: t, role: r}
}

func (a *Analysis) reload(t *tally, l *linkTally) {
	a.Reloads, a.claimed[l.from], a.claimed[l.to] = append(a.Reloads, l.lead.record), t.Like, t.Like
}
