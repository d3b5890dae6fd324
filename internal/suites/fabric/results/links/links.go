// Package links indexes a run's fabric records by point, step, port and node. There may be millions, so it copies none.
package links

import (
	"slices"
	"strings"

	"ridgeline/internal/record"
)

// A Link is one measurement between two ports, or an attempt at one.
type Link struct {
	// Value is in Gbit/s, or in microseconds for a latency. It is 0 where there is no figure.
	Value float64
	// From and To index Fleet.Ports.
	From, To int32
	// Index is the record's place in its run.
	Index int32
	// Ceiling is 0 where there is none.
	Ceiling                float32
	Gated, Missed, Skipped bool
}

// Measured reports whether the link has a figure.
func (l Link) Measured() bool { return l.Value > 0 }

// A Fleet is what one run says of the fabric.
type Fleet struct {
	Run   record.Run
	Nodes []Node
	Ports []Port
	// Rails is the most that a node has.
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

// FirstAttempt is the number that screening has, whether a journal counts its attempts from 0 or from 1.
func FirstAttempt(records []record.Record) int {
	for i := range records {
		if r := &records[i]; r.Suite == record.Fabric && r.Peer != nil && r.Attempt == 0 {
			return 0
		}
	}
	return 1
}

// Read indexes a whole run. It passes over the records of other suites.
func Read(run record.Run) *Fleet { return ReadPart(run, FirstAttempt(run.Records)) }

// ReadPart indexes some of a run's records. It is told the first attempt, since they may be just a retest's.
func ReadPart(run record.Run, firstAttempt int) *Fleet {
	f := &Fleet{Run: run, portOf: map[record.Place]int32{}}
	f.addInventory()
	steps := map[Stage]*Step{}
	step := new(Step)
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != record.Fabric {
			continue
		} else if r.Peer == nil {
			f.Notes = append(f.Notes, i)
			continue
		}
		point := settingsOf(r.Params)
		point.Test, point.Labels = r.Case, strings.Join(r.Labels, ", ")
		if stage := (Stage{point, r.Round, r.Attempt - firstAttempt}); stage != step.Stage || step.Links == nil {
			likely := len(step.Links)
			if step = steps[stage]; step == nil {
				step = &Step{Stage: stage, Links: make([]Link, 0, min(likely, mostGuessedLinks))}
				steps[stage], f.Steps = step, append(f.Steps, step)
			}
		}
		step.add(f, r, i)
	}
	f.arrange()
	f.splitDirections()
	f.gatherPoints()
	f.Labels = f.labels()
	return f
}

// A step is taken to be as long as the one before, up to this, which saves growing it.
const mostGuessedLinks = 8192

// Record is the link's own.
func (f *Fleet) Record(l Link) *record.Record { return &f.Run.Records[l.Index] }

// Empty reports whether the run has no fabric record, or only a lone node's word that it has no partner.
func (f *Fleet) Empty() bool {
	return len(f.Steps) == 0 && (len(f.Notes) == 0 || len(f.Notes) == 1 && f.Run.Records[f.Notes[0]].Status == record.Skipped)
}

func (f *Fleet) labels() (labels []string) {
	for _, step := range f.Steps {
		for _, label := range f.Record(step.Links[0]).Labels {
			// A retest from host memory does not make the run one from host memory.
			if !slices.Contains(labels, label) && (step.Attempt == 0 || label != record.LabelHostMemory || len(f.Screened) == 0) {
				labels = append(labels, label)
			}
		}
	}
	return labels
}
