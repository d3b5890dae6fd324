package render

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/shell"
	"ridgeline/internal/view"
)

// This file words the end of a report: the verdict, its caveats, the parts that are to blame, and the commands to run next.

const (
	// maxCulprits keeps the verdict on one screen.
	maxCulprits = 12
	// maxCulpritWidth bounds the terminal's column of culprits' names.
	maxCulpritWidth = 32
)

// A culprit is the parts that one merged failure blames, with its symptom.
type culprit struct {
	Name, Why string
	// Finding is an index into worstFirst.
	Finding int
}

// A culpritList is what follows a failed verdict.
type culpritList struct {
	// Sentence counts the culprits. It is "" where nothing failed.
	Sentence string
	Listed   []culprit
	// More counts those that are not listed.
	More string
}

// culprits lists the blamed parts, and then the failures that are not down to one part.
func (in Input) culprits() culpritList {
	var placed, others []culprit
	parts := map[string]bool{}
	unplaced := 0
	for i, m := range MergeFindings(in.Findings) {
		if m.Level != record.Fail {
			break
		}
		if len(m.At) == 0 || m.Kind == blame.Unresolved {
			others = append(others, culprit{Name: "no one part", Why: m.Summary, Finding: i})
			unplaced += len(m.Members)
			continue
		}
		partsBefore := len(parts)
		for _, f := range m.Members {
			parts[fmt.Sprintf("%q", f.At)] = true
		}
		// A part is listed with its first failure only.
		if len(parts) > partsBefore {
			placed = append(placed, culprit{Name: m.Subject, Why: m.Symptom, Finding: i})
		}
	}
	all := slices.Concat(placed, others)
	return culpritList{
		Sentence: culpritSentence(len(parts), unplaced),
		Listed:   all[:min(len(all), maxCulprits)],
		More:     strings.TrimSpace(view.AndMore(len(all) - maxCulprits)),
	}
}

func culpritSentence(parts, unplaced int) string {
	bad := view.UnlessZero(parts, fmt.Sprintf("%d parts are bad", parts))
	if parts == 1 {
		bad = "1 part is bad"
	}
	return human.Join(", and ", bad, view.WrapUnlessEmpty("", pluralUnlessZero(unplaced, "failure"), " cannot be traced to one part"))
}

// Scope says how the runs tested less than the machines have, or is "".
func (in Input) Scope() string {
	return strings.Join(in.Judge.Scope(in.coveredRuns(), in.Findings), ", ")
}

// coveredRuns are the runs, but for a run and its retests, which count as one.
func (in Input) coveredRuns() []record.Run {
	if in.Acceptance != nil {
		return []record.Run{in.Acceptance.Merged}
	}
	return in.Runs
}

// Headline is the verdict, and for a pass its scope, as in "passed: 2 of 8 GPUs". A run that passes by its retests is "accepted".
func (in Input) Headline() string {
	if in.Verdict != record.Passed {
		return in.Verdict.String()
	}
	if in.Acceptance != nil && !in.Acceptance.Merged.IsRetest() {
		return human.Join(": ", "accepted", in.Scope())
	}
	return human.Join(": ", in.Verdict.String(), in.Scope())
}

// caveats say what the verdict does not cover.
func (in Input) caveats() (caveats []string) {
	if in.Verdict == record.Incomplete {
		caveats = in.incompleteCauses()
	}
	return append(caveats, in.scopeCaveats()...)
}

