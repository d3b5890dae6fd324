package blame

import (
	"slices"

	"ridgeline/internal/result"
)

// follow decides what a slow link means once the guilty ports are known, and asks for whatever would make it sure.
func (a *Analysis) follow(t *tally, l *linkTally) {
	var unproven []role
	explained := false
	for _, end := range l.ends() {
		found, claimed := a.guilty[end.port()], a.claimed[end.port()]
		switch {
		case found != nil && found != t.Like, claimed != nil && claimed != t.Like:
			return
		case found != nil:
			explained = true
		case !t.roles[end].any():
			unproven = append(unproven, end)
		}
	}
	// A few figures cannot tell a small shortfall from their own scatter.
	wanted, least := 4, t.median/2
	if explained {
		wanted, least = 2, t.median*(1-3*mostRepeatScatter)
	}
	if t.sound < 2*scatterSamples && l.lead.score > least && l.loaded.total() < wanted && l.loaded.slow > l.loaded.good {
		a.reload(t, l)
	}
	for _, end := range unproven {
		a.retestRole(t, end, l)
	}
	switch {
	case explained:
	case len(unproven) > 0:
		a.leaveUnresolved(t, l, unproven)
	case l.alone.bad():
		a.confirmPath(t, l)
	case a.blameLoad(t, l):
	case l.bad() && l.loaded.total() == 1 && t.roles[l.from.sending()].loaded+t.roles[l.to.receiving()].loaded == 0:
		// Fixed pairs have yet to be seen fine under load, and one more figure tells of both that and the path.
		a.reload(t, l)
		a.judgePath(t, l)
	case l.bad():
		a.retestLink(t, l, 1)
		a.judgePath(t, l)
	default:
		t.Dips = appendDip(t.Dips, l)
	}
}

func appendDip(dips []*result.Record, l *linkTally) []*result.Record {
	if l.link != l.lead.link {
		return dips // the other direction of a summed figure
	}
	return append(dips, l.lead.record)
}

// confirmPath follows a link that is slow alone too. Its ends were good earlier, and must show that they still are.
func (a *Analysis) confirmPath(t *tally, l *linkTally) {
	settled := true
	for _, end := range l.ends() {
		if c := t.chargeAgainst(end); c.alone.good == 0 || c.alone.slow >= 2 && c.alone.good < 2 && !c.friendFine {
			settled = !a.retestRole(t, end, l) && settled
		}
	}
	if more := max(t.needed()-len(l.slow), 2-l.alone.total()); settled && more > 0 {
		a.retestLink(t, l, more)
	}
	a.judgePath(t, l)
}

func (a *Analysis) judgePath(t *tally, l *linkTally) {
	ends := l.ends()
	if doubtful := slices.DeleteFunc(ends[:], func(end role) bool { return t.fineElsewhere(end, l) }); len(doubtful) > 0 {
		a.leaveUnresolved(t, l, doubtful)
		return
	}
	slow := l.slow
	if back := t.links[l.reversed()]; back != nil && back.bad() {
		slow = appendNew(slices.Clone(slow), back.slow...)
	}
	between := t.byHosts[t.hosts(l.link)]
	firm := t.telling(len(slow)) || between.slow >= between.good && t.telling(between.slow)
	// Where retests were to be had, only they make a case: the link's own, or those that cleared both of its ends.
	endsCleared := t.roles[l.from.sending()].alone > 0 && t.roles[l.to.receiving()].alone > 0
	unconfirmed := a.retested && l.alone.slow == 0 && !endsCleared && between.slow <= l.loaded.slow || a.lost[t.hosts(l.link)[0]] || a.lost[t.hosts(l.link)[1]]
	if unconfirmed || !firm && t.dipRate > 0 {
		a.Unsettled = appendDip(a.Unsettled, l)
		return
	}
	good := appendNew(t.goodRetests(l.from.sending()), t.goodRetests(l.to.receiving())...)
	if marginal := t.marginalEnds(l); marginal != nil {
		a.conclude(t, Conclusion{Kind: Unresolved, Slow: l.slow, Good: good, Firm: firm}, marginal...)
		return
	}
	a.conclude(t, Conclusion{Kind: Path, Slow: l.slow, Good: good, Firm: firm}, l.from, l.to)
}

func (t *tally) fineElsewhere(r role, l *linkTally) bool {
	return t.goodWithAnother(t.roles[r], l.across(r).port()) ||
		slices.ContainsFunc(t.byRole[r], func(other *linkTally) bool { return other != l && other.alone.good > 0 })
}

// marginalEnds have only just passed elsewhere, which does not show that the fault is beyond them.
func (t *tally) marginalEnds(l *linkTally) (ends []port) {
	for _, end := range l.ends() {
		if !t.roles[end].ample {
			ends = append(ends, end.port())
		}
	}
	return ends
}

// blameLoad reports whether the link is slow only while the rest of the fleet is busy, or may yet turn out so.
func (a *Analysis) blameLoad(t *tally, l *linkTally) bool {
	var (
		at      []port
		c       = Conclusion{Kind: Congestion}
		pending bool
	)
	for _, end := range l.ends() {
		var slow []*result.Record
		partners := 0
		for _, other := range t.byRole[end] {
			if other.loaded.slow > 0 && a.guilty[other.across(end).port()] == nil {
				slow, partners = append(slow, other.slow[:other.loaded.slow]...), partners+1
			}
		}
		if t.roles[end].loaded > 0 || partners < 2 && l.bad() {
			continue
		}
		if t.roles[end].alone < 2 {
			pending = a.retestRole(t, end, l) || pending
		} else if len(slow) < t.needed() {
			a.reload(t, l)
		}
		if pending = pending || partners >= 2; t.telling(len(slow)) {
			at, c.Slow, c.Good = append(at, end.port()), appendNew(c.Slow, slow...), appendNew(c.Good, t.goodRetests(end)...)
		}
	}
	if len(at) == 0 && !l.bad() && l.loaded.good == 0 && t.telling(l.loaded.slow) {
		at, c.Slow, c.Good = []port{l.from, l.to}, l.slow, l.good
	}
	if len(at) > 0 {
		a.conclude(t, c, at...)
	}
	return len(at) > 0 || pending
}

// leaveUnresolved is firm about figures that retests bore out, or that nobody could retest. Errors alone may be the set-up's.
func (a *Analysis) leaveUnresolved(t *tally, l *linkTally, suspects []role) {
	measured := slices.ContainsFunc(l.slow, func(r *result.Record) bool { return r.Status == result.OK })
	borneOut := !a.retested || l.alone.slow >= 2 || slices.ContainsFunc(suspects, func(r role) bool { return t.chargeAgainst(r).alone.slow > 0 })
	var at []port
	for _, r := range suspects {
		at = append(at, r.port())
	}
	a.conclude(t, Conclusion{Kind: Unresolved, Slow: l.slow, Firm: measured && borneOut}, at...)
}

func (a *Analysis) conclude(t *tally, c Conclusion, at ...port) {
	for _, p := range at {
		c.At, a.claimed[p] = append(c.At, t.ports.places[p]), t.Like
	}
	c.Like = t.Like
	a.Conclusions = append(a.Conclusions, c)
}
