package render

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/render/links"
)

const (
	mostReasonsInAStep = 3
	mostNotes          = 20
)

// linkTroubles follows a step's row with why some links have no figure, commonest reason first.
func (t *Table) linkTroubles(f fleet, step *links.Step) {
	reasons := partition.By(filter(step.Links, func(l links.Link) bool { return !l.Measured() }), f.failure)
	slices.SortStableFunc(reasons, func(a, b []links.Link) int { return len(b) - len(a) })
	others := 0
	for i, alike := range reasons {
		if i >= mostReasonsInAStep {
			others += len(alike)
			continue
		}
		first, word, colour := alike[0], "error", bad
		if first.Skipped {
			word, colour = outcome(record.Skipped)
		}
		t.paragraph(indent, colour, fmt.Sprintf("%s: %s%s: %s", word, f.linkName(step.Series, first), andMore(len(alike)-1), brief(f.failure(first))))
		t.remedy(f.Record(first))
	}
	if others > 0 {
		t.paragraph(indent, bad, fmt.Sprintf("and %d more without a figure, for other reasons", others))
	}
	t.linkWarnings(f, step)
}

func (t *Table) linkWarnings(f fleet, step *links.Step) {
	warned := filter(step.Links, func(l links.Link) bool { return len(f.Record(l).Warnings) > 0 })
	if len(warned) > 0 {
		t.paragraph(indent, caution, "warning: "+f.linkName(step.Series, warned[0])+": "+brief(f.Record(warned[0]).Warnings[0])+
			around(" (", unlessZero(len(warned)-1, human.Plural(len(warned)-1, "more link")), " with warnings)"))
	}
}

// remedy is given once under a heading, since a dead port fails every step.
func (t *Table) remedy(r *record.Record) {
	if remedy := r.Details[record.DetailRemedy]; !t.skips[remedy] {
		t.paragraph(indent+"  remedy: ", plain, remedy)
		t.skips[remedy] = true
	}
}

// fabricNotes prints the records that have no peer, with alike ones together.
func (t *Table) fabricNotes(records []record.Record, notes []int) {
	if len(notes) == 0 {
		return
	}
	if t.skips == nil {
		t.write("")
		t.skips = map[string]bool{}
	}
	groups := partition.By(notes, func(i int) [3]string { return [3]string{records[i].Case, string(records[i].Status), records[i].Reason} })
	for _, group := range groups[:min(len(groups), mostNotes)] {
		r := &records[group[0]]
		places := make([]record.Place, len(group))
		for i, index := range group {
			places[i] = records[index].At
		}
		word, colour := outcome(r.Status)
		if r.Case != record.WholeDevice {
			word = caseName(*r)
		}
		t.paragraph("  ", colour, human.Join(": ", word, placeList(places), brief(r.Problem())))
		t.remedy(r)
	}
	if len(groups) > mostNotes {
		t.paragraph("  ", caution, fmt.Sprintf("and %d more problems, which %s lists", len(groups)-mostNotes, record.JournalFile))
	}
}
