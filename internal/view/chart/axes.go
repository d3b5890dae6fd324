package chart

import (
	"math"
	"slices"
)

// Plottable says whether a value has a place on a logarithmic axis.
func Plottable(v float64) bool { return v >= 1e-30 && v <= 1e30 }

// An axis maps values from lo to hi on to the range 0 to 1.
type axis struct {
	lo, hi float64
	linear bool
}

func emptyAxis() axis { return axis{lo: math.Inf(1), hi: math.Inf(-1)} }

func (a *axis) cover(v float64) { a.lo, a.hi = min(a.lo, v), max(a.hi, v) }

func (a axis) fraction(v float64) float64 {
	if a.linear {
		return (v - a.lo) / (a.hi - a.lo)
	}
	return math.Log(v/a.lo) / math.Log(a.hi/a.lo)
}

// widened adds shares of a logarithmic axis's length, taken as at least a decade and a half, below and above it.
func (a axis) widened(below, above float64) axis {
	length := max(a.hi/a.lo, 30)
	return axis{lo: a.lo / math.Pow(length, below), hi: a.hi * math.Pow(length, above)}
}

// ticks are round values: powers of ten, or 1, 2 or 5 times one.
func (a axis) ticks() (ticks []float64) {
	if a.linear {
		step := roundStep(a.hi, 5)
		for i := 0.0; i*step <= a.hi; i++ {
			ticks = append(ticks, i*step)
		}
		return ticks
	}
	first, last := int(math.Ceil(math.Log10(a.lo))), int(math.Floor(math.Log10(a.hi)))
	if last-first < 2 {
		for power := first - 1; power <= last; power++ {
			ticks = append(ticks, math.Pow10(power), 2*math.Pow10(power), 5*math.Pow10(power))
		}
		return slices.DeleteFunc(ticks, func(v float64) bool { return v < a.lo || v > a.hi })
	}
	for power := first; power <= last; power += 1 + (last-first)/12 {
		ticks = append(ticks, math.Pow10(power))
	}
	return ticks
}

// roundStep is the least round value that cuts a length into at most so many parts.
func roundStep(length, parts float64) float64 {
	step := math.Pow(10, math.Floor(math.Log10(length/parts)))
	for _, factor := range []float64{2, 2.5, 2} {
		if length/step > parts {
			step *= factor
		}
	}
	return step
}

// A frame is the plotting area.
type frame struct {
	box
	x, y axis
}

func (f frame) at(x, y float64) point {
	size := f.hi.minus(f.lo)
	return f.lo.plus(point{f.x.fraction(x) * size.x, f.y.fraction(y) * size.y})
}

// drawGrid leaves out an x label that would run into the one before it.
func (f frame) drawGrid(s *surface, xTicks []float64, xText, yText func(float64) string) {
	words := pen{ink: Muted, size: 11}
	free := math.Inf(-1)
	for _, tick := range xTicks {
		x, text := f.at(tick, f.y.hi).x, xText(tick)
		s.line(Grid, 1, false, point{x, f.lo.y}, point{x, f.hi.y})
		if half := words.width(text) / 2; x-half > free {
			s.text(words, point{x, f.lo.y - 14}, centre, text)
			free = x + half + 6
		}
	}
	for _, tick := range f.y.ticks() {
		y := f.at(f.x.hi, tick).y
		s.line(Grid, 1, false, point{f.lo.x, y}, point{f.hi.x, y})
		s.text(words, point{f.lo.x - 7, y}, right, yText(tick))
	}
	s.line(Faint, 1, false, point{f.lo.x, f.hi.y}, f.lo, point{f.hi.x, f.lo.y})
}
