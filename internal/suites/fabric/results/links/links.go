// Package links indexes a run's fabric records by point, step, port and node. There may be millions, so it copies none. A point is one
// test at one message size and QP count, and a step is the links that ran it at once. A rail is the same port of every node. Screening
// is the first pass over the fleet, as opposed to retests.
package links

import (
	"slices"

	"ridgeline/internal/record"
)

// A Link is one measurement between two ports, or an attempt at one.
type Link struct {
	// Value is in Gbit/s, or in microseconds for a latency. It is 0 where there is no result.
	Value float64
	// From and To index Fleet.Ports.
	From, To int32
	// Index is the record's place in its run.
	Index int32
	// Ceiling is the most Gbit/s that the link could carry, or 0 where that is unknown.
	Ceiling float32
	// Gated is true if the user gave the link a threshold, and Missed if it did not meet it.
	Gated, Missed, Skipped bool
}

// Measured reports whether the link has a result.
func (l Link) Measured() bool { return l.Value > 0 }

// A Fleet is the index of one run's fabric records.
type Fleet struct {
	Run   record.Run
	Nodes []Node
	Ports []Port
	// Rails is the number of rails of the node that has most.
	Rails int
	// Steps are in the order they ran. Screened has the same links by point, without the retests.
	Steps    []*Step
	Screened []*Screening
	// Notes index the records that have no peer.
	Notes []int

	// Labels are those of every measurement, each once.
	Labels []string

	portOf map[record.Place]int32
}

// Read indexes a run, or a part of one. It ignores the records of other suites.
func Read(run record.Run) *Fleet {
	f := &Fleet{Run: run, portOf: map[record.Place]int32{}}
	f.addInventory()
	steps := map[Stage]*Step{}
	step := new(Step)
	var kind TestKind // parsed once for each run of records of one test
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != record.Fabric {
			continue
		}
		if r.Peer == nil {
			f.Notes = append(f.Notes, i)
			continue
		}
		if r.Case != step.Test {
			kind = ParseTest(r.Case)
		}
		stage := Stage{Point: pointOf(r, kind), Round: r.Round, Attempt: r.Attempt}
		if stage != step.Stage || step.Links == nil {
			capacity := min(len(step.Links), maxPreallocatedLinks)
			step = steps[stage]
			if step == nil {
				step = &Step{Stage: stage, Links: make([]Link, 0, capacity)}
				steps[stage] = step
				f.Steps = append(f.Steps, step)
			}
		}
		step.add(f, r, i)
	}
	f.assignNodesAndRails()
	f.splitDirections()
	f.groupByPoint()
	f.Labels = f.labels()
	return f
}

// maxPreallocatedLinks bounds the capacity of a new step, which is taken to be as long as the one before.
const maxPreallocatedLinks = 8192

// Record returns the record that the link was read from.
func (f *Fleet) Record(l Link) *record.Record { return &f.Run.Records[l.Index] }

// Empty reports whether the run has no fabric record, or only the one that a single node is too few.
func (f *Fleet) Empty() bool {
	onlySkipped := len(f.Notes) == 1 && f.Run.Records[f.Notes[0]].Status == record.Skipped
	return len(f.Steps) == 0 && (len(f.Notes) == 0 || onlySkipped)
}

func (f *Fleet) labels() (labels []string) {
	for _, step := range f.Steps {
		for _, label := range f.Record(step.Links[0]).Labels {
			// A retest from host memory does not make the run one from host memory.
			onlyOfRetest := step.Attempt != 0 && label == record.LabelHostMemory && len(f.Screened) > 0
			if !onlyOfRetest && !slices.Contains(labels, label) {
				labels = append(labels, label)
			}
		}
	}
	return labels
}
