package view

import (
	"slices"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// Input is what a suite's views are made from. The runs hold every suite's records.
type Input struct {
	Runs     []record.Run
	Findings []record.Finding
	Suites   Suites
}

// SuiteNames lists the suites that have records, in the order they ran.
func (in Input) SuiteNames() (names []string) {
	for _, run := range in.Runs {
		for i := range run.Records {
			if suite := run.Records[i].Suite; !slices.Contains(names, suite) {
				names = append(names, suite)
			}
		}
	}
	// A suite that left something out may have recorded that before its turn.
	isOtherCommand := func(run record.Run) bool { return run.Manifest.Subcommand() != "run" }
	if !slices.ContainsFunc(in.Runs, isOtherCommand) {
		slices.SortStableFunc(names, func(a, b string) int { return in.Suites.Index(a) - in.Suites.Index(b) })
	}
	return names
}

// Only returns the runs, with a copy of just one suite's records in each.
func (in Input) Only(suite string) []record.Run {
	runs := slices.Clone(in.Runs)
	for i, run := range runs {
		runs[i].Records = RecordsOf(run, suite)
	}
	return runs
}

// RecordsOf copies one suite's records from a run.
func RecordsOf(run record.Run, suite string) []record.Record {
	return partition.Filter(run.Records, func(r record.Record) bool { return r.Suite == suite })
}

// BlamedPlaces is the set of places that the findings name.
func (in Input) BlamedPlaces() map[record.Place]bool {
	blamed := map[record.Place]bool{}
	for _, finding := range in.Findings {
		for _, at := range finding.At {
			blamed[at] = true
		}
	}
	return blamed
}

// RunSuffix is the run's name in brackets, to follow a title. It is "" where there is only one run.
func (in Input) RunSuffix(run record.Run) string {
	if !SeveralRuns(in.Runs) {
		return ""
	}
	return WrapUnlessEmpty(" (", run.Name, ")")
}

// HasMeasurements reports whether a run has any measured record, and not just points that the user supplied.
func HasMeasurements(run record.Run) bool {
	return slices.ContainsFunc(run.Records, func(r record.Record) bool { return !r.Supplied() })
}

// SeveralRuns reports whether more than one run has measurements. A result must then be named by its run as well as its host.
func SeveralRuns(runs []record.Run) bool { return len(partition.Filter(runs, HasMeasurements)) > 1 }
