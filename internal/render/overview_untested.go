package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file says in a few lines what a run skipped, for the overview. Cases that did not finish are among its problems.

const untestedLead = "  not tested    "

func addUntested(t *view.Text, in Input, coverage *Coverage, width int) {
	maxLines := 5
	if in.Verdict == record.Failed {
		maxLines = 3 // the bad parts need the room
	}
	lines := untestedLines(in, coverage.runs[0])
	if more := len(lines) - maxLines + 1; more > 1 {
		lines = append(lines[:maxLines-1], fmt.Sprintf("and %d more, which the report lists", more))
	}
	lead := untestedLead
	for i, line := range lines {
		if i == 0 {
			t.Line()
		}
		t.Line(view.Cell{Text: lead}, view.Cell{Text: clipped(line, width-len(lead)), Tone: view.Quiet})
		lead = strings.Repeat(" ", len(lead))
	}
}

// untestedLines has the largest omissions first: whole suites, nodes, devices, and then single cases.
func untestedLines(in Input, c *runCoverage) (lines []string) {
	var absent []string
	for _, s := range c.suites {
		hasReason := slices.ContainsFunc(c.missing, func(r *record.Record) bool { return r.Suite == s.Name })
		if len(s.counts) == 0 && !hasReason {
			absent = append(absent, s.Name)
		}
	}
	if absent != nil && c.run.Unfinished() {
		lines = append(lines, strings.Join(absent, ", ")+": not asked for, or not reached")
	} else if absent != nil {
		lines = append(lines, strings.Join(absent, ", ")+": not part of this run")
	}

	skipped := partition.Filter(c.missing, func(r *record.Record) bool { return r.Status == record.Skipped })
	if leftOut := partition.Filter(skipped, (*record.Record).WasFoundBad); leftOut != nil {
		hosts := view.Distinct(leftOut, func(r *record.Record) string { return r.At.Host })
		lines = append(lines, fmt.Sprintf("%s on %s: %s", suiteList(leftOut), shortHostList(hosts), leftOutReason))
	}

	gaps := gapsByReason(slices.DeleteFunc(skipped, (*record.Record).WasFoundBad))
	isWhole := func(g *gap) bool { return slices.ContainsFunc(g.records, isWholeDevice) }
	ofDevices := partition.Firsts(partition.Filter(gaps, isWhole), (*gap).rootCause)
	for _, g := range slices.Concat(ofDevices, slices.DeleteFunc(gaps, isWhole)) {
		lines = append(lines, g.subject(in.Suites, len(c.hosts.Names))+": "+g.shortReason())
	}
	return lines
}

// shortReason leaves out the advice that follows a semicolon, which the tables and the page give.
func (g *gap) shortReason() string {
	reason, _, _ := strings.Cut(g.reason, "; ")
	return reason
}

// rootCause is the same for the gaps that suites word differently, as in "GPUs not tested: no driver" and "on n1, no driver".
func (g *gap) rootCause() string {
	at := g.records[0].At
	clauses := strings.Split(strings.TrimPrefix(g.shortReason(), "on "+at.Host+", "), ": ")
	return at.String() + ": " + clauses[len(clauses)-1]
}

func isWholeDevice(r *record.Record) bool { return r.Case == record.WholeDevice }

// gapsByReason groups records of any suites by their reason alone.
func gapsByReason(records []*record.Record) []*gap {
	oneClass := func(*record.Record) gapClass { return gapClass{} }
	return groupGaps(records, maxGapRows, oneClass, func(r *record.Record) string { return r.Reason })
}

func suiteList(records []*record.Record) string {
	return strings.Join(view.Distinct(records, func(r *record.Record) string { return r.Suite }), ", ")
}

// subject names a gap in a few words: by its one case, its one suite, or else its device.
// It adds the hosts, unless they are all the run's nodes or the gap is of the links or a group as a whole.
func (g *gap) subject(suites view.Suites, nodes int) string {
	first := g.records[0]
	named := g.records[:min(len(g.records), maxNamedRecords)]
	cases := view.Distinct(named, func(r *record.Record) string { return suites.CaseName(*r) })
	subject := suiteList(named)
	switch {
	case strings.Contains(subject, ","), isWholeDevice(first) && suites.Find(first.Suite).Scope == record.PerDevice:
		subject = cmp.Or(first.At.Device, subject)
	case len(cases) == 1 && !isWholeDevice(first):
		subject = cases[0]
	}
	hosts := view.Distinct(g.records, func(r *record.Record) string { return r.At.Host })
	isOfWholeRun := isWholeDevice(first) && len(g.records) == 1 && suites.Find(first.Suite).Scope != record.PerDevice
	if len(hosts) >= nodes || isOfWholeRun {
		return subject
	}
	return subject + " on " + shortHostList(hosts)
}

// shortHostList names the hosts if that takes few characters, and otherwise counts them.
func shortHostList(hosts []string) string {
	const maxLength = 24
	if list := view.HostList(hosts); len(list) <= maxLength || len(hosts) == 1 {
		return list
	}
	return human.Plural(len(hosts), "node")
}
