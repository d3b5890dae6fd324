package results

import (
	"cmp"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// A problem is the records of its implementations.
type problem []record.Record

// implKeys draw an implementation the same way in every chart.
var implKeys = []chart.Key{
	{Label: view.ImplBaseline, Ink: chart.Muted, Shape: chart.Ring},
	{Label: view.ImplTuned, Ink: chart.Series(0), Shape: chart.Dot},
	{Label: view.ImplVendor, Ink: chart.Series(1), Shape: chart.Diamond},
	{Label: "unverified", Ink: chart.Text, Shape: chart.Triangle},
}

func implKey(r record.Record) chart.Key {
	if r.Supplied() {
		return implKeys[3]
	}
	if i := slices.IndexFunc(implKeys, func(k chart.Key) bool { return k.Label == r.Impl }); i >= 0 {
		return implKeys[i]
	}
	return chart.Key{Label: human.Printable(r.Impl), Ink: chart.Series(2)}
}

func plottable(r record.Record) bool {
	x, hasX := intensity(r)
	y, hasY := view.Metric(r, record.GFLOPs)
	return hasX && hasY && chart.Plottable(x) && chart.Plottable(y*1e9)
}

// problems are what the chart shows: each at its largest thread count, to match the roofs.
func (m machine) problems() (problems []problem) {
	key := func(r record.Record) string { return problemKey(r, "threads") }
	latest := atMostThreads(view.Filter(m.kernels, plottable), func(r record.Record) string { return key(r) + r.Impl })
	for _, group := range partition.By(latest, func(r record.Record) string { return problemKey(r) }) {
		problems = append(problems, group)
	}
	return problems
}

// speed is the best of ours, so that a fast library does not choose which case is shown.
func (p problem) speed() (best float64) {
	for _, r := range view.Filter(p, func(r record.Record) bool { return r.Impl != view.ImplVendor }) {
		best = max(best, r.Metrics[record.GFLOPs])
	}
	return best
}

func (p problem) plot(label string, ink chart.Ink) chart.Problem {
	plotted := chart.Problem{Label: human.Printable(human.Join(" ", label, allTags(p))), Ink: ink}
	for _, r := range p {
		x, _ := intensity(r)
		plotted.Marks = append(plotted.Marks, chart.Mark{Shape: implKey(r).Shape, Intensity: x, Rate: r.Metrics[record.GFLOPs] * 1e9})
	}
	return plotted
}

// familyLabels name a size only to tell problems apart, and only the ends of a long sweep.
func (m machine) familyLabels(family []problem) []string {
	const longSweep = 6
	size := func(p problem) int64 { return view.IntParam(p[0], "size") }
	bySize := func(a, b problem) int { return cmp.Compare(size(a), size(b)) }
	smallest, largest := size(slices.MinFunc(family, bySize)), size(slices.MaxFunc(family, bySize))
	labels := make([]string, len(family))
	for i, p := range family {
		switch {
		case len(family) == 1:
			labels[i] = familyName(p[0])
		case len(family) <= longSweep || size(p) == smallest || size(p) == largest:
			labels[i] = problemName(p[0])
		default:
			continue
		}
		if len(m.roofs) == 0 || view.Threads(p[0]) != view.Threads(m.roofs[0]) {
			labels[i] = human.Join(", ", labels[i], view.ThreadsText(p[0]))
		}
	}
	return labels
}

// addPoints adds the user's own kernels, and then a key for each marker that the chart uses.
func addPoints(c *chart.Roofline, points []record.Record) {
	for _, r := range view.Filter(points, plottable) {
		c.Problems = append(c.Problems, problem{r}.plot(r.Case, chart.Text))
	}
	for _, key := range implKeys {
		uses := func(p chart.Problem) bool {
			return slices.ContainsFunc(p.Marks, func(m chart.Mark) bool { return m.Shape == key.Shape })
		}
		if slices.ContainsFunc(c.Problems, uses) {
			key.Ink = chart.Text
			c.Legend = append(c.Legend, key)
		}
	}
}
