package chart

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// Ratios is a dot plot with a row for each thing compared. Its panels stand side by side,
// and have the same x axis, with a line at 1.
type Ratios struct {
	Title, Subtitle, XLabel string
	Rows, Panels            []string
	Series                  []Key
	// Ratios has at least one, and their values must be Plottable.
	Ratios []Ratio
}

// A Ratio is one dot, with a confidence interval unless High is 0. Row, Panel and Series index the chart's lists.
type Ratio struct {
	Row, Panel, Series int
	Value, Low, High   float64
}

const (
	// ratiosAbove and ratiosBelow are the heights above and below the rows.
	ratiosAbove, ratiosBelow = 124, 56
	// seriesPitch sets a row's series apart, so that no interval hides another.
	seriesPitch = 7
)

func (c Ratios) rowHeight() float64 { return 13 + seriesPitch*float64(len(c.Series)) }

func (c Ratios) size() point {
	return point{1040, ratiosAbove + ratiosBelow + c.rowHeight()*float64(len(c.Rows))}
}

func (c Ratios) draw(s *surface) {
	const panelGap, nameGap, maxNameWidth = 36, 16, 280
	nameStyle := textStyle{size: 11.5}
	nameWidth := 0.0
	for _, name := range c.Rows {
		nameWidth = min(max(nameWidth, nameStyle.width(name)), maxNameWidth)
	}
	area := s.drawHeader(c.size(), c.Title, c.Subtitle, c.Series)
	area.lo.x += nameWidth + nameGap
	area.hi.y = c.size().y - ratiosAbove
	s.text(axisTitleStyle, point{area.centre().x, area.lo.y}, centre, c.XLabel)

	x := c.xAxis()
	y := axis{interval: interval{hi: float64(len(c.Rows))}, scale: plot.LinearScale{}}
	pitch := (area.hi.x - area.lo.x + panelGap) / float64(len(c.Panels))
	var f frame
	for panel := range c.Panels {
		start := area.lo.x + pitch*float64(panel)
		f = s.drawFrame(box{point{start, area.lo.y}, point{start + pitch - panelGap, area.hi.y}}, x, y)
		c.drawPanel(s, f, panel)
	}
	for row, name := range c.Rows {
		anchor := point{area.lo.x - nameGap, f.at(1, c.rowCentre(row)).y}
		s.text(nameStyle, anchor, right, nameStyle.shorten(name, nameWidth))
	}
}

// rowCentre is a row's value on the y axis, where each row is one unit high and the first is at the top.
func (c Ratios) rowCentre(row int) float64 { return float64(len(c.Rows)-row) - 0.5 }

// xAxis covers every ratio and interval, and always both sides of 1.
func (c Ratios) xAxis() axis {
	x := interval{lo: 0.9, hi: 1.1}
	for _, r := range c.Ratios {
		x.include(r.Value)
		if r.High > 0 {
			x.include(r.Low, r.High)
		}
	}
	padding := (x.hi - x.lo) / 20
	return linearAxis(interval{lo: max(x.lo-padding, 0), hi: x.hi + padding}, 8, "", withDigits(3, "×"))
}

func (c Ratios) drawPanel(s *surface, f frame, panel int) {
	s.text(textStyle{size: 13, bold: true}, point{f.lo.x, f.hi.y + 30}, left, c.Panels[panel])
	for row := range c.Rows {
		top := c.rowCentre(row) + 0.5
		s.line(solid(Grid, 1), f.at(f.x.lo, top), f.at(f.x.hi, top))
	}
	// The chart may be tall, so the ticks are repeated above it.
	for _, tick := range f.plot.X.Tick.Marker.Ticks(f.x.lo, f.x.hi) {
		s.text(tickStyle, f.at(tick.Value, f.y.hi).plus(point{0, 11}), centre, tick.Label)
	}
	s.line(solid(Text, 1.2), f.at(1, f.y.lo), f.at(1, f.y.hi))
	for _, r := range c.Ratios {
		if r.Panel == panel {
			c.drawRatio(s, f, r)
		}
	}
}

func (c Ratios) drawRatio(s *surface, f frame, r Ratio) {
	key := c.Series[r.Series]
	offset := seriesPitch * (float64(len(c.Series)-1)/2 - float64(r.Series))
	y := c.rowCentre(r.Row) + offset/c.rowHeight()
	s.marker(key.Ink, key.Shape, f.at(r.Value, y))
	if r.High > 0 {
		f.draw(&plotter.XErrorBars{
			XYs:       plotter.XYs{{X: r.Low, Y: y}},
			XErrors:   plotter.XErrors{{High: r.High - r.Low}},
			LineStyle: solid(key.Ink, 1.1),
			CapWidth:  2*markerRadius + 3, // taller than a marker, so that a tight interval still shows
		})
	}
}
