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
)

// mostCulprits keeps the verdict on one screen.
const mostCulprits = 12

// A culprit is a part that failures blame, with the first of them.
type culprit struct {
	Name, Why string
	// Finding is an index into worstFirst.
	Finding int
}

// culprits has a sentence that counts them, which is "" where nothing failed. Failures that settle on no part follow the parts.
func (in Input) culprits() (sentence string, culprits []culprit, more string) {
	type failure struct {
		record.Finding
		index int
	}
	var placed, others []failure
	for i, f := range filter(in.Findings, func(f record.Finding) bool { return f.Level == record.Fail }) {
		if len(f.At) == 0 || f.Kind == blame.Unresolved {
			others = append(others, failure{f, i})
		} else {
			placed = append(placed, failure{f, i})
		}
	}
	parts := partition.By(placed, func(f failure) string { return fmt.Sprintf("%q", f.At) })
	for _, own := range parts {
		name := blamed(own[0].Finding)
		why := strings.TrimPrefix(strings.TrimPrefix(own[0].Summary, name+" "), name+": ")
		culprits = append(culprits, culprit{name, why + unlessZero(len(own)-1, " (and "+human.Plural(len(own)-1, "more finding")+")"), own[0].index})
	}
	for _, f := range others {
		culprits = append(culprits, culprit{"no one part", f.Summary, f.index})
	}
	switch {
	case len(parts) == 1:
		sentence = "1 part is bad"
	case len(parts) > 1:
		sentence = fmt.Sprintf("%d parts are bad", len(parts))
	}
	sentence = human.Join(", and ", sentence, unlessZero(len(others), human.Plural(len(others), "failure")+" cannot be put down to one part"))
	return sentence, culprits[:min(len(culprits), mostCulprits)], strings.TrimSpace(andMore(len(culprits) - mostCulprits))
}

// Scope says how the runs tested less than the machines have, or is "".
func (in Input) Scope() string { return strings.Join(in.Judge.Scope(in.Runs, in.Findings), ", ") }

// Headline is the verdict, and for a pass its scope, as in "passed: 2 of 8 GPUs".
func (in Input) Headline() string {
	if in.Verdict != record.Passed {
		return in.Verdict.String()
	}
	return human.Join(": ", in.Verdict.String(), in.Scope())
}

// provisos say what the verdict does not cover.
func (in Input) provisos() (provisos []string) {
	if in.Verdict == record.Incomplete {
		causes := distinct(filter(in.Findings, func(f record.Finding) bool { return f.Incomplete }), func(f record.Finding) string { return f.Summary })
		provisos = append(causes[:min(len(causes), mostCulprits)], strings.TrimSpace(andMore(len(causes)-mostCulprits)))
		provisos = slices.DeleteFunc(provisos, func(proviso string) bool { return proviso == "" })
	}
	for _, run := range in.Runs {
		if run.Manifest != nil && run.Manifest.Parent != "" {
			subject := "This"
			if severalRuns(in.Runs) {
				subject = run.Name
			}
			provisos = append(provisos, subject+" is a retest of "+run.Manifest.Parent+": the verdict covers only what was repeated.")
		}
	}
	if slices.ContainsFunc(in.Runs, func(run record.Run) bool {
		return slices.ContainsFunc(run.Records, func(r record.Record) bool { return slices.Contains(r.Labels, record.LabelSimulated) })
	}) {
		provisos = append(provisos, "The figures labelled simulated were made up, not measured.")
	}
	return provisos
}

// nextSteps are the commands that go on from a run. Of several runs, the verdict does not say which needs one.
func (in Input) nextSteps() (steps []fact) {
	for _, run := range in.Runs {
		command := commandOf(run)
		switch {
		case command != "run" && command != record.Fabric:
		case run.Manifest.Finished.IsZero():
			steps = append(steps, fact{"To finish it", judge.ContinueCommand(run, "resume"), true})
		case len(in.Runs) > 1:
		case in.Verdict == record.Failed:
			steps = append(steps, fact{"After a repair", judge.ContinueCommand(run, "retest"), true})
		case in.Verdict == record.Incomplete:
			steps = append(steps, fact{"To repeat what did not finish", judge.ContinueCommand(run, "retest"), true})
		}
	}
	return steps
}

func (t *terminal) verdict(in Input) {
	t.write("")
	t.write(t.paint(verdictTone(in.Verdict), "Verdict: "+in.Headline()) + " (" + in.tally() + ")")
	for _, proviso := range in.provisos() {
		t.paragraph("  ", caution, proviso)
	}
	sentence, culprits, more := in.culprits()
	t.paragraph("  ", plain, around("", sentence, ":"))
	width := 0
	for _, c := range culprits {
		width = min(max(width, textWidth(human.Printable(c.Name))), 32)
	}
	for _, c := range culprits {
		name := human.Printable(c.Name)
		t.paragraph("    "+name+strings.Repeat(" ", max(width-textWidth(name), 0)+2), bad, c.Why)
	}
	t.paragraph("    ", plain, more)
	for _, step := range in.nextSteps() { // never wrapped, so that it can be pasted
		t.write("  " + step.Name + ": " + t.paint(strong, step.Value))
	}
}
