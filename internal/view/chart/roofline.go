package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"ridgeline/internal/human"
)

// A Roofline is a log-log chart of FLOP/s against FLOP per byte. Its values must be Plottable.
type Roofline struct {
	Title, Subtitle    string
	Compute, Bandwidth []Roof
	Ridges             []Ridge
	Problems           []Problem
	Legend             []Key
}

// A Roof is a ceiling in FLOP/s or in bytes/s.
type Roof struct {
	Label string
	Rate  float64
	// Meets is the rate of the roof of the other kind at which this one ends, or 0 if it has no end.
	Meets float64
	// A Muted roof recedes behind the others.
	Ink Ink
	// Minor roofs are dashed.
	Minor bool
}

// A Ridge is where two roofs meet.
type Ridge struct {
	Label           string
	Intensity, Rate float64
	Ink             Ink
}

// A Problem is one piece of work, done in several ways. An arrow leads from its Ring to its Dot.
type Problem struct {
	Label string
	Ink   Ink
	Marks []Mark
}

// A Mark is one measurement.
type Mark struct {
	Shape           Shape
	Intensity, Rate float64
}

func (p Problem) mark(shape Shape) (Mark, bool) {
	i := slices.IndexFunc(p.Marks, func(m Mark) bool { return m.Shape == shape })
	return p.Marks[max(i, 0)], i >= 0
}

// Empty says that there is nothing to draw.
func (c Roofline) Empty() bool { return len(c.Compute)+len(c.Bandwidth)+len(c.Problems) == 0 }

func (Roofline) size() point { return point{1040, 640} }

var roofPen = pen{size: 11.5}

func (c Roofline) draw(s *surface) {
	size, top := c.size(), s.head(c, c.Title, c.Subtitle, c.Legend)

	roofLabels := 0.0
	for _, roof := range c.Compute {
		roofLabels = min(max(roofLabels, roofPen.width(roof.Label)), 280)
	}
	f := c.frame(box{point{96, 56}, point{size.x - margin - roofLabels - 16, top}})
	f.drawGrid(s, f.x.ticks(),
		func(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) },
		func(v float64) string { return human.Round(v, "FLOP/s") })
	s.text(notePen, point{(f.lo.x + f.hi.x) / 2, 22}, centre, "Arithmetic intensity (FLOP per byte)")

	l := &labeller{surface: s, area: f.grown(-2)}
	c.drawCompute(l, f, roofLabels)
	slopes := c.drawBandwidth(l, f)
	c.drawRidges(l, f)
	c.drawMarks(l, f)
	if crowded := c.drawLabels(l, f, slopes); crowded > 0 {
		s.text(notePen, point{size.x - margin, 22}, right, fmt.Sprintf("No room for %d of the labels", crowded))
	}
}

func (c Roofline) frame(area box) frame {
	x, y := axis{lo: 0.1, hi: 10}, emptyAxis()
	for _, problem := range c.Problems {
		for _, m := range problem.Marks {
			x.cover(m.Intensity)
			y.cover(m.Rate)
		}
	}
	for _, roof := range c.Compute {
		y.cover(roof.Rate)
	}
	for _, roof := range c.Bandwidth {
		y.cover(roof.Rate * 0.1)
		if roof.Meets == 0 {
			y.cover(roof.Rate * 10)
			continue
		}
		x.cover(roof.Meets / roof.Rate)
		x.cover(roof.Meets / roof.Rate / 8) // enough slope to carry its label
	}
	x.lo, x.hi, y.lo, y.hi = x.lo/3, x.hi*2.5, y.lo/3, y.hi*2
	if y.hi < 20*y.lo { // so that there is a tick to read
		y.lo = y.hi / 20
	}
	return frame{area, x, y}
}

func (l *labeller) drawRoof(roof Roof, line segment) {
	ink, width := roof.Ink, 1.6
	if ink == Muted {
		ink, width = Faint, 1.2
	}
	if roof.Minor {
		width = 0.7
	}
	l.line(ink, width, roof.Minor, line.from, line.to)
	l.lines = append(l.lines, line)
}

