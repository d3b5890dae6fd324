package export

import (
	"io"
	"strings"
	"time"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
	"ridgeline/internal/render/workbook"
	"ridgeline/internal/shell"
)

// Workbook has sheets for the verdict, the findings, the hosts and what was not tested, and then one for each suite.
func Workbook(w io.Writer, in render.Input) error {
	s := surveyOf(in)
	verdict := [][]string{{"Verdict", s.verdict(in)}}
	for _, suite := range s.suites {
		verdict = append(verdict, []string{suite, s.tally(suite)})
	}
	var suites []workbook.Tab
	for _, sheet := range render.Sheets(in) {
		rows := sheet.Rows(in.Runs)
		if rows > 0 {
			suites = append(suites, workbook.Records(sheet, in.Runs))
		}
		if note := workbook.Cut(rows); note != "" {
			verdict = append(verdict, []string{"Sheet " + sheet.Suite, note})
		}
	}
	for _, run := range in.Runs {
		verdict = append(verdict, origin(run)...)
	}

	findings := [][]string{{"level", "kind", "at", "summary", "evidence", "remedy", "reproduce"}}
	for _, f := range failuresFirst(in.Findings) {
		findings = append(findings, []string{string(f.Level), f.Kind, places(f, 1000), f.Summary, strings.Join(f.Evidence, " | "), f.Remedy, f.Reproduce})
	}
	hosts := [][]string{{"host", "state", "why"}}
	for _, host := range s.hostNames() {
		hosts = append(hosts, []string{host, s.hosts[host].State.String(), s.hosts[host].Why})
	}
	gaps := [][]string{{"suite", "status", "cases", "reason", "such as"}}
	for _, g := range s.gaps {
		gaps = append(gaps, []string{g.suite, string(g.status), human.Plural(g.cases, "case"), g.reason, strings.Join(g.places, ", ")})
	}
	return workbook.WriteTabs(w, append([]workbook.Tab{
		workbook.Words("Verdict", []int{20, 110}, verdict),
		workbook.Words("Findings", []int{8, 18, 28, 70, 90, 70, 70}, findings),
		workbook.Words("Hosts", []int{28, 12, 100}, hosts),
		workbook.Words("Untested", []int{16, 10, 10, 90, 70}, gaps),
	}, suites...))
}

// origin is pairs of a name and a value.
func origin(run record.Run) [][]string {
	rows := [][]string{{"Run", run.Name}}
	if m := run.Manifest; m != nil {
		rows = append(rows, []string{"Command", shell.Line(m.RedactedCommand()...)}, []string{"Started", m.Started.UTC().Format(time.DateTime + " UTC")},
			[]string{"Ridgeline", m.Version}, []string{"Inventory", human.Plural(len(m.Inventory), "node")})
	}
	for _, warning := range run.Warnings {
		rows = append(rows, []string{"Warning", warning})
	}
	return rows
}
