package results

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// This file charts bandwidth or latency against message size.
// A series is a test with all its settings but the size, and a suspect is a port, host or path that a finding names.

const (
	maxCurveCharts   = 24
	maxSuspectCurves = 5
)

// curvesSection has a chart against message size for each series that was measured at several.
func (f fleet) curvesSection(blame *links.Blame) view.Section {
	var sweeps [][]*links.Screening
	for _, sweep := range f.Sweeps() {
		measured := partition.Filter(sweep, func(p *links.Screening) bool { return p.Bytes > 0 && p.Spread().Measured > 0 })
		if len(measured) > 1 {
			sweeps = append(sweeps, measured)
		}
	}
	if len(sweeps) == 0 {
		return view.Section{}
	}
	block := view.Block{WideCharts: true, Note: view.CutNote(maxCurveCharts, len(sweeps), "charts")}
	if len(blame.Suspects) > 0 {
		block.Note = human.Join(" ", block.Note, "A blamed part's curve is the median of its own links.",
			view.CutNote(maxSuspectCurves, len(blame.Suspects), "blamed parts"))
	}
	for _, sweep := range sweeps[:min(len(sweeps), maxCurveCharts)] {
		c := sweepChart(sweep, blame)
		block.SmallCharts = append(block.SmallCharts, *view.NewChart(c.Title+", against message size", c))
	}
	return view.Section{Title: "By message size", Blocks: []view.Block{block}}
}

// sweepChart draws a series' median and range, its ceiling and threshold, and a curve for each of the first suspects.
func sweepChart(sweep []*links.Screening, blame *links.Blame) chart.Sweep {
	series := sweep[0].Series
	c := chart.Sweep{
		Title:     human.Printable(series.Name()),
		OverBytes: true,
		Large:     true,
		Unit:      "bit/s",
		XLabel:    human.Printable(human.Join(", ", "message size", series.Buffers()) + view.WrapUnlessEmpty(" [", series.Labels, "]")),
	}
	scale := 1e9
	if series.IsLatency() {
		c.Unit = "s"
		scale = 1e-6
		c.Logarithmic = sweep[len(sweep)-1].Spread().Median > 30*sweep[0].Spread().Median
	}
	lines := []chart.Line{
		{Key: chart.Key{Label: "median and range", Ink: chart.Series(0)}},
		{Key: chart.Key{Label: "ceiling", Ink: chart.Muted, Shape: chart.Dash}},
		{Key: chart.Key{Label: "threshold", Ink: chart.Text, Shape: chart.Diamond}, Loose: true},
	}
	suspects := blame.Suspects[:min(len(blame.Suspects), maxSuspectCurves)]
	for i, s := range suspects {
		lines = append(lines, chart.Line{Key: chart.Key{Label: human.Printable(suspectName(s)), Ink: chart.Series(1 + i), Shape: chart.Ring}})
	}
	for _, point := range sweep {
		s := point.Spread()
		byLine := append([]float64{s.Median, s.Ceiling, s.Threshold}, suspectMedians(point, blame, len(suspects))...)
		for i, y := range byLine {
			sample := chart.Sample{X: float64(point.Bytes), Y: y * scale}
			if i == 0 {
				sample.Low, sample.High = s.Min*scale, s.Max*scale
			}
			if chart.Plottable(sample.Y) {
				lines[i].Samples = append(lines[i].Samples, sample)
			}
		}
	}
	c.Lines = slices.DeleteFunc(lines, func(l chart.Line) bool { return len(l.Samples) == 0 })
	return c
}

// suspectMedians returns the median result of each of the first count suspects, or 0 for one that has none.
func suspectMedians(point *links.Screening, blame *links.Blame, count int) []float64 {
	bySuspect := make([][]links.Link, count)
	for l := range point.Links {
		if i := blame.SuspectOf(l); i >= 0 && i < count && l.Measured() {
			bySuspect[i] = append(bySuspect[i], l)
		}
	}
	medians := make([]float64, count)
	for i, measured := range bySuspect {
		if len(measured) > 0 {
			medians[i] = point.MedianLink(measured).Value
		}
	}
	return medians
}
