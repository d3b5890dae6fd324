package render

import (
	"io"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Brief prints a line for each problem, worst first, or else the suite's one line for a healthy run.
func Brief(w io.Writer, style Style, in Input, suite string) error {
	t := &view.Text{}
	findings := mergedForDisplay(in.Findings)
	isWarning := func(f record.Finding) bool { return f.Level == record.Warn && !f.Incomplete }
	addLines := func(findings []record.Finding) {
		for _, f := range findings {
			t.Line(view.Cell{Text: strings.ToUpper(f.Class()) + " " + f.Summary + briefLabel(f), Tone: findingTone(f)})
		}
	}
	addLines(partition.Filter(findings, func(f record.Finding) bool { return !isWarning(f) }))
	for _, cause := range in.errorCauses() {
		t.Line(view.Cell{Text: "INCOMPLETE " + cause, Tone: view.Caution})
	}
	addLines(partition.Filter(findings, isWarning))
	if in.Verdict == record.Passed && len(findings) == 0 {
		t.Line(view.Cell{Text: in.Suites.Find(suite).Healthy(in.View()), Tone: view.Good})
	}
	return drawText(w, style, t)
}

// briefLabel returns the end of a failure's line: the serial number or the like of its device, if it blames just one.
func briefLabel(f record.Finding) string {
	if f.Level != record.Fail || len(f.Parts) != 1 || len(f.At) > 1 {
		return ""
	}
	return view.WrapUnlessEmpty(" (", f.Parts[0].Label(), ")")
}

// errorCauses says why cases did not finish, once for each host and reason. It leaves out those that a finding gives already.
func (in Input) errorCauses() (causes []string) {
	hasFailure := map[string]bool{}
	busy := map[record.Place]bool{}
	for _, f := range in.Findings {
		for _, at := range slices.Concat(f.At, f.Affects) {
			hasFailure[at.Host] = hasFailure[at.Host] || f.Level == record.Fail
			busy[at] = busy[at] || f.Incomplete && f.Kind == "busy"
		}
	}
	for _, run := range in.Runs {
		for _, r := range run.Records {
			isReported := hasFailure[r.At.Host] || r.WasBusy() && busy[r.At]
			if r.Status == record.Error && r.Case != record.Unreachable && !isReported {
				causes = append(causes, human.Join(": ", r.At.Host, view.Brief(r.Reason)))
			}
		}
		if run.Unfinished() {
			causes = append(causes, "the run did not finish")
		}
	}
	return partition.Unique(causes)
}
