package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file formats the measurements of a grouped GEMM record. A recipe is a way to quantise the operands, such as mxfp8.
// Its speedup is over bf16, and includes the casts that quantise them.

// A significance is where a speedup's 95% interval lies: above 1, close around it, below it, or widely across it.
type significance int

const (
	faster significance = iota
	noDifference
	slower
	tooNoisy
	noInterval
)

var significanceNames = [...]string{
	faster:       "faster",
	noDifference: "no measurable difference",
	slower:       "slower",
	tooNoisy:     record.TooNoisy,
	noInterval:   "no interval",
}

func (s significance) String() string { return significanceNames[s] }

func speedupInterval(r record.Record) (low, high float64, known bool) {
	low, hasLow := view.Metric(r, Speedup+"_low")
	high, hasHigh := view.Metric(r, Speedup+"_high")
	return low, high, hasLow && hasHigh
}

func significanceOf(r record.Record) significance {
	low, high, known := speedupInterval(r)
	switch {
	case !known:
		return noInterval
	case low > 1:
		return faster
	case high < 1:
		return slower
	case view.IsTooNoisy(r, Speedup):
		return tooNoisy
	}
	return noDifference
}

func hasSpeedup(r record.Record) bool {
	_, known := view.Metric(r, Speedup)
	return known
}

// formatSpeedup keeps a digit more than view.Times does, since a few percent decide between recipes.
func formatSpeedup(speedup float64) string { return fmt.Sprintf("%.3f×", speedup) }

func formatDecibels(sqnr float64) string { return fmt.Sprintf("%.1f dB", sqnr) }

// intervalText is the speedup's interval. It is "" for a record with no speedup.
func intervalText(r record.Record) string {
	if low, high, known := speedupInterval(r); known {
		return fmt.Sprintf("%.3f to %.3f", low, high)
	}
	if hasSpeedup(r) {
		return noInterval.String()
	}
	return ""
}

// caveatText flags a speedup that is too noisy to show, or whose interval includes 1. It is "" for any other.
func caveatText(r record.Record) string {
	switch {
	case view.IsTooNoisy(r, Speedup):
		return record.TooNoisy
	case significanceOf(r) == noDifference:
		return noDifference.String()
	}
	return ""
}

func castFractionText(r record.Record) string {
	return view.WrapUnlessEmpty("casts ", view.MetricText(r, CastFraction, human.Percent), "")
}

// precastText gives the mean speedup with the weights already cast, and from how many micro-batches a cast pays on every shape.
func precastText(records ...record.Record) string {
	// These come from the same samples as the speedup.
	records = withSteadyRatio(records, Speedup)
	speedups := metricValues(records, SpeedupPrecast)
	if len(speedups) == 0 {
		return ""
	}
	text := formatSpeedup(geometricMean(speedups)) + " with the weights cast, "
	batches := metricValues(records, PaysFrom)
	if len(batches) == 0 {
		return text + "never pays"
	}
	text += fmt.Sprintf("pays from micro-batch %.0f", slices.Max(batches))
	if len(batches) < len(speedups) {
		text += fmt.Sprintf(" on %d of %d shapes", len(batches), len(speedups))
	}
	return text
}

// productsOverVendorText gives the mean speedup of our FP8 GEMMs over the vendor library's, both without the casts.
// It is "" if the library did not run the recipe.
func productsOverVendorText(records ...record.Record) string {
	return view.WrapUnlessEmpty("products ", overVendorText(records...), "")
}

// overVendorText gives the mean speedup over the vendor's library. It is "" if the library did not run.
func overVendorText(records ...record.Record) string {
	mean := meanSpeedupText(records, record.SpeedupOverVendor)
	if mean == view.NoisyMark {
		return "over " + view.ImplVendor + ": " + record.TooNoisy
	}
	return view.WrapUnlessEmpty("", mean, " "+view.ImplVendor)
}

// withSteadyRatio leaves out the records in which a ratio is too noisy.
func withSteadyRatio(records []record.Record, name string) []record.Record {
	return partition.Filter(records, func(r record.Record) bool { return !view.IsTooNoisy(r, name) })
}

// meanSpeedupText formats the mean of the speedups that are not too noisy.
// It is view.NoisyMark if all of them are, and "" if there are none.
func meanSpeedupText(records []record.Record, name string) string {
	steady := withSteadyRatio(records, name)
	mean := meanText(steady, name, formatSpeedup)
	if mean == "" && len(steady) < len(records) {
		return view.NoisyMark
	}
	return mean
}

// pathText is how mxfp8 was multiplied, "native", "folded" or "decoded". Where the three products differ, it names each.
func pathText(r record.Record) string {
	paths := strings.Split(r.Details[DetailPath], ",")
	if len(paths) != 3 {
		return r.Details[DetailPath]
	}
	return fmt.Sprintf("Y %s, dA %s, dW %s", paths[0], paths[1], paths[2])
}
