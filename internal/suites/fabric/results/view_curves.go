package results

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const (
	mostCurveCharts   = 24
	mostSuspectCurves = 5
)

func (f fleet) curvesArticle(blame *links.Blame) view.Section {
	var sweeps [][]*links.Screening
	for _, sweep := range f.Sweeps() {
		if sweep = view.Filter(sweep, func(p *links.Screening) bool { return p.Bytes > 0 && p.Spread().Measured > 0 }); len(sweep) > 1 {
			sweeps = append(sweeps, sweep)
		}
	}
	if len(sweeps) == 0 {
		return view.Section{}
	}
	p := view.Block{WideCharts: true, Note: view.CutNote(mostCurveCharts, len(sweeps), "charts")}
	if len(blame.Suspects) > 0 {
		p.Note = human.Join(" ", p.Note, "A blamed part's curve is the median of its own links.", view.CutNote(mostSuspectCurves, len(blame.Suspects), "blamed parts"))
	}
	for _, sweep := range sweeps[:min(len(sweeps), mostCurveCharts)] {
		c := curves(sweep, blame)
		p.SmallCharts = append(p.SmallCharts, *view.NewChart(c.Title+", against message size", c))
	}
	return view.Section{Title: "By message size", Blocks: []view.Block{p}}
}

func curves(sweep []*links.Screening, blame *links.Blame) chart.Sweep {
	series := sweep[0].Series
	c := chart.Sweep{Title: human.Printable(series.Name()), OverBytes: true, Large: true, Unit: "bit/s",
		XLabel: human.Printable(human.Join(", ", "message size", series.Buffers()) + view.Around(" [", series.Labels, "]"))}
	scale := 1e9
	if series.Latency() {
		c.Unit, scale = "s", 1e-6
		c.Logarithmic = sweep[len(sweep)-1].Spread().Median > 30*sweep[0].Spread().Median
	}
	lines := []chart.Line{
		{Key: chart.Key{Label: "median and range", Ink: chart.Series(0)}},
		{Key: chart.Key{Label: "ceiling", Ink: chart.Muted, Shape: chart.Dash}},
		{Key: chart.Key{Label: "threshold", Ink: chart.Text, Shape: chart.Diamond}, Loose: true},
	}
	fixed := len(lines)
	for i, s := range blame.Suspects[:min(len(blame.Suspects), mostSuspectCurves)] {
		lines = append(lines, chart.Line{Key: chart.Key{Label: human.Printable(suspectName(s)), Ink: chart.Series(1 + i), Shape: chart.Ring}})
	}
	for _, point := range sweep {
		s := point.Spread()
		for i, y := range append([]float64{s.Median, s.Ceiling, s.Threshold}, suspectFigures(point, blame, len(lines)-fixed)...) {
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

// suspectFigures are of the first so many suspects. One that has no figure gets 0.
func suspectFigures(point *links.Screening, blame *links.Blame, count int) []float64 {
	own, figures := make([][]links.Link, count), make([]float64, count)
	for l := range point.Links {
		if i := blame.Link(l); i >= 0 && i < count && l.Measured() {
			own[i] = append(own[i], l)
		}
	}
	for i, measured := range own {
		if len(measured) > 0 {
			figures[i] = point.Middle(measured).Value
		}
	}
	return figures
}
