package chart

import (
	"cmp"

	"ridgeline/internal/human"
)

// A Hierarchy is a log-log chart of bandwidth against latency. It has a point for each level of the memory
// and network hierarchy, and an arrow for each step outward.
type Hierarchy struct {
	Title, Subtitle string
	Legend          []Key
	// Levels has at least one.
	Levels []Level
}

// A Level is one level of the hierarchy. Its values must be Plottable, but for those that may be 0.
type Level struct {
	Key
	// Second is the label's second line, if it has one. Notes go under the measurements.
	Second             string
	Notes              []string
	Seconds, Bandwidth Span
	// OneThreadBandwidth is the bandwidth of one thread, or 0.
	OneThreadBandwidth float64
	// From indexes the level at which the arrow to this one starts, or is negative. Step is written on that arrow.
	From int
	Step string
	// Dashed draws the arrow dashed, for a measurement that has a caveat.
	Dashed bool
}

// A Span is a median, with the minimum and maximum of the values that it was taken from.
type Span struct{ Median, Low, High float64 }

func (r Level) position(f frame) point { return f.at(r.Seconds.Median, r.Bandwidth.Median) }

func (Hierarchy) size() point { return point{1040, 720} }

func (c Hierarchy) draw(s *surface) {
	area := s.drawHeader(c.size(), c.Title, c.Subtitle, c.Legend)
	x, y := c.axes()
	f := s.drawFrame(area, x, y)
	l := &labeller{surface: s, area: f.grown(-2)}
	c.drawSingleThread(l, f)
	c.drawLevels(l, f)
	s.drawOmittedNote(c.size(), c.drawLabels(l, f))
}

// axes cover every level, and leave most room on the right, where the links are close together.
func (c Hierarchy) axes() (x, y axis) {
	latency := emptyInterval()
	bandwidth := emptyInterval()
	for _, r := range c.Levels {
		latency.include(r.Seconds.Low, r.Seconds.High)
		bandwidth.include(r.Bandwidth.Low, r.Bandwidth.High, cmp.Or(r.OneThreadBandwidth, r.Bandwidth.Median))
	}
	x = logAxis(latency.logPadded(0.1, 0.2), "Latency", inUnit("s"))
	y = logAxis(bandwidth.logPadded(0.12, 0.12), "Bandwidth", inUnit("B/s"))
	return x, y
}

// drawSingleThread draws the bandwidths of one thread as rings, joined by thin lines.
func (c Hierarchy) drawSingleThread(l *labeller, f frame) {
	position := func(r Level) point { return f.at(r.Seconds.Median, r.OneThreadBandwidth) }
	for _, r := range c.Levels {
		if r.OneThreadBandwidth > 0 && r.From >= 0 && c.Levels[r.From].OneThreadBandwidth > 0 {
			step := segment{position(c.Levels[r.From]), position(r)}
			l.line(dashed(r.Ink, 0.6), step.from, step.to)
			l.lines = append(l.lines, step)
		}
	}
	for _, r := range c.Levels {
		if r.OneThreadBandwidth > 0 {
			l.marker(r.Ink, Ring, position(r))
			l.markers = append(l.markers, boxAround(position(r), markerRadius+1))
		}
	}
}

// stepTo returns the arrow that leads to a level, which must have one.
func (c Hierarchy) stepTo(r Level, f frame) segment {
	return segment{c.Levels[r.From].position(f), r.position(f)}
}

// drawLevels draws each level's arrow, error bars and marker.
func (c Hierarchy) drawLevels(l *labeller, f frame) {
	for _, r := range c.Levels {
		if r.From >= 0 {
			step := c.stepTo(r, f)
			l.arrow(dashedIf(r.Dashed, r.Ink, 1.5), step)
			l.lines = append(l.lines, step)
		}
		l.drawErrorBar(r.Ink, f.at(r.Seconds.Low, r.Bandwidth.Median), f.at(r.Seconds.High, r.Bandwidth.Median))
		l.drawErrorBar(r.Ink, f.at(r.Seconds.Median, r.Bandwidth.Low), f.at(r.Seconds.Median, r.Bandwidth.High))
	}
	for _, r := range c.Levels {
		l.marker(r.Ink, r.Shape, r.position(f))
		l.markers = append(l.markers, boxAround(r.position(f), markerRadius+2))
	}
}

// drawErrorBar draws a range, unless its marker would hide it. gonum's error bars take offsets from the median,
// which for a very wide range round to an end of zero, off a logarithmic axis.
func (l *labeller) drawErrorBar(ink Ink, low, high point) {
	bar := segment{low, high}
	if bar.vector().length() <= 2*markerRadius {
		return
	}
	halfCap := bar.vector().unit().normal().times(3)
	l.line(solid(ink, 0.6), low.plus(halfCap), low.minus(halfCap), low, high, high.plus(halfCap), high.minus(halfCap))
	l.lines = append(l.lines, bar)
}

// drawLabels labels the levels and the arrows, and returns how many labels had no room.
// The text of an arrow that is too short for it joins its level's label.
func (c Hierarchy) drawLabels(l *labeller, f frame) (omitted int) {
	const maxLabels = 40
	var labels []pointLabel
	for _, r := range c.Levels[:min(len(c.Levels), maxLabels)] {
		nameStyle := textStyle{ink: r.Ink, size: 12, bold: true}
		stepStyle := textStyle{ink: r.Ink, size: 11}
		lines := []textLine{{nameStyle, r.Label}}
		if r.Second != "" {
			lines = append(lines, textLine{nameStyle, r.Second})
		}
		measurements := human.SI(r.Seconds.Median, "s") + " · " + human.SI(r.Bandwidth.Median, "B/s")
		lines = append(lines, textLine{textStyle{size: 11}, measurements})
		if r.From >= 0 && !l.labelOnLine(stepStyle, c.stepTo(r, f), r.Step) {
			lines = append(lines, textLine{stepStyle, r.Step})
		}
		for _, note := range r.Notes {
			lines = append(lines, textLine{textStyle{ink: Muted, size: 10.5}, note})
		}
		labels = append(labels, pointLabel{r.position(f), lines})
	}
	return l.drawLabels(labels) + len(c.Levels) - len(labels)
}
