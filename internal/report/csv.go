package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/report/human"
	"ridgeline/internal/result"
)

// CSV writes roofline.csv, or collective.csv for runs that have collectives and no roofline.
func CSV(w io.Writer, in Input) error {
	if suites := in.suites(); slices.Contains(suites, result.Collective) && !slices.Contains(suites, result.Roofline) {
		return collectiveSheet.write(w, in.only(result.Collective))
	}
	return rooflineSheet.write(w, in.only(result.Roofline))
}

// A sheet has a row for each record that it takes, with an empty cell for what was not measured.
type sheet struct {
	takes   func(result.Record) bool
	columns []csvColumn
}

type csvColumn struct {
	name  string
	value func(csvRow) string
}

func (s sheet) file(name string, runs []result.Run) File {
	return File{name, func(w io.Writer) error { return s.write(w, runs) }}
}

func (s sheet) write(w io.Writer, runs []result.Run) error {
	out := csv.NewWriter(w)
	cells := make([]string, len(s.columns))
	for i, c := range s.columns {
		cells[i] = c.name
	}
	out.Write(cells) // Error reports any failure
	for _, run := range runs {
		for _, r := range filter(run.Records, s.takes) {
			for i, c := range s.columns {
				cells[i] = spreadsheetText(c.value(csvRow{r, run.Name}))
			}
			out.Write(cells)
		}
	}
	out.Flush()
	return out.Error()
}

// A csvRow is a record and the run that it came from.
type csvRow struct {
	result.Record
	run string
}

func csvParam(name string) func(csvRow) string {
	return func(r csvRow) string { return r.Params.Text(name) }
}

func csvMetric(name string) func(csvRow) string {
	return func(r csvRow) string { return csvNumber(metric(r.Record, name)) }
}

// csvNumber keeps more digits than any timing has, and none of a division's noise.
func csvNumber(v float64, ok bool) string {
	if !ok {
		return ""
	}
	return strconv.FormatFloat(v, 'g', 10, 64)
}

// spreadsheetText stops a spreadsheet from running a cell as a formula. No figure here is negative.
func spreadsheetText(text string) string {
	text = human.Printable(text)
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}
