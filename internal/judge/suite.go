package judge

import (
	"ridgeline/internal/compare"
	"ridgeline/internal/record"
)

// A Suite says how one suite's records are judged. Every field but the record.Suite is optional.
// With only a name, a scope and a metric, a suite gets outliers, expectations, requirements, retests and comparisons.
type Suite struct {
	record.Suite

	// Checks draw the suite's own findings.
	Checks []Check
	// Describe names a record's case in a few words. The default is DescribeCase.
	Describe func(record.Record) string
	// Reproduce adds flags to "ridgeline NAME", so that it measures a record's case again. The default is --device.
	// The judge then adds the host of a single node's record, and the seed, unless the scope is Pairs.
	Reproduce func(*Command, Run, record.Record)
	// Headlines returns the one or two results that stand for the suite in a run's overview.
	// The default is its first case, in the first of its Metrics.
	Headlines func(Run) []Headline

	// OfOneDevice reports whether a record shows the health of one device, so that its peers are the other devices of that model.
	// By default every record of a PerDevice or PerNode suite does.
	OfOneDevice func(*record.Record) bool
	// FindsOwnOutliers marks those records of one device that the suite's Checks compare with their peers, in place of the judge.
	FindsOwnOutliers func(*record.Record) bool
	// IsLoad marks a record that sums up a sustained load on one device. Fleet.LoadShortfalls compares those.
	IsLoad func(*record.Record) bool
	// FindsOwnCulprit marks the wrong records whose cause may be another device. The suite's Checks say which, in place of the judge.
	FindsOwnCulprit func(*record.Record) bool
	// DeviceInfo returns what a record shows of its device, for a journal that has no inventory. Unknown is zero.
	DeviceInfo func(*record.Record) (model string, powerLimitW float64)
	// PartOf returns what a record shows of the identity of the part that it is of.
	PartOf func(*record.Record) record.Part
	// Inventories returns the hardware of each node of a good run, for an expectations file.
	Inventories func(Run) []record.ExpectedInventory
	// IsThrottled takes one device's records of the suite, and reports whether it was throttled for long enough to fail.
	// By default they are pooled with those of other suites.
	IsThrottled func([]*record.Record) bool

	// HasBaseline marks the records of a Pairs or Group suite that an expectations file covers. By default, all of a first attempt do.
	HasBaseline func(*record.Record) bool
	// SweepParams are the params that vary along a sweep of sizes. Only the last size gets an expectation.
	SweepParams []string
	// RetestBaselines returns the baselines of the suite's Checks, which a retest of the run inherits.
	RetestBaselines func(Run) []record.Baseline
	// NeedsNarrowing answers Judge.NeedsNarrowing for a Group suite.
	NeedsNarrowing func(run Run, whole *record.Record) (slow bool, limit float64)

	// Selected reports whether `ridgeline run` includes the suite, given the values of --suite.
	// By default it does if it is among them, or if there are none.
	Selected func(m *record.Manifest, named []string) bool
	// UsesEveryGPU marks a Group suite that `ridgeline run` gives a rank on every GPU.
	UsesEveryGPU bool
	// GPUsUsed counts the GPUs of a group's record that does not list its ranks.
	GPUsUsed func(*record.Record) int
	// UntestedHint is added to the remedy for a part that the suite did not test.
	UntestedHint string
	// ScopeLimit says in a few words how the suite tested less than it could, or returns "".
	ScopeLimit func(Run) string

	// Matching says how `ridgeline compare` pairs up the cases of two runs.
	Matching compare.Matching
}

// A Check is one source of findings. The checks of a run are called concurrently, each with all of its records.
type Check struct {
	// Order places its findings among others of the same severity, lowest first. Without one they come last.
	Order int
	Find  func(Run) []record.Finding
}

// The orders of the checks that apply to every suite. A suite's check follows one by adding a small number to it.
const (
	OrderWrongResults = 100 * (iota + 1)
	OrderInventory
	OrderOutliers
	OrderThrottling
	OrderInvalid
	OrderExpectations
	orderLast
)

// matches applies an optional predicate, which is false if it is not set.
func matches(predicate func(*record.Record) bool, r *record.Record) bool {
	return predicate != nil && predicate(r)
}
