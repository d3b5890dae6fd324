package results

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// sweeps are line charts of whatever was measured at several sizes or thread counts.
func (m machine) sweeps() (figures []view.Chart) {
	add := func(title, param string, records []record.Record, key func(record.Record) chart.Key) {
		if c, ok := sweep(title, param, records, key); ok {
			figures = append(figures, *view.NewChart(c.Title+" against "+param, c))
		}
	}
	// A tall or wide matrix is another shape, not another size.
	square := view.Filter(m.kernels, func(r record.Record) bool { return view.IsOK(r) && !oblong(r) })
	for _, family := range partition.By(square, func(r record.Record) string {
		return problemKey(r, "size", "rows", "cols", "nnz", "batch", "cache")
	}) {
		add(human.Join(", ", familyName(family[0]), view.ThreadsText(family[0])), "size", family, implKey)
	}
	if len(view.Distinct(slices.Concat(m.ceilings, m.kernels), view.ThreadsText)) < 2 {
		return figures
	}
	for _, same := range partition.By(view.Filter(m.kernels, view.IsOK), func(r record.Record) string { return problemKey(r, "threads", "cache") }) {
		add(problemName(same[0]), "threads", same, implKey)
	}
	for _, roofs := range partition.By(view.Filter(m.ceilings, view.IsOK), levelName) {
		names := view.Distinct(roofs, ceilingName)
		title := human.Join(" ", levelName(roofs[0]), "ceilings")
		if isCompute(roofs[0]) {
			title = "Compute ceilings"
		}
		add(title, "threads", roofs, func(r record.Record) chart.Key {
			return chart.Key{Label: human.Printable(ceilingName(r)), Ink: chart.Series(slices.Index(names, ceilingName(r)))}
		})
	}
	return figures
}

// sweep plots the rate that matters: FLOP/s if any case is bound by compute, and otherwise bytes/s.
func sweep(title, param string, records []record.Record, key func(record.Record) chart.Key) (c chart.Sweep, ok bool) {
	c = chart.Sweep{Title: human.Printable(human.Join(" ", title, allTags(records))), XLabel: param, Unit: "B/s"}
	rate := record.GBytes
	if slices.ContainsFunc(records, func(r record.Record) bool {
		_, hasBytes := view.Metric(r, record.GBytes)
		return !hasBytes || r.Details[record.DetailBound] == "compute" || isCeiling(r) && isCompute(r)
	}) {
		rate, c.Unit = record.GFLOPs, "FLOP/s"
	}
	for _, series := range partition.By(records, key) {
		line := chart.Line{Key: key(series[0])}
		for _, r := range series {
			x, _ := r.Params.Int(param)
			if y := r.Metrics[rate] * 1e9; x > 0 && chart.Plottable(y) {
				line.Samples = append(line.Samples, chart.Sample{X: float64(x), Y: y})
				ok = ok || float64(x) != line.Samples[0].X
			}
		}
		if len(line.Samples) > 0 {
			c.Lines = append(c.Lines, line)
		}
	}
	return c, ok
}
