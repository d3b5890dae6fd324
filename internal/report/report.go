// Package report renders records and findings: on a terminal, as JSON and CSV, and as one offline page.
// It never measures and never judges.
//
// A suite's part of each report comes from a section. A suite without one gets plain tables.
package report

import (
	"io"
	"slices"

	"ridgeline/internal/result"
)

// Input is everything that a report says.
type Input struct {
	Runs     []result.Run
	Findings []result.Finding
	Verdict  result.Verdict
}

// A File belongs in the run's directory. It is rendered as it is written.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// A section presents one suite. It picks that suite's records from the input.
type section interface {
	// tabulate prints the first of the records, and any that share its row, and returns how many that was.
	tabulate(t *Table, records []result.Record) (taken int)
	// summarise writes the headline figures that follow the table.
	summarise(t *terminal, in Input)
	// publish returns the suite's part of the page, and its exports.
	publish(in Input) ([]article, []File)
}

var sections = map[string]section{
	result.Roofline:    roofline{},
	result.Collective:  collective{},
	result.Fabric:      fabric{},
	result.GroupedGEMM: grouped{},
	result.MoE:         moe{},
	result.Distance:    distance{},
	result.BurnIn:      burnIn{},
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
	return names
}

// only returns the runs, with a copy of just those suites' records in each.
func (in Input) only(suites ...string) []result.Run {
	runs := slices.Clone(in.Runs)
	for i, run := range runs {
		runs[i].Records = filter(run.Records, func(r result.Record) bool { return slices.Contains(suites, r.Suite) })
	}
	return runs
}

// Files returns report.html and each suite's exports, such as roofline.csv and the chart.
func Files(in Input) []File {
	var articles []article
	files := []File{{"report.html", func(w io.Writer) error { return writePage(w, in, articles) }}}
	for _, suite := range in.suites() {
		more, exports := sectionOf(suite).publish(in)
		articles, files = append(articles, more...), append(files, exports...)
	}
	return files
}
