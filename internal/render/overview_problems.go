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

// maxProblemLines bounds the lines of a summary or a cause. A remedy gets more, since it is shown only where there is room.
const (
	maxProblemLines = 2
	maxRemedyLines  = 4
)

// A problem is a merged finding, the cases that did not finish in one suite, a repair, or a warning on the run's files.
type problem struct {
	class, summary string
	// cause says why a part has no result. remedy is shown if there is room.
	cause, remedy string
}

func (in Input) problems(coverage *Coverage) (problems []problem) {
	findings := judge.Map(newPartsFirst(MergeFindings(in.Findings)), problemOfFinding)
	isWarning := func(p problem) bool { return p.class == classWarn }
	problems = slices.DeleteFunc(slices.Clone(findings), isWarning)
	problems = append(problems, in.unfinishedCases(coverage.runs[0])...)
	for _, warning := range in.warnings() {
		problems = append(problems, problem{class: classWarn, summary: warning})
	}
	for _, f := range MergeFindings(judge.Map(in.Repairs(), func(r record.Repair) record.Finding { return r.Finding })) {
		problems = append(problems, problem{class: classCleared, summary: f.Summary})
	}
	return append(problems, partition.Filter(findings, isWarning)...)
}

// newPartsFirst moves a finding on parts that earlier ones have named to the end of its class, so that one bad part cannot hide another.
func newPartsFirst(findings []MergedFinding) []MergedFinding {
	var first, repeats []MergedFinding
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
	worstFirst := func(a, b MergedFinding) int { return record.WorstFirst(a.Finding, b.Finding) }
	return slices.SortedStableFunc(slices.Values(append(first, repeats...)), worstFirst)
}

func problemOfFinding(f MergedFinding) problem {
	p := problem{class: strings.ToUpper(f.Class()), summary: f.Summary + briefLabel(f.Finding)}
	if p.class == classWarn {
		return p
	}
	p.cause = causeOf(f.Members[0])
	if causes := view.Distinct(f.Members, causeOf); len(causes) > 1 {
		p.cause = fmt.Sprintf("%d causes. On %s: %s", len(causes), judge.PlaceList(f.Members[0].Affects), p.cause)
	}
	p.remedy = f.Remedy
	return p
}

// causeOf returns why an untested part has no result, which its summary does not say. It is "" for any other finding.
func causeOf(f record.Finding) string {
	if f.Kind != judge.KindUntested || len(f.Evidence) == 0 {
		return ""
	}
	return f.Evidence[0]
}

// unfinishedCases leaves out those on a node that has failed, or whose reason a finding gives.
func (in Input) unfinishedCases(c *runCoverage) (problems []problem) {
	failed := map[string]bool{}
	quoted := map[string]bool{}
	for _, f := range in.Findings {
		for _, at := range f.At {
			failed[at.Host] = failed[at.Host] || f.Level == record.Fail
		}
		if cause := causeOf(f); cause != "" {
			quoted[cause] = true
		}
	}
	unexplained := partition.Filter(c.missing, func(r *record.Record) bool {
		onFailedNode := failed[r.At.Host] || r.Peer != nil && failed[r.Peer.Host]
		return r.Status == record.Error && r.Case != record.Unreachable && !onFailedNode && !quoted[r.Reason]
	})
	for _, own := range partition.By(unexplained, func(r *record.Record) string { return r.Suite }) {
		places := judge.PlaceList(judge.Map(own, judge.PlaceOf))
		summary := fmt.Sprintf("%s of %s did not finish", human.Plural(len(own), "case"), own[0].Suite)
		if slices.ContainsFunc(own, func(r *record.Record) bool { return r.Reason != own[0].Reason }) {
			summary += ". The first"
		}
		summary += ": " + own[0].Reason
		problems = append(problems, problem{class: classIncomplete, summary: human.Join(": ", places, summary)})
	}
	return problems
}

// addProblems fills up to `room` lines. It shows as many summaries as fit, and if all do, the remedies of as many as then fit.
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

// problemText lists the first `shown` problems, the first `detailed` of them with their remedies, and counts the rest.
func problemText(problems []problem, shown, detailed, width int) *view.Text {
	classWidth := 0
	for _, p := range problems[:shown] {
		classWidth = max(classWidth, len(p.class))
	}
	indent := strings.Repeat(" ", classWidth+4)
	// Wrapping at words leaves some of each line empty.
	const wrapLoss = 10
	clipTo := func(lines int, text string) string {
		return clipped(text, lines*(width-len(indent))-(lines-1)*wrapLoss)
	}

	t := &view.Text{}
	t.Line()
	for i, p := range problems[:shown] {
		t.Paragraph(fmt.Sprintf("  %-*s  ", classWidth, p.class), classTones[p.class], clipTo(maxProblemLines, p.summary))
		t.Paragraph(indent, view.Plain, clipTo(maxProblemLines, p.cause))
		if i < detailed {
			t.Paragraph(indent, view.Plain, clipTo(maxRemedyLines, p.remedy))
		}
	}
	var rest []string
	for _, same := range partition.By(problems[shown:], func(p problem) string { return p.class }) {
		rest = append(rest, fmt.Sprint(len(same), " more ", same[0].class))
	}
	t.Paragraph(indent, view.Plain, view.WrapUnlessEmpty("and ", strings.Join(rest, ", "), ", which the report lists"))
	return t
}
