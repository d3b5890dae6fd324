// Package blame finds the part that makes measurements between two endpoints slow, and the retests that would settle an open question.
//
// A pair is as slow as its worse end, so a good measurement clears both ends and a bad one makes both suspects.
// The analysis is a pure function of its input. A planner asks it what to run next, and the judge asks it what to conclude.
// docs/blame.md gives the three steps: baseline, localize and confirm. These rules complete them.
//
// An error is bad but is no score, so it moves no baseline. A small fleet with a suspect or a wide scatter is screened twice more,
// and the repeats give its noise. Where healthy links are far faster alone than under load, retests are compared with each other.
//
// A link goes by its retests if it has any, and otherwise by most of its scores. One lucky score does not clear an endpoint.
// A faulty endpoint accounts for its own bad links, unless one is much slower than the rest. A fault in one peer group accounts for
// a link in another only if that link is an error, is only slightly slow, or has no other link there to clear the endpoint.
//
// Confirming an endpoint takes three bad measurements in all, or six near the noise of a small fleet. Where healthy links dip, it
// takes up to eight, until chance would give under 0.01 such parts in the fleet. Without retests, the typical score must be further
// under the baseline than the worst of so many healthy ones would be, and 16% under in a small sample. Errors confirm an endpoint that
// fails with cleared partners, but a path only after retests, since they may be the set-up's.
package blame

import "ridgeline/internal/record"

// DefaultTolerance is the share by which a measurement may fall under its baseline.
const DefaultTolerance = 0.10

// LatencyTolerance lets a latency be twice the baseline, since a far pair crosses more switches than a near one.
const LatencyTolerance = 0.5

// A Measurement is one attempt to move data between two endpoints. From and To are equal for a test within one endpoint.
type Measurement struct {
	From, To *record.Place
	// Score is positive, and higher is better. It is ignored where Failed is set.
	Score float64
	// Failed marks an attempt that gave no score.
	Failed bool
	// BothWays marks a score that either direction can lower.
	BothWays bool
	// Retest marks a measurement that had its hosts to itself. The others are screening: the first pass, in which many pairs run at
	// once.
	Retest bool
	// Shared marks a retest that ran beside other pairs, whose traffic may have slowed it on the way.
	Shared bool
	// Ends numbers From and To for the caller's own use, and is never read.
	Ends [2]int32
	// Record is handed back as evidence, and never read.
	Record *record.Record
}

// A PeerGroup is a set of measurements that should all score the same: one test and size on one kind of hardware.
type PeerGroup struct {
	Measurements []Measurement
	// Tolerance is the share by which a score may fall under the baseline, however steady the scores are.
	Tolerance float64
	// Threshold is the least score that the user accepts, or 0.
	Threshold float64
	// Inherited is the baseline of the run that this one retests. Only its Median and Limit are read.
	Inherited Baseline
	// Retestable says that retests can be run, unlike for imported logs. A fault is then confirmed only by retests.
	Retestable bool
	// Intermittent says that a faulty endpoint passes at times, as one that corrupts data does.
	Intermittent bool
	// Secondary marks a size of a sweep other than the first, which is the one that shows a fault most clearly. NextSize is the group
	// of the size after this one.
	Secondary bool
	NextSize  *PeerGroup

	// Baseline is set by Analyse.
	Baseline Baseline
	// Dips is set by Analyse. It lists the slow screening records that are attributed to noise, and not to a fault.
	Dips []*record.Record
}

// Kinds of conclusion.
const (
	// Device is an endpoint that is bad with its partners, which are good with others.
	Device = "device"
	// Path is two endpoints that are bad with each other, and good with others.
	Path = "path"
	// Unresolved is suspects that the measurements cannot separate.
	Unresolved = "unresolved"
	// Congestion is endpoints that are slow in every screening, and good in retests.
	Congestion = "congestion"
	// Intermittent is a link that was severely slow at one time, and good at another.
	Intermittent = "intermittent"
)

// A Conclusion is about one endpoint or one link, in one peer group.
type Conclusion struct {
	Kind  string
	At    []record.Place
	Group *PeerGroup
	// Slow and Failed are the evidence against it. Good are the retests that narrowed it down.
	Slow, Failed, Good []*record.Record
	// Confirmed says that neither chance nor the set-up explains the evidence.
	Confirmed bool
	// Severe says that a link stayed under a tenth of the baseline.
	Severe bool
	// LikelyChance marks an unconfirmed path of the kind that any large fleet has by chance.
	LikelyChance bool
	// OnlySending and OnlyReceiving say that a device's other direction is good.
	OnlySending, OnlyReceiving bool
	// Retest describes how to measure a faulty device once more, in the direction in which it is faulty.
	Retest Retest
}

// An Analysis is what the measurements show so far.
type Analysis struct {
	// Conclusions may name a part once for each peer group and direction.
	Conclusions []Conclusion
	// Repeats are the groups that have a suspect or a wide scatter, and too few scores to show their noise.
	// They should be screened twice more.
	Repeats []*PeerGroup
	// Retests would each settle an open question. They are in the order of the groups.
	Retests []Retest
	// Reloads are screening records of links that may be congested. Their rounds should be run again.
	Reloads []*record.Record

	// confirmedIn has the first group in which each endpoint was confirmed faulty.
	confirmedIn map[endpoint]*graph
	// settled has the links, in both directions, on which a group has reached a final conclusion.
	settled map[link]bool
	accused map[string]bool
}

// Analyse takes groups that share their endpoints. Retests are asked for in the earlier groups first.
func Analyse(groups ...*PeerGroup) *Analysis {
	a := &Analysis{confirmedIn: map[endpoint]*graph{}, settled: map[link]bool{}, accused: map[string]bool{}}
	names := &endpoints{index: map[record.Place]endpoint{}}
	var graphs []*graph
	byGroup := map[*PeerGroup]*graph{}
	for _, group := range groups {
		group.Baseline = baselineOf(group)
		group.Dips = nil
		if g := newGraph(group, names); g != nil {
			graphs = append(graphs, g)
			byGroup[group] = g
		}
	}
	for _, g := range graphs {
		g.nextSize = byGroup[g.NextSize]
		g.localize()
		a.concludeEndpoints(g)
	}
	for _, g := range graphs {
		a.retestEndpoints(g)
		for _, l := range g.links {
			a.examineLink(g, l)
		}
	}
	for _, group := range groups {
		if g := byGroup[group]; group.lacksRepeats() && (group.IsNoisy() || g != nil && g.hasMildSuspect()) {
			a.Repeats = append(a.Repeats, group)
		}
	}
	for _, c := range a.Conclusions {
		for _, at := range c.At {
			a.accused[at.Host] = a.accused[at.Host] || c.Kind == Device || c.Kind == Unresolved
		}
	}
	return a
}

// OfKind returns the conclusions of one kind.
func (a *Analysis) OfKind(kind string) []Conclusion {
	var found []Conclusion
	for _, c := range a.Conclusions {
		if c.Kind == kind {
			found = append(found, c)
		}
	}
	return found
}

// Accused maps each host that is faulty or suspect to true. The ends of a faulty path are neither.
func (a *Analysis) Accused() map[string]bool { return a.accused }
