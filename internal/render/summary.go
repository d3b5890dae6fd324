package render

import (
	"io"
	"slices"
	"strings"

	"ridgeline/internal/record"
)

// Summary follows the table. The verdict and the culprits come last, where a terminal leaves them in view.
func Summary(w io.Writer, style Style, in Input) error {
	t := &terminal{w: w, style: style}
	if in.anyUnsettled() {
		t.write("")
		t.paragraph("  ", quiet, unsettledLegend)
	}
	for _, suite := range in.suites() {
		sectionOf(suite).summarise(t, in)
	}
	t.layers(in)
	t.coverage(in)
	for i, gap := range in.gaps() {
		if i == 0 {
			t.heading("Not tested")
		}
		t.paragraph("  ", caution, gap.What)
		t.paragraph("      ", plain, gap.Why)
		t.paragraph("      remedy: ", plain, gap.Remedy)
	}
	findings, more := in.worstFirst()
	for i, finding := range findings {
		if i == 0 {
			t.heading("Findings")
		}
		t.finding(finding)
	}
	t.paragraph("  ", caution, more)
	for i, warning := range in.warnings() {
		if i == 0 {
			t.heading("Warnings")
		}
		t.paragraph("  ", caution, warning)
	}
	t.verdict(in)
	return t.err
}

func (t *terminal) finding(f record.Finding) {
	headline := f.Summary
	if slices.ContainsFunc(f.At, func(at record.Place) bool { return !strings.Contains(headline, placeName(at)) }) {
		headline = blamed(f) + ": " + headline
	}
	t.paragraph("  ", findingTone(f), strings.ToUpper(f.Class())+" "+headline)
	for _, evidence := range f.Evidence {
		t.paragraph("      - ", plain, evidence)
	}
	t.paragraph("      remedy:    ", plain, f.Remedy)
	if f.Reproduce != "" { // never wrapped, so that it can be pasted
		t.write("      reproduce: " + t.paint(plain, f.Reproduce))
	}
}
