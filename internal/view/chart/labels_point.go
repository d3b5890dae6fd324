package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
)

// words are one line of a caption.
type words struct {
	pen
	text string
}

// caption is a callout of several lines, which align on the side that faces the anchor. It returns the cost of its place.
func (l *labeller) caption(lines []words, anchors ...point) float64 {
	const leading = 3
	var half point
	for i, line := range lines {
		lines[i].text = line.fit(line.text, 280)
		half = point{max(half.x, line.width(lines[i].text)/2+2), half.y + (line.size+leading)/2}
	}
	at, best, bestCost := point{}, box{}, math.Inf(1)
	for _, anchor := range anchors {
		if b, cost := l.place(anchor, half); cost < bestCost {
			at, best, bestCost = anchor, b, cost
		}
	}
	if math.IsInf(bestCost, 1) {
		return bestCost
	}
	if end := best.nearest(at); end.minus(at).length() > nearestReach+4 {
		leader := segment{at.plus(end.minus(at).unit().times(markRadius)), end}
		l.line(Faint, 0.6, false, leader.from, leader.to)
		l.leaders = append(l.leaders, leader)
	}
	l.fill(Paper, best.grown(-1).corners()...)
	align := min(max(math.Round((at.x-best.lo.x)/half.x)/2, left), right)
	next := point{best.lo.x + 2 + align*(2*half.x-4), best.hi.y}
	for _, line := range lines {
		l.text(line.pen, next.minus(point{0, (line.size + leading) / 2}), align, line.text)
		next.y -= line.size + leading
	}
	l.labels = append(l.labels, best)
	return bestCost
}

// A label is a caption and the point that it is of.
type label struct {
	at    point
	lines []words
}

// arrange writes the labels in the best of several orders, and returns how many found no room.
// In each trial, one of those that fared worst in the last chooses first.
func (l *labeller) arrange(labels []label) (crowded int) {
	const trials, noRoom, plainlyIts = 16, 1e4, 3 * nearestReach
	best, bestTotal := labels, math.Inf(1)
	promoted := map[point]float64{}
	for range trials {
		trial := *l
		trial.surface, trial.labels, trial.leaders = &surface{vg.MultiCanvas()}, slices.Clone(l.labels), slices.Clone(l.leaders)
		total, worst, worstCost := 0.0, 0, 0.0
		for i, label := range labels {
			cost := min(trial.caption(label.lines, label.at), noRoom)
			if total += cost; cost/(1+promoted[label.at]) > worstCost {
				worst, worstCost = i, cost/(1+promoted[label.at])
			}
		}
		if total < bestTotal {
			best, bestTotal = labels, total
		}
		if worstCost < plainlyIts {
			break
		}
		promoted[labels[worst].at]++
		labels = slices.Concat(labels[worst:worst+1], labels[:worst], labels[worst+1:])
	}
	for _, label := range best {
		if math.IsInf(l.caption(label.lines, label.at), 1) {
			crowded++
		}
	}
	return crowded
}

// badge writes on a line, as near to its middle as there is room, and reports whether there was any.
func (l *labeller) badge(p pen, line segment, text string) bool {
	half := point{p.width(text)/2 + 4, p.size/2 + 2.5}
	for _, share := range []float64{0.5, 0.58, 0.42, 0.66, 0.34, 0.74, 0.26, 0.8, 0.2} {
		middle := line.from.plus(line.to.minus(line.from).times(share))
		b := box{middle.minus(half), middle.plus(half)}
		hidesAnother := slices.ContainsFunc(l.lines, func(s segment) bool { return s != line && s.touches(b) })
		if l.free(b.grown(6)) && !hidesAnother {
			l.fill(Paper, b.corners()...)
			l.line(p.ink, 0.6, false, append(b.corners(), b.lo)...)
			l.text(p, middle, centre, text)
			l.labels = append(l.labels, b.grown(1))
			return true
		}
	}
	return false
}
