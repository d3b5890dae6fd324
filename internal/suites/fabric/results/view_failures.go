package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
)

// This file prints why links have no result. A step is the links that were measured at once, with one test and size.

const (
	maxReasonsPerStep = 3
	maxNotes          = 20
)

// printFailures follows a step's row with why some links have no result, commonest reason first.
func (t *lister) printFailures(f fleet, step *links.Step) {
	byReason := partition.By(partition.Filter(step.Links, func(l links.Link) bool { return !l.Measured() }), f.failure)
	slices.SortStableFunc(byReason, func(a, b []links.Link) int { return len(b) - len(a) })
	others := 0
	for i, group := range byReason {
		if i >= maxReasonsPerStep {
			others += len(group)
			continue
		}
		first := group[0]
		status, tone := "error", view.Bad
		if first.Skipped {
			status, tone = view.Outcome(record.Skipped)
		}
		names := f.linkName(step.Series, first) + view.AndMore(len(group)-1)
		t.Paragraph(view.Indent, tone, fmt.Sprintf("%s: %s: %s", status, names, view.Brief(f.failure(first))))
		t.printRemedy(f.Record(first))
	}
	if others > 0 {
		t.Paragraph(view.Indent, view.Bad, fmt.Sprintf("and %d more without a result, for other reasons", others))
	}
}

// printWarnings prints a step's first warning, and how many more links have one.
func (t *lister) printWarnings(f fleet, step *links.Step) {
	warned := partition.Filter(step.Links, func(l links.Link) bool { return len(f.Record(l).Warnings) > 0 })
	if len(warned) == 0 {
		return
	}
	text := "warning: " + f.linkName(step.Series, warned[0]) + ": " + view.Brief(f.Record(warned[0]).Warnings[0])
	if more := len(warned) - 1; more > 0 {
		text += " (" + human.Plural(more, "more link") + " with warnings)"
	}
	t.Paragraph(view.Indent, view.Caution, text)
}

// printRemedy prints a record's remedy, but only once under a heading, since a dead port fails every step.
func (t *lister) printRemedy(r *record.Record) {
	if remedy := r.Details[record.DetailRemedy]; !t.Shown[remedy] {
		t.Paragraph(view.Indent+"  remedy: ", view.Plain, remedy)
		t.Shown[remedy] = true
	}
}

// printNotes prints the records that have no peer, which notes index. Those with the same problem share a line.
func (t *lister) printNotes(records []record.Record, notes []int) {
	if len(notes) == 0 {
		return
	}
	if t.Shown == nil {
		t.Line()
		t.Shown = map[string]bool{}
	}
	groups := partition.By(notes, func(i int) [3]string { return [3]string{records[i].Case, string(records[i].Status), records[i].Reason} })
	for _, group := range groups[:min(len(groups), maxNotes)] {
		r := &records[group[0]]
		places := make([]record.Place, len(group))
		for i, index := range group {
			places[i] = records[index].At
		}
		label, tone := view.Outcome(r.Status)
		if r.Case != record.WholeDevice {
			label = caseName(*r)
		}
		t.Paragraph("  ", tone, human.Join(": ", label, view.PlaceList(places), view.Brief(r.Problem())))
		t.printRemedy(r)
	}
	if len(groups) > maxNotes {
		t.Paragraph("  ", view.Caution, fmt.Sprintf("and %d more problems, which %s lists", len(groups)-maxNotes, record.JournalFile))
	}
}
