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
	// slopes are the lines that carry labels of their own.
	slopes []segment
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

// confusion prices whatever would make it unclear which point a label belongs to.
func (l *labeller) confusion(at point, label box) float64 {
	leader := segment{at, label.nearest(at)}
	cost := 400*count(l.labels, leader.touches) + 25*count(l.leaders, leader.crosses)
	for _, mark := range l.marks {
		if mark.nearest(at) != at && (leader.touches(mark) || label.grown(7).overlaps(mark)) {
			cost += 30
		}
	}
	if d := leader.to.minus(at); d.length() > 20 && math.Abs(d.x) < math.Abs(d.y)/3 {
		cost += 80 // an upright leader is lost among the arrows
	}
	return cost
}

// nearestReach is how far from its point a label sits when nothing is in the way.
const nearestReach = markRadius + 6

// place finds the cheapest box of a size around a point. The cost is infinite if there is no room.
func (l *labeller) place(at, half point) (best box, bestCost float64) {
	const directions, farthestReach = 24, 320
	bestCost = math.Inf(1)
	for reach := nearestReach; reach < min(farthestReach, bestCost); reach += 7 {
		for i := range directions {
			sin, cos := math.Sincos(-2 * math.Pi * float64(i) / directions)
			// The box hangs from its side or corner that faces the point.
			hang := point{half.x * max(-1, min(3*cos, 1)), half.y * max(-1, min(1.5*sin, 1))}
			middle := at.plus(point{cos, sin}.times(reach)).plus(hang)
			b := box{middle.minus(half), middle.plus(half)}
			if !l.free(b) {
				continue
			}
			if cost := reach + l.clutter(b) + l.confusion(at, b); cost < bestCost {
				best, bestCost = b, cost
			}
		}
	}
	return best, bestCost
}

// callout labels whichever anchor has the most room, with a leader line if the label had to move away.
// It reports whether there was any room.
func (l *labeller) callout(p pen, text string, anchors ...point) bool {
	return !math.IsInf(l.caption([]words{{p, text}}, anchors...), 1)
}

// along writes a label beside a sloping line, or calls it out where that has no room.
func (l *labeller) along(p pen, line segment, text string) bool {
	span := line.to.minus(line.from)
	direction, width := span.unit(), p.width(text)
	var best []box
	bestCost := math.Inf(1)
	// Above the line is best; then far enough above to clear the markers on it; then below.
	for rank, lift := range []float64{p.size/2 + 4, p.size/2 + 12, -p.size/2 - 6, -p.size/2 - 13} {
		for start := span.length() - width - 12; start > 0; start -= 6 {
			first := line.from.plus(direction.times(start)).plus(direction.normal().times(lift))
			chain, cost := l.chain(first, direction, width, p.size/2-1)
			cost += 200*float64(rank) + math.Abs(start+width/2-0.6*span.length())/10
			if lift < 0 { // the room below a marker is for its own label
				cost += 2000 * count(l.marks, func(mark box) bool { return slices.ContainsFunc(chain, mark.grown(30).overlaps) })
			}
			// With another line in between, the label would seem to be that one's.
			middle := first.plus(direction.times(width / 2))
			cost += 2000 * count(l.slopes, segment{middle, middle.minus(direction.normal().times(lift * 0.95))}.crosses)
			if cost < bestCost {
				best, bestCost = chain, cost
			}
		}
	}
	// Lying over a line from end to end is worse than a leader.
	if bestCost > 500+60*float64(len(best)) {
		var anchors []point
		for share := 0.9; share > 0.52; share -= 0.05 { // kernels crowd the lower half
			anchors = append(anchors, line.from.plus(span.times(share)))
		}
		return l.callout(p, text, anchors...)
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

// chain stands in for a turned rectangle with a row of small boxes, and prices what they cover.
func (l *labeller) chain(first, direction point, length, radius float64) (boxes []box, cost float64) {
	for t := 0.0; t < length+4; t += 5 {
		b := boxAround(first.plus(direction.times(t)), radius)
		if !l.free(b) {
			return nil, math.Inf(1)
		}
		boxes, cost = append(boxes, b), cost+l.clutter(b)
	}
	return boxes, cost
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
