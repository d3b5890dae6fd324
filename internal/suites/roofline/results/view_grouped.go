package results

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	groupedgemm "ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const aboveTheRoof = "FP8 tensor cores outrun bf16's, so a grouped FP8 point may stand above the bf16 roof."

// addGrouped puts our grouped products under the machine's roofs. A recipe's points crowd together, so only its fastest is named.
func (m machine) addGrouped(c *chart.Roofline, firstInk int) {
	ours := view.Filter(m.grouped, func(r record.Record) bool { return r.Impl != view.ImplVendor && plottable(r) })
	for i, recipe := range partition.By(ours, groupedgemm.RecipeName) {
		name, ink := "grouped "+groupedgemm.RecipeName(recipe[0]), chart.Series(firstInk+i)
		slices.SortStableFunc(recipe, func(a, b record.Record) int { return cmp.Compare(a.Metrics[record.GFLOPs], b.Metrics[record.GFLOPs]) })
		for _, r := range recipe {
			x, _ := intensity(r)
			c.Problems = append(c.Problems, chart.Problem{Ink: ink, Marks: []chart.Mark{{Shape: chart.Square, Intensity: x, Rate: r.Metrics[record.GFLOPs] * 1e9}}})
		}
		c.Problems[len(c.Problems)-1].Label = human.Printable(human.Join(" ", name, view.Tagged(view.AllLabels(recipe))))
		c.Legend = append(c.Legend, chart.Key{Label: human.Printable(name), Ink: ink, Shape: chart.Square})
	}
	if slices.ContainsFunc(ours, func(r record.Record) bool {
		return !groupedgemm.IsBF16(r) && !slices.Contains(r.Labels, record.LabelEmulated)
	}) {
		c.Subtitle = human.Join(". ", strings.TrimSuffix(c.Subtitle, "."), aboveTheRoof)
	}
}
