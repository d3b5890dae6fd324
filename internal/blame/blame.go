// Package blame works out which part makes a link slow, and which retest would settle a doubt.
//
// A pair is as slow as its worse end, so a good figure clears both ends and a slow one accuses both. Sending and
// receiving are judged apart. The analysis is a pure function of the records: the planner asks it what to run next,
// the judge asks it what to conclude, and so a stored run is judged as it was when it ran.
package blame

import (
	"cmp"
	"slices"

	"ridgeline/internal/result"
)

// UsualTolerance is the share by which a link may fall under the median of its like.
const UsualTolerance = 0.10

// Kinds of conclusion.
const (
	Device     = "device"
	Path       = "path"
	Congestion = "congestion"
	Unresolved = "unresolved"
)

// A Conclusion is about one port, or one link.
type Conclusion struct {
	Kind string
	At   []result.Place
	Like *Like
	// Slow accuse. Good are the retests that narrowed it down.
	Slow, Good []*result.Record
	// Firm is false where the figures could still be chance, or a fault of the set-up.
	Firm bool
	// OnlySending and OnlyReceiving say that a device's other direction is known to be fine.
	OnlySending, OnlyReceiving bool
	// FromHost is a device's retest from host memory. If it was good, the link is sound and the GPU's path is not.
	FromHost     *result.Record
	FineFromHost bool
}

// An Analysis is what the records show so far.
type Analysis struct {
	// Likes are in order of weight: the first is the run's main bandwidth point, if it has one.
	Likes       []*Like
	Conclusions []Conclusion
	// Unsettled are slow figures between sound ports, which were neither confirmed nor cleared.
	Unsettled []*result.Record
	// Retests would each settle a doubt. The most telling come first.
	Retests []Retest
	// Reloads are slow screening records whose whole round should be repeated, at their point.
	Reloads []*result.Record

	ports ports
	// retested says that the records are of a run that could retest.
	retested bool
	// lost are the hosts that could no longer be reached.
	lost map[string]bool
	// guilty has the like in which each blamed port was first found out.
	guilty map[port]*Like
	// claimed ports have a conclusion or a retest in a weightier like. One size is enough for either.
	claimed map[port]*Like
}

// Analyse looks at the records of links, and ignores the rest. A tolerance of 0 means the usual.
// The records of a run that was cut short are still owed their retests.
func Analyse(records []result.Record, tolerance float64, cutShort bool) *Analysis {
	a := &Analysis{retested: cutShort, lost: map[string]bool{}, guilty: map[port]*Like{}, claimed: map[port]*Like{}}
	a.sort(records)
	var tallies []*tally
	for _, like := range a.Likes {
		if like.calibrate(a.ports.count(), cmp.Or(tolerance, UsualTolerance)); like.anySlow() {
			tallies = append(tallies, newTally(like, &a.ports))
		}
	}
	markLeads(tallies)
	for _, t := range tallies {
		a.convict(t)
	}
	for _, t := range tallies {
		for _, l := range t.order {
			if l.lead != nil {
				a.follow(t, l)
			}
		}
	}
	return a
}

// OfKind picks out some of the conclusions.
func (a *Analysis) OfKind(kind string) []Conclusion {
	return slices.DeleteFunc(slices.Clone(a.Conclusions), func(c Conclusion) bool { return c.Kind != kind })
}

// Accused has the hosts that any conclusion names.
func (a *Analysis) Accused() map[string]bool {
	hosts := map[string]bool{}
	for _, c := range a.Conclusions {
		for _, at := range c.At {
			hosts[at.Host] = true
		}
	}
	return hosts
}
