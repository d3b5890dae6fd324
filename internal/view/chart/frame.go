package chart

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	tickStyle      = textStyle{ink: Muted, size: 11}
	axisTitleStyle = textStyle{ink: Muted, size: 12}
)

// A frame is a gonum plot whose axes and grid have been drawn. Its box is the area inside the axes.
type frame struct {
	box
	x, y axis
	plot *plot.Plot
	data draw.Canvas
}

// drawFrame draws the axes, their labels and the grid within area. The background plotters go under the grid.
func (s *surface) drawFrame(area box, x, y axis, background ...plot.Plotter) frame {
	p := plot.New()
	p.BackgroundColor = nil
	p.Add(background...)
	p.Add(&plotter.Grid{Vertical: solid(Grid, 1), Horizontal: solid(Grid, 1)})
	x.applyTo(&p.X)
	y.applyTo(&p.Y)
	p.X.Tick.Label.YAlign = draw.YTop - 0.3 // clear of the tick marks, and of the lowest y label

	// The titles are drawn here, because gonum misjudges where one lies on a logarithmic axis, and shrinks the plot for it.
	const titleRoom = 22
	inner := area
	inner.lo.y += titleRoom
	if y.title != "" {
		inner.lo.x += titleRoom
	}
	canvas := draw.Canvas{Canvas: s.canvas, Rectangle: vg.Rectangle{Min: inner.lo.vg(), Max: inner.hi.vg()}}
	p.X.Tick.Marker = spacedXTicks(p, p.DataCanvas(canvas))
	p.Draw(canvas)

	f := frame{x: x, y: y, plot: p, data: p.DataCanvas(canvas)}
	f.box = box{f.at(x.lo, y.lo), f.at(x.hi, y.hi)}
	if x.title != "" {
		s.text(axisTitleStyle, point{f.centre().x, area.lo.y + 6}, centre, x.title)
	}
	if y.title != "" {
		s.rotated(point{area.lo.x + 6, f.centre().y}, point{0, 1}, func() { s.text(axisTitleStyle, point{}, centre, y.title) })
	}
	return f
}

// spacedXTicks returns the plot's x ticks, without those whose label would run into the one before.
func spacedXTicks(p *plot.Plot, data draw.Canvas) plot.ConstantTicks {
	const gap = 6
	var kept plot.ConstantTicks
	freeFrom := math.Inf(-1)
	for _, tick := range p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max) {
		x := float64(data.X(p.X.Norm(tick.Value)))
		halfWidth := tickStyle.width(tick.Label) / 2
		if x-halfWidth > freeFrom {
			kept = append(kept, tick)
			freeFrom = x + halfWidth + gap
		}
	}
	return kept
}

// at returns where a pair of values lies on the canvas.
func (f frame) at(x, y float64) point {
	return point{float64(f.data.X(f.plot.X.Norm(x))), float64(f.data.Y(f.plot.Y.Norm(y)))}
}

// draw draws a plotter over what the frame already holds.
func (f frame) draw(p plot.Plotter) { p.Plot(f.data, f.plot) }

// A Sample is one point of a series. It has a range from Low to High if High is not 0.
// If one sample of a series has a range, they all do, and they come in the order of X.
type Sample struct{ X, Y, Low, High float64 }

func (s Sample) hasRange() bool { return s.High > 0 }

// linePlotter joins samples in their order.
func linePlotter(samples []Sample, style draw.LineStyle) *plotter.Line {
	line := &plotter.Line{LineStyle: style}
	for _, sample := range samples {
		line.XYs = append(line.XYs, plotter.XY{X: sample.X, Y: sample.Y})
	}
	return line
}

// bandPlotter shades the area between the samples' lows and highs. It keeps them within y,
// since gonum panics at a low of zero on a logarithmic axis.
func bandPlotter(samples []Sample, y interval) *plotter.Polygon {
	outline := make(plotter.XYs, 2*len(samples))
	for i, sample := range samples {
		outline[i] = plotter.XY{X: sample.X, Y: y.clamp(sample.Low)}
		outline[len(outline)-1-i] = plotter.XY{X: sample.X, Y: y.clamp(sample.High)}
	}
	return &plotter.Polygon{XYs: []plotter.XYs{outline}, Color: Wash.color()}
}
