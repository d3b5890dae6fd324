package view

import (
	"math"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/view/chart"
)

// UnsettledMark goes before a result whose timing did not settle, and UnsettledLegend explains it.
const (
	UnsettledMark   = "~"
	UnsettledLegend = "~ did not settle: the 95% interval of the median stayed wider than 1%."
)

// Finite is false of NaN and the infinities.
func Finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// Metric returns a metric that is finite. It finds nothing in a record that is not ok: a wrong answer has no speed.
func Metric(r record.Record, name string) (float64, bool) {
	if v, ok := r.Metrics[name]; ok && Finite(v) && r.Status == record.OK {
		return v, true
	}
	return 0, false
}

// MetricText formats a Metric, or is "" if there is none.
func MetricText(r record.Record, name string, format func(float64) string) string {
	if v, ok := Metric(r, name); ok {
		return format(v)
	}
	return ""
}

// NoisyMark stands for record.TooNoisy in a narrow column. The row then needs a NoisyNote.
const NoisyMark = "noisy"

// IsTooNoisy reports whether a record has a ratio of that name, with an interval too wide for it to be shown.
func IsTooNoisy(r record.Record, name string) bool {
	_, known := Metric(r, name)
	return known && r.RatioInterval(name).IsTooNoisy()
}

// RatioText is MetricText for a ratio, such as a speedup. It is NoisyMark for one that IsTooNoisy.
func RatioText(r record.Record, name string, format func(float64) string) string {
	if IsTooNoisy(r, name) {
		return NoisyMark
	}
	return MetricText(r, name, format)
}

// NoisyNote explains a NoisyMark, as in "speedup too noisy to tell (0.0200× to 48.0×)". It is "" for a ratio that can be shown.
func NoisyNote(r record.Record, name, label string) string {
	if !IsTooNoisy(r, name) {
		return ""
	}
	interval := r.RatioInterval(name)
	return human.Join(" ", label, record.TooNoisy, "("+Times(interval.Low)+" to "+Times(interval.High)+")")
}

// Ratio divides one Metric by another.
func Ratio(r record.Record, over, under string) (float64, bool) {
	a, hasA := Metric(r, over)
	b, hasB := Metric(r, under)
	return a / b, hasA && hasB && Finite(a/b)
}

// Margin is the wider side of a metric's interval, as in "±2%", or "" if it has none.
func Margin(r record.Record, name string) string {
	low, hasLow := Ratio(r, name+"_low", name)
	high, hasHigh := Ratio(r, name+"_high", name)
	if !hasLow || !hasHigh {
		return ""
	}
	return "±" + human.Percent(max(1-low, high-1))
}

// Unsettled reports whether a record's timing ended before its interval was narrow enough.
func Unsettled(r record.Record) bool {
	return r.Status == record.OK && r.Details[record.DetailSettled] == "no"
}

// MarkUnsettled puts the UnsettledMark before a result of a record that did not settle.
func MarkUnsettled(r record.Record, result string) string {
	if Unsettled(r) {
		return WrapUnlessEmpty(UnsettledMark, result, "")
	}
	return result
}

// TimeCell shows the time of one call, over its margin.
func TimeCell(r record.Record) Cell {
	return Cell{Text: MarkUnsettled(r, MetricText(r, record.TimeUS, human.Microseconds)), Under: Margin(r, record.TimeUS)}
}

// Throttling says how much of a measurement was throttled and why, or is "".
func Throttling(r record.Record) string {
	reasons := strings.ReplaceAll(r.Details[record.DetailThrottle], ",", ", ")
	if share, ok := Metric(r, record.ThrottledFraction); ok && share > 0 {
		return human.Percent(share) + " of samples throttled" + WrapUnlessEmpty(" (", reasons, ")")
	}
	return WrapUnlessEmpty("throttled (", reasons, ")")
}

// MetricSpan is the span of a metric times a unit. It is zero where no record has a value that a chart could show.
func MetricSpan(records []record.Record, name string, unit float64) chart.Span {
	var values []float64
	for _, r := range records {
		if v, ok := Metric(r, name); ok && chart.Plottable(v*unit) {
			values = append(values, v*unit)
		}
	}
	return SpanOf(values)
}

// SpanOf is the median, least and greatest of some values. It is zero for none.
func SpanOf(values []float64) chart.Span {
	if len(values) == 0 {
		return chart.Span{}
	}
	return chart.Span{Median: measure.Median(values), Low: slices.Min(values), High: slices.Max(values)}
}
