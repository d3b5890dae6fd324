package suite

import (
	"maps"
	"math"
	"strings"

	"ridgeline/internal/measure"
	"ridgeline/internal/record"
)

// SetTime records a series' median, its interval, and whether it settled.
func SetTime(r record.Record, series measure.Series) measure.Summary {
	time := measure.Summarize(series.Seconds)
	time.Store(r.Metrics, record.TimeUS, 1e6)
	r.Metrics[record.Samples] = float64(time.Samples)
	if !time.Settled() {
		r.Details[record.DetailSettled] = "no"
	}
	return time
}

// SetRate records an amount of work, and its rate in billions a second.
func SetRate(r record.Record, amountMetric, rateMetric string, amount float64, time measure.Summary) {
	r.Metrics[amountMetric] = amount
	r.Metrics[rateMetric] = amount / time.Median / 1e9
}

// SetKnown records a metric if it is positive. A value of 0 means that it is unknown.
func SetKnown(r record.Record, metric string, value float64) {
	if value > 0 {
		r.Metrics[metric] = value
	}
}

// SetConditions records what the sensors read during a series.
func SetConditions(r record.Record, series measure.Series) measure.Conditions {
	c, read := series.Conditions()
	if !read {
		return c
	}
	SetKnown(r, record.ClockMHz, c.ClockMHz)
	SetKnown(r, record.PowerW, c.PowerW)
	SetKnown(r, record.TemperatureC, c.TemperatureC)
	if !c.ThrottleUnknown {
		r.Metrics[record.ThrottledFraction] = c.ThrottledFraction
	}
	if len(c.Throttle) > 0 {
		r.Details[record.DetailThrottle] = strings.Join(c.Throttle, ",")
	}
	return c
}

// DropNonFinite removes the metrics that JSON cannot hold.
func DropNonFinite(r record.Record) {
	maps.DeleteFunc(r.Metrics, func(_ string, value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) })
}
