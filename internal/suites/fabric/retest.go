package fabric

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/pairwise"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A session is two hosts that have each other to themselves for a round, and run their trials one at a time.
type session struct {
	trials []Trial
}

// A roster fits retests into one round. What does not fit is asked for again in the next.
type roster struct {
	*Plan
	sessions []*session
	booked   map[*member]*session
	// suspected hosts are kept free for their own retests, where another partner will do.
	suspected map[string]bool
	// retestedAt has the peer group in which each port is retested in this round. One at a time is enough.
	retestedAt map[record.Place]*blame.PeerGroup
	links      *pairwise.Links
}

func (p *Plan) bookRetests(links *pairwise.Links) *roster {
	r := &roster{
		Plan: p, links: links,
		booked: map[*member]*session{}, suspected: map[string]bool{}, retestedAt: map[record.Place]*blame.PeerGroup{},
	}
	for _, retest := range links.Retests {
		r.suspected[retest.Suspect.Host] = true
		if retest.OfLink {
			r.suspected[retest.Partner.Host] = true
		}
	}
	for _, retest := range links.Retests {
		r.book(retest, false)
	}
	confirmed := slices.DeleteFunc(links.OfKind(blame.Device), func(c blame.Conclusion) bool { return !c.Confirmed })
	for _, c := range partition.Firsts(confirmed, func(c blame.Conclusion) record.Place { return c.At[0] }) {
		if r.needsHostMemory(c) {
			r.book(c.Retest, true)
		}
	}
	return r
}

// cases returns nil if none of the retests has a partner.
func (r *roster) cases() []suite.Case {
	turns := 0
	for _, s := range r.sessions {
		turns = max(turns, len(s.trials))
	}
	if turns > 0 {
		r.attempt++
	}
	var cases []suite.Case
	for turn := range turns {
		trials := func() (meetings [][]Trial) {
			for _, s := range r.sessions {
				if turn < len(s.trials) {
					meetings = append(meetings, s.trials[turn:turn+1])
				}
			}
			return meetings
		}
		title := fmt.Sprint("retest ", r.attempt)
		cases = append(cases, &step{Plan: r.Plan, title: title, round: r.round, attempt: r.attempt, trials: trials})
	}
	return cases
}

func (r *roster) railAt(at record.Place) *Rail {
	if m := r.byHost[at.Host]; m != nil && m.usable() {
		return m.rail(at.Device)
	}
	return nil
}

// needsHostMemory reports whether a retest from host memory is all that a slow port still lacks.
func (r *roster) needsHostMemory(c blame.Conclusion) bool {
	group := r.links.Group(c.Group)
	done, _ := group.FromHost(c)
	return len(c.Slow) > 0 && group.UsesGPUMemory() && done == nil && r.retestedAt[c.At[0]] == nil
}

func (r *roster) book(retest blame.Retest, fromHost bool) {
	suspect := r.railAt(retest.Suspect)
	if group := r.retestedAt[retest.Suspect]; suspect == nil || group != nil && group != retest.Group {
		return
	}
	partner, exists := r.partnerFor(retest, suspect)
	if exists {
		r.retestedAt[retest.Suspect] = retest.Group
	}
	if partner == nil {
		return
	}
	s := r.booked[suspect.of]
	if s == nil {
		s = new(session)
		r.sessions = append(r.sessions, s)
		r.booked[suspect.of] = s
		r.booked[partner.of] = s
	}
	t := Trial{Point: pointOf(r.links.Group(retest.Group).Example), From: suspect, To: partner, FromHost: fromHost}
	t.Bidirectional = false
	reversed := !retest.Sends
	if t.IsLatency() {
		reversed = partner.of.place < suspect.of.place
	}
	if reversed {
		t.From, t.To = partner, suspect
	}
	if !slices.Contains(s.trials, t) {
		s.trials = append(s.trials, slices.Repeat([]Trial{t}, retest.Times)...)
	}
}

// partnerFor takes the nearest of the partners with most merit, which likely shares a switch.
// It returns nil, and that one exists, where they are all busy in this round.
func (r *roster) partnerFor(retest blame.Retest, suspect *Rail) (chosen *Rail, exists bool) {
	free := func(m *member) bool { return r.booked[m] == r.booked[suspect.of] }
	cost := func(m *member) int {
		distance := max(m.place-suspect.of.place, suspect.of.place-m.place)
		if r.suspected[m.host] {
			distance += len(r.members)
		}
		return distance
	}
	best := blame.Unfit
	for i := 0; i < len(r.members) && !retest.OfLink; i++ {
		m := r.members[i]
		if m == suspect.of || !m.usable() {
			continue
		}
		partner := m.opposite(suspect)
		if partner == nil {
			continue
		}
		merit := retest.Merit(partner.Place)
		if merit > best {
			best = merit
			chosen = nil
		}
		if merit == best && merit > blame.Unfit && free(m) && (chosen == nil || cost(m) < cost(chosen.of)) {
			chosen = partner
		}
	}
	if best > blame.Unfit || retest.Partner == nil {
		return chosen, best > blame.Unfit
	}
	partner := r.railAt(*retest.Partner)
	if partner != nil && free(partner.of) {
		return partner, true
	}
	return nil, partner != nil
}
