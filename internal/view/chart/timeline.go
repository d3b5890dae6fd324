package chart

import (
	"slices"

	"gonum.org/v1/plot"
)

// A Timeline is a small line chart against seconds. Its y axis need not start at zero, since peers differ by little.
type Timeline struct {
	Title, Unit string
	// Prefixed gives the unit a decimal prefix.
	Prefixed bool
	// Traces have at least one sample between them.
	Traces []Trace
	// Change, if set, is the time of a dashed vertical line.
	Change float64
}

// A Trace is one series, in the order of time. Each run of samples is joined, and may have a range.
type Trace struct {
	Key
	Runs [][]Sample
}

func (Timeline) size() point { return point{570, 330} }

func (c Timeline) draw(s *surface) {
	times, values := c.extent()
	var keys []Key
	var bands []plot.Plotter
	for _, trace := range c.Traces {
		keys = append(keys, trace.Key)
		for _, run := range trace.Runs {
			if run[0].hasRange() {
				bands = append(bands, bandPlotter(run, values))
			}
		}
	}
	area := s.drawSmallHeader(c.size(), c.Title, keys)
	f := s.drawFrame(area, timeAxis(times), c.valueAxis(values), bands...)
	if c.Change > times.lo && c.Change < times.hi {
		s.line(dashed(Faint, 1), f.at(c.Change, f.y.lo), f.at(c.Change, f.y.hi))
	}
	for _, trace := range c.Traces {
		for _, run := range trace.Runs {
			f.draw(linePlotter(run, solid(trace.Ink, 1.5)))
			if len(run) == 1 {
				s.marker(trace.Ink, Dot, f.at(run[0].X, run[0].Y))
			}
		}
	}
}

// extent returns the intervals that the samples and their ranges cover.
func (c Timeline) extent() (times, values interval) {
	times = emptyInterval()
	values = emptyInterval()
	for _, trace := range c.Traces {
		for _, sample := range slices.Concat(trace.Runs...) {
			times.include(sample.X)
			values.include(sample.Y)
			if sample.hasRange() {
				values.include(sample.Low, sample.High)
			}
		}
	}
	return times, values
}

// valueAxis leaves room at each end in proportion to the values, so that noise does not look like a swing.
func (c Timeline) valueAxis(values interval) axis {
	format := withDigits(5, " "+c.Unit)
	if c.Prefixed {
		format = inUnit(c.Unit)
	}
	padding := 0.05 * values.hi
	return linearAxis(interval{lo: max(values.lo-padding, 0), hi: values.hi + padding}, 6, "", format)
}

// timeAxis returns an axis of seconds, whose ticks are round numbers of seconds, minutes or hours.
func timeAxis(times interval) axis {
	seconds, unit := timeUnit(times.hi)
	padding := 0.01 * times.hi
	times = interval{lo: max(times.lo-padding, 0), hi: times.hi + padding}
	format := func(v float64) string { return withDigits(5, "")(v / seconds) }
	a := linearAxis(interval{lo: times.lo / seconds, hi: times.hi / seconds}, 6, unit+" into the burn-in", format)
	a.interval = times
	for i := range a.ticks {
		a.ticks[i] *= seconds
	}
	return a
}

// timeUnit returns the unit that suits a duration, and how many seconds it has.
func timeUnit(duration float64) (seconds float64, name string) {
	switch {
	case duration > 3*3600:
		return 3600, "hours"
	case duration > 3*60:
		return 60, "minutes"
	}
	return 1, "seconds"
}