// scopeCaveats say which runs and nodes the verdict is on, and whether they were measured.
func (in Input) scopeCaveats() (caveats []string) {
	if in.Acceptance != nil {
		caveats = append(caveats, in.acceptanceCaveat())
	}
	for i, run := range in.Runs {
		if i == 0 && run.Manifest != nil && run.Manifest.Excerpt != nil {
			caveats = append(caveats, "This is what the whole run showed of "+run.Manifest.Excerpt.Hosts+".")
		}
		if !run.IsRetest() || in.Acceptance != nil && i > 0 {
			continue
		}
		subject := "This"
		if view.SeveralRuns(in.Runs) {
			subject = run.Name
		}
		caveats = append(caveats, subject+" is a retest of "+run.Manifest.Parent+": the verdict covers only what was repeated.")
	}
	if slices.ContainsFunc(in.Runs, isSimulated) {
		caveats = append(caveats, "The results labelled simulated were made up, not measured.")
	}
	return caveats
}

func (in Input) incompleteCauses() []string {
	findings := partition.Filter(mergedForDisplay(in.Findings), func(f record.Finding) bool { return f.Incomplete })
	causes := view.Distinct(findings, func(f record.Finding) string { return f.Summary })
	if more := len(causes) - maxCulprits; more > 0 {
		return append(causes[:maxCulprits], strings.TrimSpace(view.AndMore(more)))
	}
	return causes
}

func isSimulated(run record.Run) bool {
	return slices.ContainsFunc(run.Records, func(r record.Record) bool { return slices.Contains(r.Labels, record.LabelSimulated) })
}

// nextSteps are the commands that resume or retest a run, or that sum up its retests.
func (in Input) nextSteps() (steps []view.Fact) {
	runs := in.Runs
	if in.Acceptance != nil {
		runs = []record.Run{judge.RunToContinue(in.Runs, in.Findings)}
	}
	for _, run := range runs {
		add := func(purpose, command string) {
			steps = append(steps, view.Fact{Name: purpose, Value: command, Code: true})
		}
		command := run.Manifest.Subcommand()
		resumable := command == "run" || in.Suites.Find(command).Scope == record.Pairs
		switch {
		case !resumable, run.Manifest.Excerpt != nil:
		case run.Manifest.Finished.IsZero():
			add("To finish it", judge.ContinueCommand(run, "resume"))
		case len(runs) > 1:
			// The verdict does not say which of the runs needs a retest.
		case in.Verdict == record.Failed:
			add("After a repair", judge.ContinueCommand(run, "retest"))
		case in.Verdict == record.Incomplete:
			add("To repeat what did not finish", judge.ContinueCommand(run, "retest"))
		case in.Acceptance == nil && run.Manifest.Lineage != nil:
			earlier := judge.Map(run.Manifest.Lineage, func(a record.Ancestor) string { return a.Name })
			add("For one verdict on them all", shell.Line(slices.Concat([]string{"ridgeline", "report"}, earlier, []string{run.Name})...))
		}
	}
	return steps
}

func addVerdict(t *view.Text, in Input, coverage *Coverage) {
	t.Line()
	t.Line(
		view.Cell{Text: "Verdict: " + in.Headline(), Tone: verdictTone(in.Verdict)},
		view.Cell{Text: " (" + coverage.tally(len(in.Findings)) + ")"},
	)
	for _, caveat := range in.caveats() {
		t.Paragraph("  ", view.Caution, caveat)
	}
	addCulprits(t, in.culprits())
	addSteps(t, in.nextSteps())
}

func addSteps(t *view.Text, steps []view.Fact) {
	for _, step := range steps {
		t.Line(view.Cell{Text: "  " + step.Name + ": "}, view.Cell{Text: step.Value, Tone: view.Strong})
	}
}

func addCulprits(t *view.Text, culprits culpritList) {
	t.Paragraph("  ", view.Plain, view.WrapUnlessEmpty("", culprits.Sentence, ":"))
	width := 0
	for _, c := range culprits.Listed {
		width = min(max(width, printedWidth(c.Name)), maxCulpritWidth)
	}
	for _, c := range culprits.Listed {
		padding := strings.Repeat(" ", max(width-printedWidth(c.Name), 0))
		t.Paragraph("    "+c.Name+padding+"  ", view.Bad, c.Why)
	}
	t.Paragraph("    ", view.Plain, culprits.More)
}
