package blame

import (
	"slices"

	"ridgeline/internal/result"
)

// A charge is what stands against one role, counted in partners that are cleared.
type charge struct {
	// bad counts partners at any time. alone counts those of retests, by how they turned out.
	bad   int
	alone count
	// figures counts the slow figures with the bad partners, and retests all its retests.
	figures, retests int
	// most is the figures of the partner that has most. A slow path and one dip elsewhere must not add up to a slow port.
	most int
	// friendRetested and friendFine are of a partner with which the role had been good.
	friendRetested, friendFine bool
}

func (t *tally) chargeAgainst(r role) (c charge) {
	for _, l := range t.byRole[r] {
		partner := l.across(r)
		// A sum is spoilt by either direction of the partner.
		spoilt := t.key.both && l.alone.total() == 0 && t.guilty[partner.opposite()]
		if c.retests += l.alone.total(); spoilt || !t.vouchedFor(partner, r.port()) {
			continue
		}
		if l.bad() {
			c.bad++
			c.figures, c.most = c.figures+len(l.slow), max(c.most, len(l.slow))
		}
		if l.alone.total() > 0 {
			c.alone.add(l.bad())
			if t.roles[r].isFriend(partner.port()) {
				c.friendRetested, c.friendFine = true, c.friendFine || !l.bad()
			}
		}
	}
	return c
}

// vouchedFor lets a port's other direction speak for one that was tried only with the accused.
func (t *tally) vouchedFor(r role, accused port) bool {
	other := t.roles[r.opposite()]
	return !t.guilty[r] && (t.roles[r].any() || len(t.byRole[r]) == 1 && t.goodWithAnother(other, accused))
}

func (t *tally) goodWithAnother(g goodCount, than port) bool {
	return g.nFriends > 1 || g.nFriends == 1 && g.friends[0] != than
}

// isGuilty judges the role as things stand: slow with two cleared partners, and not outvoted by good figures.
func (t *tally) isGuilty(r role) bool {
	c, good := t.chargeAgainst(r), t.roles[r]
	switch {
	case !good.any() && c.bad == 1 && !t.roles[r.opposite()].any():
		return len(t.badPartners(r.port())) >= 2
	case c.bad < 2:
		return false
	case !good.any():
		return true
	case c.retests > 0:
		return c.alone.slow >= 2 && c.alone.bad() && !c.friendFine && c.figures-c.most >= 2 && t.telling(c.figures)
	}
	return count{c.figures, int(good.loaded)}.bad() && t.telling(c.figures-int(good.loaded))
}

// badPartners pools both directions, for records in which a port sent to some partners and received from others.
func (t *tally) badPartners(p port) map[port]bool {
	partners := map[port]bool{}
	for _, r := range []role{p.sending(), p.receiving()} {
		for _, l := range t.byRole[r] {
			if l.bad() && t.vouchedFor(l.across(r), p) {
				partners[l.across(r).port()] = true
			}
		}
	}
	return partners
}

func (t *tally) isConfirmed(r role) bool {
	c := t.chargeAgainst(r)
	return c.alone.slow >= 2 && c.figures >= t.needed() && (c.friendRetested || t.roles[r].nFriends == 0)
}

func (t *tally) isDead(r role) bool {
	measured := func(r *result.Record) bool { return r.Status == result.OK }
	return !slices.ContainsFunc(t.byRole[r], func(l *linkTally) bool { return slices.ContainsFunc(l.slow, measured) })
}

// convict blames ports. It goes over them twice, since a guilty port with one lucky figure must not vouch for others.
func (a *Analysis) convict(t *tally) {
	var accused []role
	seen := map[role]bool{}
	for _, l := range t.order {
		for _, end := range l.ends() {
			if l.lead != nil && !seen[end] {
				seen[end], accused = true, append(accused, end)
			}
		}
	}
	for range 2 {
		accused = slices.DeleteFunc(accused, func(r role) bool { return !t.isGuilty(r) })
		clear(t.guilty)
		for _, r := range accused {
			t.guilty[r] = true
		}
	}
	for _, r := range accused {
		if a.guilty[r.port()] == nil {
			a.guilty[r.port()] = t.Like
			a.Conclusions = append(a.Conclusions, t.verdictOn(r.port()))
		}
		switch {
		case a.guilty[r.port()] != t.Like:
		case t.guilty[r.opposite()] && t.isConfirmed(r.opposite()) && t.isDead(r):
			// Each try costs a deadline, and could tell no more.
		case !t.isConfirmed(r):
			a.retestRole(t, r, nil)
		case t.key.memory != "" && t.key.memory != result.HostMemory && t.retestFromHost(r.port()) == nil && !t.isDead(r):
			a.retestFromHost(t, r)
		}
	}
}

func (t *tally) verdictOn(p port) Conclusion {
	c := Conclusion{Kind: Device, At: []result.Place{t.ports.places[p]}, Like: t.Like, Firm: true}
	for _, r := range []role{p.sending(), p.receiving()} {
		if fine := !t.guilty[r] && t.roles[r].any(); fine {
			c.OnlySending, c.OnlyReceiving = !r.sends(), r.sends()
			c.Good = t.goodRetests(r)
			continue
		}
		for _, l := range t.byRole[r] {
			c.Slow = appendNew(c.Slow, l.slow...)
		}
	}
	if o := t.retestFromHost(p); o != nil {
		c.FromHost, c.FineFromHost = o.record, !t.slow(*o)
	}
	return c
}

func (t *tally) retestFromHost(p port) (worst *observation) {
	for i, o := range t.fromHost {
		mine := o.from == p && t.guilty[p.sending()] || o.to == p && t.guilty[p.receiving()]
		if mine && (worst == nil || o.score < worst.score) {
			worst = &t.fromHost[i]
		}
	}
	return worst
}

func (t *tally) goodRetests(r role) (records []*result.Record) {
	for _, l := range t.byRole[r] {
		records = appendNew(records, l.good...)
	}
	return records
}

// appendNew is needed because a summed figure stands on both directions of its link.
func appendNew(records []*result.Record, more ...*result.Record) []*result.Record {
	for _, r := range more {
		if !slices.Contains(records, r) {
			records = append(records, r)
		}
	}
	return records
}
