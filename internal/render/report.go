// Package render renders records and findings: on a terminal, as JSON and CSV, and as one offline page.
// It never measures and never judges.
//
// A suite's part of each report comes from a section. A suite without one gets plain tables.
package render

import (
	"io"
	"slices"
	"sync"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Input is everything that a report says.
type Input struct {
	Runs     []record.Run
	Findings []record.Finding
	Verdict  record.Verdict
	// Judge drew the findings, and Suites say how each suite's records are shown.
	Judge  judge.Judge
	Suites []view.Suite
	// Folder is where the page goes, for its links to logs. "" is the run's own.
	Folder string

	memo *sync.Map
}

// A File belongs in the run's directory. It is rendered as it is written.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// A section presents one suite. It picks that suite's records from the input.
type section interface {
	// tabulate prints the first of the records, and any that share its row, and returns how many that was.
	tabulate(t *Table, records []record.Record) (taken int)
	// summarise writes the headline figures that follow the table.
	summarise(t *terminal, in Input)
	// publish returns the suite's part of the page, and its exports.
	publish(in Input) ([]article, []File)
}

var sections = map[string]section{
	record.Roofline:    roofline{},
	record.Collective:  collective{},
	record.Fabric:      fabric{},
	record.GroupedGEMM: grouped{},
	record.MoE:         moe{},
	record.Distance:    distance{},
	record.BurnIn:      burnIn{},
}

func sectionOf(suite string) section {
	if s, ok := sections[suite]; ok {
		return s
	}
	return generic{suite}
}

// suites lists the suites that have records, in the order they ran.
func (in Input) suites() (names []string) {
	for _, run := range in.Runs {
		for i := range run.Records {
			if suite := run.Records[i].Suite; !slices.Contains(names, suite) {
				names = append(names, suite)
			}
		}
	}
	// A suite that left something out may have said so before its turn.
	turn := func(suite string) int { return slices.Index(record.Stages, suite) }
	if len(in.Runs) == 1 && commandOf(in.Runs[0]) == "run" {
		slices.SortStableFunc(names, func(a, b string) int { return turn(a) - turn(b) })
	}
	return names
}

// only returns the runs, with a copy of just those suites' records in each.
func (in Input) only(suites ...string) []record.Run {
	runs := slices.Clone(in.Runs)
	for i, run := range runs {
		runs[i].Records = nil
		for k := range run.Records {
			if slices.Contains(suites, run.Records[k].Suite) {
				runs[i].Records = append(runs[i].Records, run.Records[k])
			}
		}
	}
	return runs
}

// Files returns report.html, and then each suite's exports, such as roofline.csv and the chart. They may be written at once.
func Files(in Input) []File {
	var chapters []chapter
	files := []File{{"report.html", func(w io.Writer) error { return writePage(w, in, chapters) }}}
	for _, suite := range in.suites() {
		more, exports := sectionOf(suite).publish(in)
		chapters, files = append(chapters, chapter{suiteTitle(suite), more}), append(files, exports...)
	}
	return files
}

func measured(run record.Run) bool {
	return slices.ContainsFunc(run.Records, func(r record.Record) bool { return !r.Supplied() })
}

// severalRuns says whether a host's name is too little to tell results apart.
func severalRuns(runs []record.Run) bool { return len(filter(runs, measured)) > 1 }

func (in Input) suffix(run record.Run) string {
	if !severalRuns(in.Runs) {
		return ""
	}
	return around(" (", run.Name, ")")
}

func commandOf(run record.Run) string { return run.Manifest.Subcommand() }
