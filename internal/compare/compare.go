// Package compare says what changed between old runs and new ones, beyond noise and drift. It is pure.
//
// A result's family is its case at many places, or else its sweep at one place, or else its suite. With several runs on a side, the
// drift is how far they differ in that result or in its family, whichever is more. With one run a side, it is the scatter of the
// family's changes, without those that stand out. A family that moved as a whole has regressed if its median is beyond the drift.
// Where changes scatter widely, no loss is confirmed on a device that a new run saw busy.
package compare

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// DefaultTolerance is the share by which a result may get worse.
const DefaultTolerance = 0.05

// An Outcome is what became of a case. They are in order, worst first.
type Outcome int

const (
	NowWrong Outcome = iota
	Regressed
	NowErrors
	StillBroken
	// TooNoisy is worse by more than the tolerance, where the runs cannot tell a regression from drift.
	TooNoisy
	// Unconfirmed is worse by more than the tolerance, and by no more than chance explains.
	Unconfirmed
	Repaired
	Improved
	// Inconclusive is a gain that is not confirmed, or a small change whose interval is too wide to call it small.
	Inconclusive
	// Tolerated is a large change that is within a larger tolerance.
	Tolerated
	Unchanged
)

// outcomeNames are the values in JSON, which scripts depend on.
var outcomeNames = [...]string{
	"now-wrong", "regressed", "now-errors", "still-broken", "too-noisy", "within-noise", "mended", "improved",
	"inconclusive", "within-tolerance", "unchanged",
}

func (o Outcome) String() string { return outcomeNames[o] }

// A Scope says what a Change is of.
type Scope uint8

const (
	OneCase Scope = iota
	// Sender and Receiver are a port's best result with any partner, and Port is the same for a result of both directions.
	Sender
	Receiver
	Port
	// Fleet is the median of all links.
	Fleet
)

// A Change is one result of a case that both runs have. A case with no result on a side has no Metric.
type Change struct {
	Old, New *record.Record
	Outcome  Outcome
	Scope    Scope
	// Place is the port, for a scope that is of one.
	Place         *record.Place
	Metric        *record.Metric
	Before, After float64

	// spread is the standard deviation of log(After/Before), from the samples within the runs.
	// margin is its confidence interval, which includes the drift between runs. Each is zero if it cannot be estimated.
	spread, margin logRange
	// variance is that of log(After/Before), from how the runs of each side differ. freedom is its degrees of freedom.
	variance float64
	freedom  int32
	// work is a number that is the same for one case at every place.
	work int32
	// farApart says that every run of one side is beyondAnyDrift from every run of the other.
	farApart bool
}

// A RunSet is one side of a comparison: at least one run, of the same machines in the same state.
type RunSet []record.Run

// Last returns the run whose inventory stands for the side.
func (s RunSet) Last() record.Run { return s[len(s)-1] }

// Name lists the runs' names.
func (s RunSet) Name() string {
	var names []string
	for _, run := range s {
		names = append(names, run.Name)
	}
	return strings.Join(names, ", ")
}

// Warnings say what could not be read of the runs.
func (s RunSet) Warnings() (warnings []string) {
	for _, run := range s {
		warnings = append(warnings, run.Warnings...)
	}
	return warnings
}

// A Comparison is everything that differs.
type Comparison struct {
	Old, New  RunSet
	Tolerance float64
	// Changes are worst first.
	Changes []Change
	// OnlyOld and OnlyNew have a record for each case that the other run lacks, or skipped.
	OnlyOld, OnlyNew []*record.Record
	// Matching says how cases were matched, where it was not by their identity.
	Matching  []string
	Inventory []Difference

	suites suiteList
	// driftsWidely says that most results drift so far between the runs of one side that a serious regression could pass.
	driftsWidely bool
}

// Runs compares old runs with new ones. The tolerance is a share.
func Runs(suites []Suite, before, after RunSet, tolerance float64) *Comparison {
	c := &Comparison{Old: before, New: after, Tolerance: tolerance, suites: suites}
	m := newMatcher(c)
	m.byIdentity()
	m.acrossMachines()
	m.acrossTools()
	m.byPort()
	c.OnlyOld = m.sides[oldSide].unmatched()
	c.OnlyNew = m.sides[newSide].unmatched()
	c.classify()
	slices.SortStableFunc(c.Changes, func(a, b Change) int {
		if a.Outcome != b.Outcome {
			return int(a.Outcome - b.Outcome)
		}
		if a.Outcome == Improved {
			a, b = b, a
		}
		return cmp.Compare(b.slowdown(), a.slowdown())
	})
	c.Inventory = differences(suites, before.Last(), after.Last())
	return c
}

// With returns the changes that have an outcome.
func (c *Comparison) With(outcome Outcome) []Change {
	first := func(o Outcome) int {
		i, _ := slices.BinarySearchFunc(c.Changes, o, func(change Change, o Outcome) int { return int(change.Outcome - o) })
		return i
	}
	return c.Changes[first(outcome):first(outcome+1)]
}

// Verdict fails the comparison only for a regression or a newly wrong result. For an incomplete comparison, it says why.
func (c *Comparison) Verdict() (verdict record.Verdict, why string) {
	broken := func(r *record.Record) bool {
		status := c.suites.statusOf(r)
		return status == record.Wrong || status == record.Error
	}
	switch {
	case len(c.With(NowWrong))+len(c.With(Regressed)) > 0:
		return record.Failed, ""
	case len(c.With(NowErrors)) > 0:
		return record.Incomplete, "a case that ran before did not finish"
	case slices.ContainsFunc(c.OnlyNew, broken):
		return record.Incomplete, "the new run has a failure that the old one has no case for"
	case len(c.Changes) == 0:
		return record.Incomplete, "the runs have no case in common"
	case !slices.ContainsFunc(c.Changes, func(change Change) bool { return change.Metric != nil }):
		return record.Incomplete, "no case has a result in both runs"
	case slices.ContainsFunc(c.New, record.Run.Unfinished):
		return record.Incomplete, "the new run did not finish"
	case len(c.With(TooNoisy)) > 0:
		return record.Incomplete, "too noisy to tell whether " + human.Plural(len(c.With(TooNoisy)), "result") + " regressed"
	case c.driftsWidely:
		return record.Incomplete, "too noisy to tell: most results drift between runs by enough to hide a regression"
	}
	return record.Passed, ""
}

// statusOf returns a record's status, or Error if it is marked ok but its measurement is impossible.
func (l suiteList) statusOf(r *record.Record) record.Status {
	if l.of(r).Invalid(r) != "" {
		return record.Error
	}
	return r.Status
}
