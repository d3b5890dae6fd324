package results

import (
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// sweepCharts plots bus bandwidth and time against message size, or returns nil if no sweep has two sizes.
// It shows both placements of a single sweep, and otherwise each sweep out of place.
func sweepCharts(sweeps []Sweep) []view.Chart {
	bandwidth := chart.Sweep{Title: "Bus bandwidth", XLabel: "message size", Unit: "B/s", OverBytes: true}
	latency := chart.Sweep{Title: "Time of one call", XLabel: "message size", Unit: "s", OverBytes: true, Logarithmic: true}
	addLines := func(label string, records []record.Record) (added bool) {
		rates, times := sizeSamples(records)
		if len(rates) < 2 {
			return false
		}
		key := chart.Key{Label: human.Printable(label), Ink: chart.Series(len(bandwidth.Lines))}
		bandwidth.Lines = append(bandwidth.Lines, chart.Line{Key: key, Samples: rates})
		latency.Lines = append(latency.Lines, chart.Line{Key: key, Samples: times})
		return true
	}
	for _, s := range sweeps {
		label := strings.TrimSpace(strings.TrimPrefix(s.name(), s[0].Case))
		bothPlacements := len(sweeps) == 1 && len(s.outOfPlace()) > 0
		if bothPlacements {
			label = "out of place"
		}
		added := addLines(label, s.Sizes())
		if fit, fitted := s.fit(); fitted && added {
			latency.Lines[len(latency.Lines)-1].Model = fit.Seconds
			latency.Title = "Time of one call, and the fit"
		}
		if bothPlacements {
			addLines("in place", s.inPlace())
		}
	}
	if len(bandwidth.Lines) == 0 {
		return nil
	}
	operation := sweeps[0][0].Case
	return []view.Chart{
		*view.NewChart(operation+": bus bandwidth against message size", bandwidth),
		*view.NewChart(operation+": time against message size", latency),
	}
}

// sizeSamples returns the bus bandwidth in B/s and the time in seconds, for each record of which both can be plotted.
func sizeSamples(records []record.Record) (rates, times []chart.Sample) {
	for _, r := range records {
		metrics := record.MetricsAs[Metrics](&r)
		rate := metrics.BusBW * 1e9
		seconds := metrics.TimeUS / 1e6
		if chart.Plottable(rate) && chart.Plottable(seconds) {
			rates = append(rates, chart.Sample{X: MessageBytes(r), Y: rate})
			times = append(times, chart.Sample{X: MessageBytes(r), Y: seconds})
		}
	}
	return rates, times
}
