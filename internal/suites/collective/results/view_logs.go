package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// sweepKey is callKey for what may be from a log, which checks some placements and not others, and has many groups under one rank 0.
func sweepKey(r record.Record, names ...string) string {
	r.Labels = view.Filter(r.Labels, func(label string) bool { return label != record.LabelUnverified })
	return callKey(r, names...) + r.Details[record.DetailHosts] + importedModel(r) + r.Details[record.DetailImportedFrom]
}

// members has each rank once, though every sweep of a log lists them.
func (j job) members() []record.Rank {
	return partition.Firsts(j.ranks(), func(r record.Rank) string { return fmt.Sprint(r.Rank, r.At) })
}

// columnsOf leaves out the times, where a log has only listed the ranks.
func columnsOf(ranks []record.Rank) []view.Column {
	if slices.ContainsFunc(ranks, func(r record.Rank) bool { return r.TimeUS > 0 || r.Probes != nil }) {
		return rankColumns
	}
	return rankColumns[:3]
}

// closing claims no more for a log than its own checks show.
func (j job) closing() (line string, colour view.Tone) {
	if !j.records[0].Imported() {
		return j.agreement()
	}
	counts, unchecked := map[record.Status]int{}, 0
	var versions view.NameSet
	for i := range j.records {
		r := &j.records[i]
		if counts[r.Status]++; slices.Contains(r.Labels, record.LabelUnverified) {
			unchecked++
		}
		versions.Add(r.Variant)
	}
	switch {
	case counts[record.Wrong] > 0:
		line, colour = "Some results were wrong.", view.Bad
	case counts[record.OK] < len(j.records):
		line, colour = "A run did not reach its end.", view.Caution
	case unchecked == len(j.records):
		line, colour = "The results were not checked.", view.Caution
	default:
		line = "The log reports no wrong element" + view.UnlessZero(unchecked, fmt.Sprintf(", and leaves %d of %d results unchecked", unchecked, len(j.records))) + "."
	}
	return human.Join(" ", line, view.Around("", view.FirstFew(versions.Names), ".")), colour
}
