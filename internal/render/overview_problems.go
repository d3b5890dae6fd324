package render

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file lists a run's problems for the overview, worst first, in the lines that are left for them.

// The classes of problem.
const (
	classFail       = "FAIL"
	classIncomplete = "INCOMPLETE"
	classCleared    = "CLEARED"
	classWarn       = "WARN"
)

var classTones = map[string]view.Tone{classFail: view.Bad, classIncomplete: view.Caution, classCleared: view.Good, classWarn: view.Caution}

// maxProblemLines bounds the lines of one summary or detail.
const maxProblemLines = 2

// A problem is a merged finding, the cases that did not finish for one reason, a repair, or a warning on the run's files.
type problem struct {
	class, summary string
	// details are shown if there is room.
	details []string
}

func (in Input) problems(coverage *Coverage) (problems []problem) {
	findings := judge.Map(newPartsFirst(in.Findings), problemOfFinding)
	isWarning := func(p problem) bool { return p.class == classWarn }
	problems = slices.DeleteFunc(slices.Clone(findings), isWarning)
	problems = append(problems, in.unfinishedCases(coverage.runs[0])...)
	for _, warning := range in.warnings() {
		problems = append(problems, problem{class: classWarn, summary: warning})
	}
	for _, f := range judge.Map(in.Repairs(), func(r record.Repair) record.Finding { return r.Finding }) {
		problems = append(problems, problem{class: classCleared, summary: f.Summary})
	}
	return append(problems, partition.Filter(findings, isWarning)...)
}

// newPartsFirst moves a finding on parts that earlier ones have named to the end of its class, so that one bad part cannot hide another.
func newPartsFirst(findings []record.Finding) []record.Finding {
	var first, repeats []record.Finding
	named := map[record.Place]bool{}
	for _, f := range findings {
		if len(f.At) == 0 || slices.ContainsFunc(f.At, func(at record.Place) bool { return !named[at] }) {
			first = append(first, f)
		} else {
			repeats = append(repeats, f)
		}
		for _, at := range f.At {
			named[at] = true
		}
	}
	return slices.SortedStableFunc(slices.Values(append(first, repeats...)), record.WorstFirst)
}

func problemOfFinding(f record.Finding) problem {
	p := problem{class: strings.ToUpper(f.Class()), summary: f.Summary + briefLabel(f)}
	if p.class == classWarn {
		return p
	}
	// A failure's summary has its value. The cause of an incomplete run is in the evidence.
	if f.Incomplete && len(f.Evidence) > 0 {
		p.details = append(p.details, f.Evidence[0])
	}
	p.details = append(p.details, f.Remedy)
	return p
}

// unfinishedCases leaves out those on a node that has failed, or that a finding gives as its evidence.
func (in Input) unfinishedCases(c *runCoverage) (problems []problem) {
	failed := map[string]bool{}
	quoted := map[string]bool{}
	for _, f := range in.Findings {
		for _, at := range f.At {
			failed[at.Host] = failed[at.Host] || f.Level == record.Fail
		}
		if f.Incomplete && len(f.Evidence) > 0 {
			quoted[f.Evidence[0]] = true
		}
	}
	unexplained := partition.Filter(c.missing, func(r *record.Record) bool {
		onFailedNode := failed[r.At.Host] || r.Peer != nil && failed[r.Peer.Host]
		return r.Status == record.Error && r.Case != record.Unreachable && !onFailedNode && !quoted[r.Reason]
	})
	for _, g := range gapsByReason(unexplained) {
		places := judge.PlaceList(judge.Map(g.records, judge.PlaceOf))
		summary := fmt.Sprintf("%s of %s did not finish: %s", human.Plural(len(g.records), "case"), suiteList(g.records), g.reason)
		problems = append(problems, problem{class: classIncomplete, summary: human.Join(": ", places, summary)})
	}
	return problems
}

// addProblems fills up to `room` lines. It shows as many summaries as fit, and if all do, the details of as many as then fit.
func addProblems(t *view.Text, problems []problem, style Style, room int) {
	if len(problems) == 0 {
		return
	}
	fits := func(shown, detailed int) bool {
		return heightOf(problemText(problems, shown, detailed, style.Width), style) <= room
	}
	shown := min(len(problems), room)
	for shown > 1 && !fits(shown, 0) {
		shown--
	}
	detailed := 0
	for shown == len(problems) && detailed < shown && fits(shown, detailed+1) {
		detailed++
	}
	t.Items = append(t.Items, problemText(problems, shown, detailed, style.Width).Items...)
}

// problemText lists the first `shown` problems, the first `detailed` of them with their details, and counts the rest.
func problemText(problems []problem, shown, detailed, width int) *view.Text {
	classWidth := 0
	for _, p := range problems[:shown] {
		classWidth = max(classWidth, len(p.class))
	}
	indent := strings.Repeat(" ", classWidth+4)
	// Wrapping at words leaves some of each line empty.
	const wrapLoss = 10
	maxLength := maxProblemLines*(width-len(indent)) - wrapLoss

	t := &view.Text{}
	t.Line()
	for i, p := range problems[:shown] {
		t.Paragraph(fmt.Sprintf("  %-*s  ", classWidth, p.class), classTones[p.class], clipped(p.summary, maxLength))
		if i >= detailed {
			continue
		}
		for _, detail := range p.details {
			t.Paragraph(indent, view.Plain, clipped(detail, maxLength))
		}
	}
	var rest []string
	for _, same := range partition.By(problems[shown:], func(p problem) string { return p.class }) {
		rest = append(rest, fmt.Sprint(len(same), " more ", same[0].class))
	}
	t.Paragraph(indent, view.Plain, view.WrapUnlessEmpty("and ", strings.Join(rest, ", "), ", which the report lists"))
	return t
}
