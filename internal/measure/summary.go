package measure

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// A Summary is a median with its distribution-free 95% interval.
type Summary struct {
	Median    float64
	Low, High float64 // meaningful only with HasInterval
	// HasInterval is false for fewer than six samples.
	HasInterval bool
	Samples     int
}

// Settled reports whether the median is known well enough to stop sampling: its interval lies within 1% of it.
func (s Summary) Settled() bool {
	return s.HasInterval && s.Low >= 0.99*s.Median && s.High <= 1.01*s.Median
}

// Store writes the median times scale to the named metric, and the interval, if there is one, to name_low and name_high.
func (s Summary) Store(metrics map[string]float64, name string, scale float64) {
	metrics[name] = s.Median * scale
	if s.HasInterval {
		metrics[name+"_low"] = s.Low * scale
		metrics[name+"_high"] = s.High * scale
	}
}

// Summarize returns the median and its interval. It needs at least one value.
func Summarize(values []float64) Summary {
	sample := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
	s := benchmath.AssumeNothing.Summary(sample, 0.95)
	if math.IsInf(s.Lo, 0) || math.IsInf(s.Hi, 0) {
		return Summary{Median: s.Center, Samples: len(values)}
	}
	return Summary{Median: s.Center, Low: s.Lo, High: s.Hi, HasInterval: true, Samples: len(values)}
}

// Median returns the median of at least one value.
func Median(values []float64) float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// UpperQuartile returns the 75th percentile, or 0 for no values.
// It is the baseline for measurements of pairs, where the median would not do: one slow endpoint of three slows two pairs of three.
func UpperQuartile(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)*3/4]
}

// Speedup is how many times faster ours is than theirs, over the rounds that both ran in.
// Each ratio covers one A B B A pair of rounds, so that any advantage of running first cancels.
func Speedup(ours, theirs Series) Summary {
	rounds := min(len(ours.Seconds), len(theirs.Seconds))
	var ratios []float64
	for first := 0; first < rounds; first += 2 {
		second := min(first+1, rounds-1)
		ratios = append(ratios, (theirs.Seconds[first]+theirs.Seconds[second])/(ours.Seconds[first]+ours.Seconds[second]))
	}
	return Summarize(ratios)
}
