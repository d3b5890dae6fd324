package chart

// A Rule is a labelled vertical line across a Sweep. Its X must be Plottable.
type Rule struct {
	X      float64
	Label  string
	Ink    Ink
	Dashed bool
}

// drawRules draws the rules, with labels that keep clear of the series.
func (c Sweep) drawRules(s *surface, f frame) {
	l := &labeller{surface: s, area: f.box}
	for _, line := range c.Lines {
		for i, sample := range line.Samples {
			previous := line.Samples[max(i-1, 0)]
			l.lines = append(l.lines, segment{f.at(previous.X, previous.Y), f.at(sample.X, sample.Y)})
			l.markers = append(l.markers, boxAround(f.at(sample.X, sample.Y), markerRadius+1))
		}
	}
	for _, rule := range c.Rules {
		vertical := segment{f.at(rule.X, f.y.lo), f.at(rule.X, f.y.hi)}
		s.line(dashedIf(rule.Dashed, rule.Ink, 0.9), vertical.from, vertical.to)
		l.lines = append(l.lines, vertical)
	}
	for _, rule := range c.Rules {
		l.labelRule(rule, f.at(rule.X, f.y.hi).x)
	}
}

// labelRule draws a label on either side of the rule at x, as high as it is clear of the lines and the other labels.
func (l *labeller) labelRule(rule Rule, x float64) {
	const height, gap = 14, 3
	style := textStyle{ink: rule.Ink, size: 10.5}
	width := style.width(rule.Label)
	var best box
	bestCost := noRoom
	for top := l.area.hi.y; top > l.area.lo.y; top -= height / 2 {
		for _, start := range []float64{x - gap - width, x + gap} {
			b := box{point{start, top - height}, point{start + width, top}}
			cost := l.coverCost(b) + (l.area.hi.y-top)/4
			if cost < bestCost && l.isFree(b) {
				best, bestCost = b, cost
			}
		}
	}
	if bestCost == noRoom {
		return
	}
	l.fill(Paper, best.grown(-0.5).corners()...)
	l.text(style, best.lo.plus(point{0, height / 2}), left, rule.Label)
	l.labels = append(l.labels, box{best.lo.minus(point{5, 0}), best.hi.plus(point{5, 0})})
}
