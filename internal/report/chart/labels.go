package chart

import (
	"math"
	"slices"
)

// A labeller puts each label where it covers no marker and no other label, and as few lines as it can.
type labeller struct {
	*surface
	area           box
	marks, labels  []box
	lines, leaders []segment
}

func (l *labeller) free(b box) bool {
	return l.area.holds(b) && !slices.ContainsFunc(l.labels, b.overlaps) && !slices.ContainsFunc(l.marks, b.overlaps)
}

func count[T any](items []T, matches func(T) bool) (n float64) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

func (l *labeller) clutter(b box) float64 {
	touches := func(s segment) bool { return s.touches(b) }
	return 120*count(l.lines, touches) + 400*count(l.leaders, touches)
}

// callout labels a point, with a leader line where the label had to move away.
// It reports whether there was room.
func (l *labeller) callout(p pen, at point, text string) bool {
	const directions, nearest = 24, markRadius + 6
	text = p.fit(text, 230)
	half := point{p.width(text)/2 + 2, p.size/2 + 1.5}
	best, bestCost := box{}, math.Inf(1)
	for reach := nearest; reach < min(320, bestCost); reach += 7 {
		for i := range directions {
			sin, cos := math.Sincos(-2 * math.Pi * float64(i) / directions)
			// The box hangs from its side or corner that faces the point.
			hang := point{half.x * max(-1, min(3*cos, 1)), half.y * max(-1, min(1.5*sin, 1))}
			middle := at.plus(point{cos, sin}.times(reach)).plus(hang)
			b := box{middle.minus(half), middle.plus(half)}
			if !l.free(b) {
				continue
			}
			leader := segment{at, b.nearest(at)}
			cost := reach + l.clutter(b) + 400*count(l.labels, leader.touches) +
				25*count(l.leaders, leader.crosses) + 8*count(l.marks, leader.touches)
			if cost < bestCost {
				best, bestCost = b, cost
			}
		}
	}
	if math.IsInf(bestCost, 1) {
		return false
	}
	if end := best.nearest(at); end.minus(at).length() > nearest+4 {
		leader := segment{at.plus(end.minus(at).unit().times(markRadius + 1)), end}
		l.line(Faint, 0.6, false, leader.from, leader.to)
		l.leaders = append(l.leaders, leader)
	}
	l.fill(Paper, best.grown(-1).corners()...)
	l.text(p, best.lo.plus(half), centre, text)
	l.labels = append(l.labels, best)
	return true
}

// along writes a label on top of a sloping line, or calls it out where that has no room.
func (l *labeller) along(p pen, line segment, text string) bool {
	span := line.to.minus(line.from)
	direction, width := span.unit(), p.width(text)
	lift := direction.normal().times(p.size/2 + 4)
	var best []box
	bestCost := math.Inf(1)
	for start := span.length() - width - 12; start > 0; start -= 6 {
		// Small boxes in a chain stand in for the turned rectangle.
		var chain []box
		cost := math.Abs(start+width/2-0.6*span.length()) / 10
		for t := 0.0; t < width+4; t += 5 {
			b := boxAround(line.from.plus(direction.times(start+t)).plus(lift), p.size/2-1)
			if !l.free(b) {
				cost = math.Inf(1)
				break
			}
			chain, cost = append(chain, b), cost+l.clutter(b)
		}
		if cost < bestCost {
			best, bestCost = chain, cost
		}
	}
	// Lying over a line from end to end is worse than a leader.
	if bestCost > 60*float64(len(best)) {
		return l.callout(p, line.from.plus(span.times(0.7)), text)
	}
	l.turned(best[0].lo.plus(best[0].hi).times(0.5), direction, func() {
		l.fill(Paper, box{point{-1, -p.size / 2}, point{width + 1, p.size / 2}}.corners()...)
		l.text(p, point{}, left, text)
	})
	for _, b := range best {
		l.labels = append(l.labels, b.grown(2))
	}
	return true
}

// spread moves falling heights apart by at least gap, keeping each cluster centred and below top.
func spread(heights []float64, gap, top float64) []float64 {
	moved := slices.Clone(heights)
	for range 20 * len(moved) {
		for i := 1; i < len(moved); i++ {
			if overlap := gap - (moved[i-1] - moved[i]); overlap > 0 {
				moved[i-1] += overlap / 2
				moved[i] -= overlap / 2
			}
		}
	}
	for i := range moved {
		moved[i] = min(moved[i], top)
		top = moved[i] - gap
	}
	return moved
}
