package chart

import (
	"cmp"
	"math"
	"slices"

	"ridgeline/internal/human"
)

// A Sweep is a small line chart against a count on a logarithmic axis.
type Sweep struct {
	Title, XLabel, Unit string
	Lines               []Line
	// OverBytes makes the count a message's size. Unless Logarithmic, the values rise from zero.
	OverBytes, Logarithmic bool
	// Large has room for many lines.
	Large bool
	Rules []Rule
}

// A Line is one series. It has at least one sample, and its values must be Plottable.
type Line struct {
	Key
	Samples []Sample
	// Loose samples are not joined.
	Loose bool
	// Model, if set, is drawn dashed. It must rise with x.
	Model func(x float64) float64
}

// A Sample is one point of a Line. If a Line's samples have a range, they all do, and come in the order of X.
type Sample struct{ X, Y, Low, High float64 }

func (c Sweep) size() point {
	if c.Large {
		return point{570, 350}
	}
	return point{380, 260}
}

func (c Sweep) draw(s *surface) {
	size := c.size()
	x, y := emptyAxis(), axis{linear: true}
	if c.Logarithmic {
		y = emptyAxis()
	}
	var keys []Key
	var ticks []float64
	for _, line := range c.Lines {
		keys = append(keys, line.Key)
		for _, sample := range line.Samples {
			x.cover(sample.X)
			y.cover(sample.Y * 1.08)
			if sample.High > 0 {
				y.cover(sample.Low)
				y.cover(sample.High * 1.02)
			}
			if ticks = append(ticks, sample.X); line.Model != nil {
				y.cover(line.Model(sample.X))
			}
		}
	}
	for _, rule := range c.Rules {
		x.cover(rule.X)
	}
	x.lo, x.hi = x.lo/1.15, x.hi*1.15
	if c.Logarithmic {
		y.lo, y.hi = math.Pow10(int(math.Floor(math.Log10(y.lo/1.1)))), y.hi*1.5
	}
	slices.Sort(ticks)
	ticks, xText := slices.Compact(ticks), func(v float64) string { return human.Count(int64(v)) }
	if c.OverBytes {
		ticks, xText = everyFew(roundSizes(ticks, x), 10), human.Bytes
	}

	top := s.smallHead(c, c.Title, keys)
	f := frame{box{point{90, 46}, point{size.x - 26, top}}, x, y}
	for _, line := range c.Lines {
		line.drawRange(s, f)
	}
	f.drawGrid(s, ticks, xText, func(v float64) string { return human.Round(v, c.Unit) })
	s.text(pen{ink: Muted, size: 11.5}, point{(f.lo.x + f.hi.x) / 2, 16}, centre, c.XLabel)
	c.drawRules(s, f)

	for _, line := range c.Lines {
		var points []point
		for _, sample := range line.Samples {
			points = append(points, f.at(sample.X, sample.Y))
		}
		slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
		if !line.Loose {
			s.line(line.Ink, 1.5, line.Shape == Dash, points...)
		}
		for _, p := range everyFew(points, 32) {
			s.mark(line.Ink, line.Shape, p)
		}
		if line.Model != nil {
			s.line(Muted, 1, true, line.modelled(f)...)
		}
	}
}

// roundSizes are the sizes themselves if they are powers of two, and otherwise those that the axis has, given two.
func roundSizes(sizes []float64, x axis) []float64 {
	var powers []float64
	for power := math.Ceil(math.Log2(x.lo)); power <= math.Log2(x.hi); power++ {
		powers = append(powers, math.Exp2(power))
	}
	if len(powers) < 2 || !slices.ContainsFunc(sizes, func(size float64) bool { return !slices.Contains(powers, size) }) {
		return sizes
	}
	return powers
}

func (l Line) drawRange(s *surface, f frame) {
	if l.Samples[0].High == 0 {
		return
	}
	var low, high []point
	for _, sample := range l.Samples {
		low, high = append(low, f.at(sample.X, sample.Low)), append(high, f.at(sample.X, sample.High))
	}
	slices.Reverse(high)
	s.fill(Wash, append(low, high...)...)
}

func (l Line) modelled(f frame) (points []point) {
	const steps = 48
	span := emptyAxis()
	for _, sample := range l.Samples {
		span.cover(sample.X)
	}
	for i := range steps + 1 {
		x := span.lo * math.Pow(span.hi/span.lo, float64(i)/steps)
		points = append(points, f.at(x, l.Model(x)))
	}
	return points
}

// everyFew thins items evenly, to at most so many.
func everyFew[T any](items []T, most int) (kept []T) {
	for i := 0; i < len(items); i += (len(items) + most - 1) / most {
		kept = append(kept, items[i])
	}
	return kept
}
