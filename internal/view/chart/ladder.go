package chart

import (
	"cmp"
	"fmt"

	"ridgeline/internal/human"
)

// A Ladder is a log-log chart of bandwidth and latency, with an arrow for each step outward.
type Ladder struct {
	Title, Subtitle string
	Legend          []Key
	// Rungs has at least one.
	Rungs []Rung
}

// A Rung is one distance. Its values must be Plottable, but for those that may be 0.
type Rung struct {
	Key
	// Second is the label's next line, if it has one. Notes go under the figures.
	Second             string
	Notes              []string
	Seconds, Bandwidth Span
	// Alone is the bandwidth of one thread, or 0.
	Alone float64
	// From indexes the rung that the step starts at, or is negative. Step is written on it.
	From int
	Step string
	// Dashed marks a step to a figure that is not what it stands for.
	Dashed bool
}

// A Span is a median, with the least and the most that it was taken from.
type Span struct{ Median, Low, High float64 }

func (Ladder) size() point { return point{1040, 720} }

func (c Ladder) draw(s *surface) {
	size, top := c.size(), s.head(c, c.Title, c.Subtitle, c.Legend)

	f := c.frame(box{point{100, 56}, point{size.x - margin - 8, top}})
	f.drawGrid(s, f.x.ticks(), func(v float64) string { return human.Round(v, "s") }, func(v float64) string { return human.Round(v, "B/s") })
	s.text(notePen, point{(f.lo.x + f.hi.x) / 2, 22}, centre, "Latency")
	s.turned(point{margin + 6, (f.lo.y + f.hi.y) / 2}, point{0, 1}, func() { s.text(notePen, point{}, centre, "Bandwidth") })

	l := &labeller{surface: s, area: f.grown(-2)}
	c.drawAlone(l, f)
	c.drawSteps(l, f)
	if crowded := c.drawLabels(l, f); crowded > 0 {
		s.text(notePen, point{size.x - margin, 22}, right, fmt.Sprintf("No room for %d of the labels", crowded))
	}
}

// frame leaves most room on the right, where the links crowd.
func (c Ladder) frame(area box) frame {
	x, y := emptyAxis(), emptyAxis()
	for _, r := range c.Rungs {
		x.cover(r.Seconds.Low)
		x.cover(r.Seconds.High)
		y.cover(r.Bandwidth.Low)
		y.cover(r.Bandwidth.High)
		y.cover(cmp.Or(r.Alone, r.Bandwidth.Median))
	}
	return frame{area, x.widened(0.1, 0.2), y.widened(0.12, 0.12)}
}

func (r Rung) on(f frame) point { return f.at(r.Seconds.Median, r.Bandwidth.Median) }

func (c Ladder) drawAlone(l *labeller, f frame) {
	alone := func(r Rung) point { return f.at(r.Seconds.Median, r.Alone) }
	for _, r := range c.Rungs {
		if r.Alone > 0 && r.From >= 0 && c.Rungs[r.From].Alone > 0 {
			step := segment{alone(c.Rungs[r.From]), alone(r)}
			l.line(r.Ink, 0.6, true, step.from, step.to)
			l.lines = append(l.lines, step)
		}
	}
	for _, r := range c.Rungs {
		if r.Alone > 0 {
			l.mark(r.Ink, Ring, alone(r))
			l.marks = append(l.marks, boxAround(alone(r), markRadius+1))
		}
	}
}

func (c Ladder) drawSteps(l *labeller, f frame) {
	for _, r := range c.Rungs {
		if r.From >= 0 {
			step := segment{c.Rungs[r.From].on(f), r.on(f)}
			l.arrow(r.Ink, 1.5, r.Dashed, step.from, step.to)
			l.lines = append(l.lines, step)
		}
		l.whisker(r.Ink, f.at(r.Seconds.Low, r.Bandwidth.Median), f.at(r.Seconds.High, r.Bandwidth.Median))
		l.whisker(r.Ink, f.at(r.Seconds.Median, r.Bandwidth.Low), f.at(r.Seconds.Median, r.Bandwidth.High))
	}
	for _, r := range c.Rungs {
		l.mark(r.Ink, r.Shape, r.on(f))
		l.marks = append(l.marks, boxAround(r.on(f), markRadius+2))
	}
}

// whisker shows a range that its marker would not hide.
func (l *labeller) whisker(ink Ink, low, high point) {
	if high.minus(low).length() <= 2*markRadius {
		return
	}
	wing := high.minus(low).unit().normal().times(3)
	l.line(ink, 0.6, false, low.plus(wing), low.minus(wing), low, high, high.plus(wing), high.minus(wing))
	l.lines = append(l.lines, segment{low, high})
}

// drawLabels returns how many found no room. A step that is too short for its words leaves them to its rung.
func (c Ladder) drawLabels(l *labeller, f frame) (crowded int) {
	const mostLabels = 40
	var labels []label
	for _, r := range c.Rungs[:min(len(c.Rungs), mostLabels)] {
		figures := human.SI(r.Seconds.Median, "s") + " · " + human.SI(r.Bandwidth.Median, "B/s")
		lines := []words{{pen{r.Ink, 12, true}, r.Label}}
		if r.Second != "" {
			lines = append(lines, words{lines[0].pen, r.Second})
		}
		lines = append(lines, words{pen{size: 11}, figures})
		if r.From >= 0 && !l.badge(pen{ink: r.Ink, size: 11}, segment{c.Rungs[r.From].on(f), r.on(f)}, r.Step) {
			lines = append(lines, words{pen{ink: r.Ink, size: 11}, r.Step})
		}
		for _, note := range r.Notes {
			lines = append(lines, words{pen{ink: Muted, size: 10.5}, note})
		}
		labels = append(labels, label{r.on(f), lines})
	}
	return l.arrange(labels) + len(c.Rungs) - len(labels)
}
