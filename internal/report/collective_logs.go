package report

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// sweepKey is callKey for what may be from a log, which checks some placements and not others, and has many groups under one rank 0.
func sweepKey(r result.Record, names ...string) string {
	r.Labels = filter(r.Labels, func(label string) bool { return label != result.LabelUnverified })
	return callKey(r, names...) + r.Details[result.DetailHosts] + importedModel(r) + r.Details[result.DetailImportedFrom]
}

// members has each rank once, though every sweep of a log lists them.
func (j job) members() []result.Rank {
	return partition.Firsts(j.ranks(), func(r result.Rank) string { return fmt.Sprint(r.Rank, r.At) })
}

// columnsOf leaves out the times, where a log has only listed the ranks.
func columnsOf(ranks []result.Rank) []column {
	if slices.ContainsFunc(ranks, func(r result.Rank) bool { return r.TimeUS > 0 || r.Probes != nil }) {
		return rankColumns
	}
	return rankColumns[:3]
}

// closing claims no more for a log than its own checks show.
func (j job) closing() (line string, colour tone) {
	if !j.records[0].Imported() {
		return j.agreement()
	}
	counts, unchecked := map[result.Status]int{}, 0
	var versions sample
	for i := range j.records {
		r := &j.records[i]
		if counts[r.Status]++; slices.Contains(r.Labels, result.LabelUnverified) {
			unchecked++
		}
		versions.add(r.Variant)
	}
	switch {
	case counts[result.Wrong] > 0:
		line, colour = "Some results were wrong.", bad
	case counts[result.OK] < len(j.records):
		line, colour = "A run did not reach its end.", caution
	case unchecked == len(j.records):
		line, colour = "The results were not checked.", caution
	default:
		line = "The log reports no wrong element" + unlessZero(unchecked, fmt.Sprintf(", and leaves %d of %d results unchecked", unchecked, len(j.records))) + "."
	}
	return human.Join(" ", line, around("", firstFew(versions.names), ".")), colour
}
