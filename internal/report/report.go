// Package report renders records and findings: on a terminal, as JSON and CSV, and as one offline page.
// It never measures and never judges.
//
// A suite's part of each report comes from a section. A suite without one gets plain tables.
package report

import (
	"fmt"
	"slices"

	"ridgeline/internal/result"
)

// Input is everything that a report says.
type Input struct {
	Runs     []result.Run
	Findings []result.Finding
	Verdict  result.Verdict
}

// A File belongs in the run's directory.
type File struct {
	Name string
	Data []byte
}

// A section presents one suite. The runs that it is given hold only that suite's records.
type section interface {
	// tabulate prints the first of the records, and any that share its row, and returns how many that was.
	tabulate(t *Table, records []result.Record) (taken int)
	// summarise writes the headline figures that follow the table.
	summarise(t *terminal, runs []result.Run)
	// articles are the suite's part of the page.
	articles(runs []result.Run) []article
	exports(runs []result.Run) ([]File, error)
}

var sections = map[string]section{
	result.Roofline:   roofline{},
	result.Collective: collective{},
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
		for _, r := range run.Records {
			if !slices.Contains(names, r.Suite) {
				names = append(names, r.Suite)
			}
		}
	}
	return names
}

// only returns the runs, with just one suite's records in each.
func (in Input) only(suite string) []result.Run {
	runs := slices.Clone(in.Runs)
	for i, run := range runs {
		runs[i].Records = filter(run.Records, func(r result.Record) bool { return r.Suite == suite })
	}
	return runs
}

// Files returns report.html and each suite's exports, such as roofline.csv and the chart.
func Files(in Input) ([]File, error) {
	page, err := renderPage(in)
	if err != nil {
		return nil, fmt.Errorf("report.html: %w", err)
	}
	files := []File{{"report.html", page}}
	for _, suite := range in.suites() {
		exports, err := sectionOf(suite).exports(in.only(suite))
		if err != nil {
			return nil, fmt.Errorf("exporting %s: %w", suite, err)
		}
		files = append(files, exports...)
	}
	return files, nil
}
