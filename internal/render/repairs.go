package render

import (
	"fmt"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file shows repairs: the failures of a run that a later retest has cleared.

// maxParts bounds the parts that are spelled out under a finding. findings.json has them all.
const maxParts = 8

// PartLines names each of some parts as its vendor needs it.
func PartLines(parts []record.Part) (lines []string) {
	for _, part := range parts[:min(len(parts), maxParts)] {
		lines = append(lines, fmt.Sprintf("%v: %s", part.Place, part.Description()))
	}
	if more := len(parts) - maxParts; more > 0 {
		lines = append(lines, strings.TrimSpace(view.AndMore(more)))
	}
	return lines
}

// Repairs are the failures that retests have cleared.
func (in Input) Repairs() []record.Repair {
	if in.Acceptance == nil {
		return nil
	}
	return in.Acceptance.Repairs
}

// RepairFacts describe a repair, under its finding's summary.
func RepairFacts(r record.Repair) []view.Fact {
	return view.KnownFacts([]view.Fact{
		{Name: "part", Value: strings.Join(PartLines(r.Finding.Parts), "; ")},
		{Name: "fitted", Value: strings.Join(PartLines(r.Fitted), "; ")},
		{Name: "failed", Value: "in " + r.FailedIn},
		{Name: "cleared", Value: fmt.Sprintf("in %s, by %s", r.ClearedIn, strings.Join(r.Suites, ", "))},
	})
}

func addRepairs(t *view.Text, repairs []record.Repair) {
	if len(repairs) == 0 {
		return
	}
	t.Heading("Repairs")
	for _, r := range repairs {
		t.Paragraph("  ", view.Good, "CLEARED "+findingHeadline(r.Finding))
		for _, fact := range RepairFacts(r) {
			t.Paragraph(fmt.Sprintf("      %-11s", fact.Name+":"), view.Plain, fact.Value)
		}
	}
}

// repairSections returns the page's table of repairs. It is never cut short, since the page is the record of acceptance.
func repairSections(repairs []record.Repair) []view.Section {
	if len(repairs) == 0 {
		return nil
	}
	table := &view.Table{Columns: []view.Column{{Name: "What failed"}, {Name: "Part"}, {Name: "New part"}, {Name: "Cleared in"}}}
	for _, r := range repairs {
		table.Rows = append(table.Rows, view.Row{Cells: []view.Cell{
			{Text: findingHeadline(r.Finding), Under: "in " + r.FailedIn, Prose: true},
			{Text: strings.Join(PartLines(r.Finding.Parts), "; "), Prose: true},
			{Text: strings.Join(PartLines(r.Fitted), "; "), Prose: true},
			{Text: r.ClearedIn, Under: strings.Join(r.Suites, ", "), Prose: true},
		}})
	}
	return []view.Section{{
		Title: "Repairs", Subtitle: "Each was measured again, and met the standard that it had failed.", Blocks: []view.Block{{Table: table}},
	}}
}

// acceptanceCaveat says which runs one verdict covers.
func (in Input) acceptanceCaveat() string {
	names := judge.Map(in.Runs, func(run record.Run) string { return run.Name })
	covered := fmt.Sprintf("This covers %s and %s (%s)", names[0], human.Plural(len(names)-1, "retest"), human.FirstFew(names[1:], view.Few))
	return covered + view.WrapUnlessEmpty(", with ", pluralUnlessZero(len(in.Repairs()), "failure"), " cleared") + "."
}
