package chart

import "math"

// A Rule is an upright line across a Sweep, at a value that must be Plottable.
type Rule struct {
	X      float64
	Label  string
	Ink    Ink
	Dashed bool
}

// drawRules puts each label beside its rule, as high as it is clear of the lines and of the other labels.
func (c Sweep) drawRules(s *surface, f frame) {
	l := &labeller{surface: s, area: f.box}
	for _, line := range c.Lines {
		for i, sample := range line.Samples {
			before := line.Samples[max(i-1, 0)]
			l.lines = append(l.lines, segment{f.at(before.X, before.Y), f.at(sample.X, sample.Y)})
			l.marks = append(l.marks, boxAround(f.at(sample.X, sample.Y), markRadius+1))
		}
	}
	for _, rule := range c.Rules {
		upright := segment{f.at(rule.X, f.y.lo), f.at(rule.X, f.y.hi)}
		s.line(rule.Ink, 0.9, rule.Dashed, upright.from, upright.to)
		l.lines = append(l.lines, upright)
	}
	for _, rule := range c.Rules {
		p, x := pen{ink: rule.Ink, size: 10.5}, f.at(rule.X, f.y.hi).x
		width, best, bestCost := p.width(rule.Label), box{}, math.Inf(1)
		for top := f.hi.y; top > f.lo.y; top -= 7 {
			for _, start := range []float64{x - 3 - width, x + 3} {
				b := box{point{start, top - 14}, point{start + width, top}}
				if cost := l.clutter(b) + (f.hi.y-top)/4; l.free(b) && cost < bestCost {
					best, bestCost = b, cost
				}
			}
		}
		if !math.IsInf(bestCost, 1) {
			s.fill(Paper, best.grown(-0.5).corners()...)
			s.text(p, best.lo.plus(point{0, 7}), left, rule.Label)
			l.labels = append(l.labels, box{best.lo.minus(point{5, 0}), best.hi.plus(point{5, 0})})
		}
	}
}
