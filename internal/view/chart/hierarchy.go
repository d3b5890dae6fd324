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

// A Level is one level of the hierarchy. Its values must be Plottable, except that OneThreadBandwidth may be 0.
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

func (level Level) position(f frame) point { return f.at(level.Seconds.Median, level.Bandwidth.Median) }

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
	for _, level := range c.Levels {
		latency.include(level.Seconds.Low, level.Seconds.High)
		bandwidth.include(level.Bandwidth.Low, level.Bandwidth.High, cmp.Or(level.OneThreadBandwidth, level.Bandwidth.Median))
	}
	x = logAxis(latency.logPadded(0.1, 0.2), "Latency", inUnit("s"))
	y = logAxis(bandwidth.logPadded(0.12, 0.12), "Bandwidth", inUnit("B/s"))
	return x, y
}

// drawSingleThread draws the bandwidths of one thread as rings, joined by thin lines.
func (c Hierarchy) drawSingleThread(l *labeller, f frame) {
	position := func(level Level) point { return f.at(level.Seconds.Median, level.OneThreadBandwidth) }
	for _, level := range c.Levels {
		if level.OneThreadBandwidth > 0 && level.From >= 0 && c.Levels[level.From].OneThreadBandwidth > 0 {
			step := segment{position(c.Levels[level.From]), position(level)}
			l.line(dashed(level.Ink, 0.6), step.from, step.to)
			l.lines = append(l.lines, step)
		}
	}
	for _, level := range c.Levels {
		if level.OneThreadBandwidth > 0 {
			l.marker(level.Ink, Ring, position(level))
			l.markers = append(l.markers, boxAround(position(level), markerRadius+1))
		}
	}
}

// stepTo returns the arrow that leads to a level, which must have one.
func (c Hierarchy) stepTo(level Level, f frame) segment {
	return segment{c.Levels[level.From].position(f), level.position(f)}
}

// drawLevels draws each level's arrow, error bars and marker.
func (c Hierarchy) drawLevels(l *labeller, f frame) {
	for _, level := range c.Levels {
		if level.From >= 0 {
			step := c.stepTo(level, f)
			l.arrow(dashedIf(level.Dashed, level.Ink, 1.5), step)
			l.lines = append(l.lines, step)
		}
		l.drawErrorBar(level.Ink, f.at(level.Seconds.Low, level.Bandwidth.Median), f.at(level.Seconds.High, level.Bandwidth.Median))
		l.drawErrorBar(level.Ink, f.at(level.Seconds.Median, level.Bandwidth.Low), f.at(level.Seconds.Median, level.Bandwidth.High))
	}
	for _, level := range c.Levels {
		l.marker(level.Ink, level.Shape, level.position(f))
		l.markers = append(l.markers, boxAround(level.position(f), markerRadius+2))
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
	for _, level := range c.Levels[:min(len(c.Levels), maxLabels)] {
		nameStyle := textStyle{ink: level.Ink, size: 12, bold: true}
		stepStyle := textStyle{ink: level.Ink, size: 11}
		lines := []textLine{{nameStyle, level.Label}}
		if level.Second != "" {
			lines = append(lines, textLine{nameStyle, level.Second})
		}
		measurements := human.SI(level.Seconds.Median, "s") + " · " + human.SI(level.Bandwidth.Median, "B/s")
		lines = append(lines, textLine{textStyle{size: 11}, measurements})
		if level.From >= 0 && !l.labelOnLine(stepStyle, c.stepTo(level, f), level.Step) {
			lines = append(lines, textLine{stepStyle, level.Step})
		}
		for _, note := range level.Notes {
			lines = append(lines, textLine{textStyle{ink: Muted, size: 10.5}, note})
		}
		labels = append(labels, pointLabel{level.position(f), lines})
	}
	return l.drawLabels(labels) + len(c.Levels) - len(labels)
}
