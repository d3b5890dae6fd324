package fabric

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/result"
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
}

// retest returns nothing if none of the retests has a partner.
func (p *Plan) retest(retests []blame.Retest) (cases []suite.Case) {
	r := roster{Plan: p, booked: map[*member]*session{}, suspected: map[string]bool{}}
	for _, retest := range retests {
		if r.suspected[retest.Suspect.Host] = true; retest.OfLink() {
			r.suspected[retest.Partner.Host] = true
		}
	}
	for _, retest := range retests {
		r.book(retest)
	}
	turns := 0
	for _, s := range r.sessions {
		turns = max(turns, len(s.trials))
	}
	if turns > 0 {
		p.attempt++
	}
	for turn := range turns {
		cases = append(cases, &step{Plan: p, title: fmt.Sprint("retest ", p.attempt), round: p.round, attempt: p.attempt, trials: func() (meetings [][]Trial) {
			for _, s := range r.sessions {
				if turn < len(s.trials) {
					meetings = append(meetings, s.trials[turn:turn+1])
				}
			}
			return meetings
		}})
	}
	return cases
}

func (r *roster) railAt(at result.Place) *Rail {
	if m := r.byHost[at.Host]; m != nil && m.usable() {
		return m.rail(at.Device)
	}
	return nil
}

func (r *roster) book(retest blame.Retest) {
	suspect := r.railAt(retest.Suspect)
	if suspect == nil {
		return
	}
	partner := r.partnerFor(retest, suspect)
	if partner == nil {
		return
	}
	s := r.booked[suspect.of]
	if s == nil {
		s = new(session)
		r.sessions, r.booked[suspect.of], r.booked[partner.of] = append(r.sessions, s), s, s
	}
	t := Trial{Point: pointOf(retest.Example), From: suspect, To: partner, FromHost: retest.FromHost}
	if t.Bidirectional = false; t.latency() && partner.of.place < suspect.of.place || !t.latency() && !retest.Sends {
		t.From, t.To = partner, suspect
	}
	if !slices.Contains(s.trials, t) {
		s.trials = append(s.trials, slices.Repeat([]Trial{t}, retest.Times)...)
	}
}

// partnerFor waits for the most telling kind of partner, and takes the nearest of them: it likely shares a switch.
func (r *roster) partnerFor(retest blame.Retest, suspect *Rail) (chosen *Rail) {
	free := func(m *member) bool { return r.booked[m] == r.booked[suspect.of] }
	cost := func(m *member) int {
		distance := max(m.place-suspect.of.place, suspect.of.place-m.place)
		if r.suspected[m.host] {
			distance += len(r.members)
		}
		return distance
	}
	best := blame.Unfit
	for i := 0; i < len(r.members) && !retest.OfLink(); i++ {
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
			best, chosen = merit, nil
		}
		if merit == best && merit > blame.Unfit && free(m) && (chosen == nil || cost(m) < cost(chosen.of)) {
			chosen = partner
		}
	}
	if best == blame.Unfit && retest.Partner != nil {
		if partner := r.railAt(*retest.Partner); partner != nil && free(partner.of) {
			return partner
		}
	}
	return chosen
}