// drawCompute labels the flat roofs in the right margin, where nothing else competes for room.
func (c Roofline) drawCompute(l *labeller, f frame, labelWidth float64) {
	roofs := slices.SortedStableFunc(slices.Values(c.Compute), func(a, b Roof) int { return cmp.Compare(b.Rate, a.Rate) })
	var heights []float64
	for _, roof := range roofs {
		heights = append(heights, f.at(f.x.hi, roof.Rate).y)
	}
	for i, height := range spread(heights, roofPen.size+3, f.hi.y) {
		roof, start := roofs[i], f.x.lo
		if roof.Meets > 0 {
			start = max(start, roof.Rate/roof.Meets)
		}
		end := point{f.hi.x, heights[i]}
		l.drawRoof(roof, segment{f.at(start, roof.Rate), end})
		l.line(Faint, 0.6, false, end.plus(point{2, 0}), point{end.x + 12, height})
		l.text(pen{ink: roof.Ink, size: roofPen.size}, point{end.x + 16, height}, left, roofPen.fit(roof.Label, labelWidth))
	}
}

func (c Roofline) drawBandwidth(l *labeller, f frame) []segment {
	slopes := make([]segment, len(c.Bandwidth))
	for i, roof := range c.Bandwidth {
		end := cmp.Or(roof.Meets/roof.Rate, f.x.hi)
		slopes[i], _ = segment{f.at(f.x.lo, f.x.lo*roof.Rate), f.at(end, end*roof.Rate)}.clip(f.box)
		l.drawRoof(roof, slopes[i])
		if roof.Label != "" {
			l.slopes = append(l.slopes, slopes[i])
		}
	}
	return slopes
}

func (c Roofline) drawRidges(l *labeller, f frame) {
	for _, ridge := range c.Ridges {
		top := f.at(ridge.Intensity, ridge.Rate)
		l.line(Faint, 0.8, true, top, point{top.x, f.lo.y})
		l.fill(ridge.Ink, boxAround(top, 2.5).corners()...)
		l.marks = append(l.marks, boxAround(top, 3))
	}
}

func (c Roofline) drawMarks(l *labeller, f frame) {
	for _, problem := range c.Problems {
		from, hasFrom := problem.mark(Ring)
		if to, hasTo := problem.mark(Dot); hasFrom && hasTo {
			arrow := segment{f.at(from.Intensity, from.Rate), f.at(to.Intensity, to.Rate)}
			l.arrow(problem.Ink, 1, false, arrow.from, arrow.to)
			l.lines = append(l.lines, arrow)
		}
	}
	for _, shape := range []Shape{Square, Ring, Dot, Diamond, Triangle} {
		for _, problem := range c.Problems {
			if m, ok := problem.mark(shape); ok {
				at := f.at(m.Intensity, m.Rate)
				l.mark(problem.Ink, shape, at)
				l.marks = append(l.marks, boxAround(at, markRadius+2))
			}
		}
	}
}

// drawLabels gives roofs and ridges the first choice of room, and returns how many labels found none.
func (c Roofline) drawLabels(l *labeller, f frame, slopes []segment) (crowded int) {
	for i, roof := range c.Bandwidth {
		if roof.Label != "" && !l.along(pen{ink: roof.Ink, size: roofPen.size}, slopes[i], roof.Label) {
			crowded++
		}
	}
	for _, ridge := range c.Ridges {
		foot := point{f.at(ridge.Intensity, ridge.Rate).x, f.lo.y + 12}
		if !l.callout(pen{ink: ridge.Ink, size: 11}, ridge.Label, foot) {
			crowded++
		}
	}
	anchor := func(p Problem) point {
		m, _ := p.mark(Dot)
		return f.at(m.Intensity, m.Rate)
	}
	// From the top down, leaders fan out without crossing.
	const mostLabels = 60
	placed := 0
	for _, p := range slices.SortedStableFunc(slices.Values(c.Problems), func(a, b Problem) int { return cmp.Compare(anchor(b).y, anchor(a).y) }) {
		if p.Label == "" {
			continue
		}
		if placed++; placed > mostLabels || !l.callout(pen{ink: p.Ink, size: 11}, p.Label, anchor(p)) {
			crowded++
		}
	}
	return crowded
}
