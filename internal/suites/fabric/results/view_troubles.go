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

const (
	mostReasonsInAStep = 3
	mostNotes          = 20
)

// linkTroubles follows a step's row with why some links have no figure, commonest reason first.
func (t *lister) linkTroubles(f fleet, step *links.Step) {
	reasons := partition.By(view.Filter(step.Links, func(l links.Link) bool { return !l.Measured() }), f.failure)
	slices.SortStableFunc(reasons, func(a, b []links.Link) int { return len(b) - len(a) })
	others := 0
	for i, alike := range reasons {
		if i >= mostReasonsInAStep {
			others += len(alike)
			continue
		}
		first, word, colour := alike[0], "error", view.Bad
		if first.Skipped {
			word, colour = view.Outcome(record.Skipped)
		}
		t.Paragraph(view.Indent, colour, fmt.Sprintf("%s: %s%s: %s", word, f.linkName(step.Series, first), view.AndMore(len(alike)-1), view.Brief(f.failure(first))))
		t.remedy(f.Record(first))
	}
	if others > 0 {
		t.Paragraph(view.Indent, view.Bad, fmt.Sprintf("and %d more without a figure, for other reasons", others))
	}
	t.linkWarnings(f, step)
}

func (t *lister) linkWarnings(f fleet, step *links.Step) {
	warned := view.Filter(step.Links, func(l links.Link) bool { return len(f.Record(l).Warnings) > 0 })
	if len(warned) > 0 {
		t.Paragraph(view.Indent, view.Caution, "warning: "+f.linkName(step.Series, warned[0])+": "+view.Brief(f.Record(warned[0]).Warnings[0])+
			view.Around(" (", view.UnlessZero(len(warned)-1, human.Plural(len(warned)-1, "more link")), " with warnings)"))
	}
}

// remedy is given once under a heading, since a dead port fails every step.
func (t *lister) remedy(r *record.Record) {
	if remedy := r.Details[record.DetailRemedy]; !t.Shown[remedy] {
		t.Paragraph(view.Indent+"  remedy: ", view.Plain, remedy)
		t.Shown[remedy] = true
	}
}

// fabricNotes prints the records that have no peer, with alike ones together.
func (t *lister) fabricNotes(records []record.Record, notes []int) {
	if len(notes) == 0 {
		return
	}
	if t.Shown == nil {
		t.Line()
		t.Shown = map[string]bool{}
	}
	groups := partition.By(notes, func(i int) [3]string { return [3]string{records[i].Case, string(records[i].Status), records[i].Reason} })
	for _, group := range groups[:min(len(groups), mostNotes)] {
		r := &records[group[0]]
		places := make([]record.Place, len(group))
		for i, index := range group {
			places[i] = records[index].At
		}
		word, colour := view.Outcome(r.Status)
		if r.Case != record.WholeDevice {
			word = caseName(*r)
		}
		t.Paragraph("  ", colour, human.Join(": ", word, view.PlaceList(places), view.Brief(r.Problem())))
		t.remedy(r)
	}
	if len(groups) > mostNotes {
		t.Paragraph("  ", view.Caution, fmt.Sprintf("and %d more problems, which %s lists", len(groups)-mostNotes, record.JournalFile))
	}
}
