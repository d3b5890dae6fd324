package render

import (
	"io"
	"slices"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Summary prints what follows the table of records. The verdict and the blamed parts come last, so that they stay on the screen.
func Summary(w io.Writer, style Style, in Input) error {
	t := &view.Text{}
	if in.anyUnsettled() {
		t.Line()
		t.Paragraph("  ", view.Quiet, view.UnsettledLegend)
	}
	for _, name := range in.View().SuiteNames() {
		if summarise := in.Suites.Find(name).Summary; summarise != nil {
			summarise(t, in.View())
		}
	}
	coverage := in.Coverage()
	addCoverage(t, in, coverage)
	addGaps(t, gapRows(in, coverage))
	addRepairs(t, in.Repairs())
	addFindings(t, in)
	if warnings := in.warnings(); len(warnings) > 0 {
		t.Heading("Warnings")
		for _, warning := range warnings {
			t.Paragraph("  ", view.Caution, warning)
		}
	}
	addVerdict(t, in, coverage)
	return drawText(w, style, t)
}

func addFindings(t *view.Text, in Input) {
	findings, note := in.worstFirst()
	if len(findings) == 0 {
		return
	}
	t.Heading("Findings")
	for _, f := range findings {
		addFinding(t, f)
	}
	t.Paragraph("  ", view.Caution, note)
}

func addFinding(t *view.Text, f record.Finding) {
	t.Paragraph("  ", findingTone(f), strings.ToUpper(f.Class())+" "+f.Summary)
	for _, evidence := range f.Evidence {
		t.Paragraph("      - ", view.Plain, evidence)
	}
	for _, part := range PartLines(f.Parts) {
		t.Paragraph("      part:      ", view.Plain, part)
	}
	t.Paragraph("      remedy:    ", view.Plain, f.Remedy)
	if f.Reproduce != "" {
		t.Line(view.Cell{Text: "      reproduce: " + f.Reproduce})
	}
}

// warnings are those of reading the runs. Where there are several runs, each warning names its own.
func (in Input) warnings() (warnings []string) {
	for _, run := range in.Runs {
		for _, warning := range run.Warnings {
			if len(in.Runs) > 1 && !strings.Contains(warning, run.Name) {
				warning = run.Name + ": " + warning
			}
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func (in Input) anyUnsettled() bool {
	return slices.ContainsFunc(in.Runs, func(run record.Run) bool { return slices.ContainsFunc(run.Records, view.Unsettled) })
}
