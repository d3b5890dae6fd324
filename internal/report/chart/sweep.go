package chart

import (
	"cmp"
	"slices"

	"ridgeline/internal/report/human"
)

// A Sweep is a small line chart of a rate, from zero, against a count on a logarithmic axis.
type Sweep struct {
	Title, XLabel, Unit string
	Lines               []Line
}

// A Line is one series. It has at least one sample, and its values must be Plottable.
type Line struct {
	Key
	Samples []Sample
}

// A Sample is one point of a Line.
type Sample struct{ X, Y float64 }

func (Sweep) size() point { return point{380, 260} }

func (c Sweep) draw(s *surface) {
	const margin = 14
	size := c.size()
	x, y := emptyAxis(), axis{linear: true}
	var keys []Key
	var ticks []float64
	for _, line := range c.Lines {
		keys = append(keys, line.Key)
		for _, sample := range line.Samples {
			x.cover(sample.X)
			y.cover(sample.Y * 1.08)
			ticks = append(ticks, sample.X)
		}
	}
	x.lo, x.hi = x.lo/1.15, x.hi*1.15
	slices.Sort(ticks)

	title := pen{size: 13, bold: true}
	s.text(title, point{margin, size.y - 20}, left, title.fit(c.Title, size.x-2*margin))
	rows := s.legend(keys, box{point{margin, 0}, point{size.x - margin, size.y - 32}})
	f := frame{box{point{90, 46}, point{size.x - 26, size.y - 42 - legendRow*float64(min(rows, 5))}}, x, y}
	f.drawGrid(s, slices.Compact(ticks),
		func(v float64) string { return human.Count(int64(v)) },
		func(v float64) string { return human.Round(v, c.Unit) })
	s.text(pen{ink: Muted, size: 11.5}, point{(f.lo.x + f.hi.x) / 2, 16}, centre, c.XLabel)

	for _, line := range c.Lines {
		var points []point
		for _, sample := range line.Samples {
			points = append(points, f.at(sample.X, sample.Y))
		}
		slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
		s.line(line.Ink, 1.5, false, points...)
		for _, p := range points {
			s.mark(line.Ink, line.Shape, p)
		}
	}
}
