package chart

import (
	"math"
	"slices"
	"strconv"

	"ridgeline/internal/human"
)

// A Timeline is a small line chart against seconds. Its values' axis need not start at zero, since siblings differ by little.
type Timeline struct {
	Title, Unit string
	// Prefixed gives the unit a decimal prefix.
	Prefixed bool
	// Traces have at least one sample between them.
	Traces []Trace
	// Change, if set, is the time of a dashed line.
	Change float64
}

// A Trace is one series, in the order of time. Each run of samples is joined, and may have a range.
type Trace struct {
	Key
	Runs [][]Sample
}

func (Timeline) size() point { return point{570, 330} }

func (c Timeline) draw(s *surface) {
	size, times, values := c.size(), emptyAxis(), emptyAxis()
	var keys []Key
	for _, trace := range c.Traces {
		keys = append(keys, trace.Key)
		for _, sample := range slices.Concat(trace.Runs...) {
			times.cover(sample.X)
			if values.cover(sample.Y); sample.High > 0 {
				values.cover(sample.Low)
				values.cover(sample.High)
			}
		}
	}
	top := s.smallHead(c, c.Title, keys)

	seconds, unit := timeUnit(times.hi)
	x0, x := fromRoundValue(times.lo/seconds, times.hi/seconds, 0.01)
	y0, y := fromRoundValue(values.lo, values.hi, 0.05)
	f := frame{box{point{96, 46}, point{size.x - 26, top}}, x, y}
	at := func(time, value float64) point { return f.at(time/seconds-x0, value-y0) }
	for _, trace := range c.Traces {
		for _, run := range trace.Runs {
			if run[0].High > 0 {
				s.fill(Wash, outline(run, at)...)
			}
		}
	}
	short := func(v float64) string { return strconv.FormatFloat(v, 'g', 5, 64) }
	f.drawGrid(s, x.ticks(), func(v float64) string { return short(v + x0) }, func(v float64) string {
		if c.Prefixed {
			return human.Round(v+y0, c.Unit)
		}
		return short(v+y0) + " " + c.Unit
	})
	s.text(pen{ink: Muted, size: 11.5}, point{(f.lo.x + f.hi.x) / 2, 16}, centre, unit+" into the burn-in")
	if c.Change > times.lo && c.Change < times.hi {
		s.line(Faint, 1, true, at(c.Change, y0), at(c.Change, y0+y.hi))
	}
	for _, trace := range c.Traces {
		for _, run := range trace.Runs {
			var points []point
			for _, sample := range run {
				points = append(points, at(sample.X, sample.Y))
			}
			if s.line(trace.Ink, 1.5, false, points...); len(points) == 1 {
				s.mark(trace.Ink, Dot, points[0])
			}
		}
	}
}

func outline(run []Sample, at func(time, value float64) point) []point {
	points := make([]point, 2*len(run))
	for i, sample := range run {
		points[i], points[len(points)-1-i] = at(sample.X, sample.Low), at(sample.X, sample.High)
	}
	return points
}

func timeUnit(longest float64) (seconds float64, name string) {
	switch {
	case longest > 3*3600:
		return 3600, "hours"
	case longest > 3*60:
		return 60, "minutes"
	}
	return 1, "seconds"
}

// fromRoundValue returns a linear axis that counts from an origin which is one of its own ticks.
// It has room to spare at each end, as a share of hi, so that noise does not look like a swing.
func fromRoundValue(lo, hi, spare float64) (origin float64, a axis) {
	lo, hi = max(lo-spare*hi, 0), hi*(1+spare)
	origin = lo
	// Lowering the origin lengthens the axis, which may change its step.
	for range 3 {
		step := axis{hi: hi - origin, linear: true}.ticks()[1]
		origin = math.Floor(origin/step+1e-9) * step
	}
	return origin, axis{hi: hi - origin, linear: true}
}
