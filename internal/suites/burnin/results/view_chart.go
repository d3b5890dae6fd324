package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// A gauge is one figure of a window, and scale takes it to the unit.
type gauge struct {
	title, metric, unit string
	scale               float64
}

var gauges = []gauge{
	{"Matrix products", record.GFLOPs, "FLOP/s", 1e9}, {"Memory patterns", record.GBytes, "B/s", 1e9},
	{"Clock", record.ClockMHz, "MHz", 1}, {"Power", record.PowerW, "W", 1}, {"Temperature", record.TemperatureC, "°C", 1},
}

// burnCharts has a line for each of the devices, over the spread of the fleet if there is one. What nobody read gets no chart.
func burnCharts(devices, fleet []*burnt, where string) (figures []view.Chart) {
	oneHost := fleet == nil && len(view.Distinct(devices, func(b *burnt) string { return b.at.Host })) == 1
	for _, g := range gauges {
		c := chart.Timeline{Title: g.title + where, Unit: g.unit, Prefixed: g.scale > 1}
		if spread := g.spread(fleet); spread != nil {
			c.Traces = []chart.Trace{{Key: chart.Key{Label: fmt.Sprintf("median of %d", len(fleet)), Ink: chart.Text, Shape: chart.Dash}, Runs: [][]chart.Sample{spread}}}
		}
		for i, b := range devices {
			key := chart.Key{Label: view.PlaceName(b.at), Ink: chart.Series(i), Shape: chart.Square}
			if oneHost {
				key.Label = b.at.Device
			}
			if runs := g.runs(b); runs != nil {
				c.Traces = append(c.Traces, chart.Trace{Key: key, Runs: runs})
			}
			if !c.Prefixed {
				c.Change = cmp.Or(c.Change, b.memoryStart())
			}
		}
		if c.Traces != nil {
			figures = append(figures, *view.NewChart(c.Title+" over the time of the burn-in", c))
		}
	}
	return figures
}

func (b *burnt) memoryStart() float64 {
	if i := slices.IndexFunc(b.windows, func(r *record.Record) bool { return r.Load() == record.BurnMemory }); i >= 0 {
		return b.windows[i].Metrics[record.StartS]
	}
	return 0
}

// sample is at the middle of the window.
func (g gauge) sample(r *record.Record) (chart.Sample, bool) {
	value, read := view.Metric(*r, g.metric)
	s := chart.Sample{X: r.Metrics[record.StartS] + r.Metrics[record.DurationS]/2, Y: value * g.scale}
	return s, read && chart.Plottable(s.X) && chart.Plottable(s.Y)
}

// runs leave a gap where a window has no figure.
func (g gauge) runs(b *burnt) (runs [][]chart.Sample) {
	joined := false
	for _, r := range b.windows {
		s, read := g.sample(r)
		if read && joined {
			runs[len(runs)-1] = append(runs[len(runs)-1], s)
		} else if read {
			runs = append(runs, []chart.Sample{s})
		}
		joined = read
	}
	return runs
}

// spread is the median and the range of each window, over the devices.
func (g gauge) spread(fleet []*burnt) (samples []chart.Sample) {
	times, values := map[int64][]float64{}, map[int64][]float64{}
	for _, b := range fleet {
		for _, r := range b.windows {
			if s, read := g.sample(r); read {
				number, _ := r.Params.Int(record.ParamWindow)
				times[number], values[number] = append(times[number], s.X), append(values[number], s.Y)
			}
		}
	}
	for _, number := range slices.Sorted(maps.Keys(values)) {
		all := values[number]
		samples = append(samples, chart.Sample{X: measure.Median(times[number]), Y: measure.Median(all), Low: slices.Min(all), High: slices.Max(all)})
	}
	return samples
}
