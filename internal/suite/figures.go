package suite

import (
	"maps"
	"math"
	"strings"

	"ridgeline/internal/measure"
	"ridgeline/internal/result"
)

// SetTime records a series' median, its interval, and whether it settled.
func SetTime(r result.Record, series measure.Series) measure.Summary {
	time := measure.Summarize(series.Seconds)
	time.Store(r.Metrics, result.TimeUS, 1e6)
	r.Metrics[result.Samples] = float64(time.Samples)
	if !time.Settled() {
		r.Details[result.DetailSettled] = "no"
	}
	return time
}

// SetRate records an amount of work, and its rate in billions a second.
func SetRate(r result.Record, amountMetric, rateMetric string, amount float64, time measure.Summary) {
	r.Metrics[amountMetric], r.Metrics[rateMetric] = amount, amount/time.Median/1e9
}

// SetKnown leaves out a value of 0.
func SetKnown(r result.Record, metric string, value float64) {
	if value > 0 {
		r.Metrics[metric] = value
	}
}

// SetConditions records what the sensors read during a series.
func SetConditions(r result.Record, series measure.Series) measure.Conditions {
	c, read := series.Conditions()
	if !read {
		return c
	}
	SetKnown(r, result.ClockMHz, c.ClockMHz)
	SetKnown(r, result.PowerW, c.PowerW)
	SetKnown(r, result.TemperatureC, c.TemperatureC)
	if !c.ThrottleUnknown {
		r.Metrics[result.ThrottledFraction] = c.ThrottledFraction
	}
	if len(c.Throttle) > 0 {
		r.Details[result.DetailThrottle] = strings.Join(c.Throttle, ",")
	}
	return c
}

// DropNonFinite removes the metrics that JSON cannot hold.
func DropNonFinite(r result.Record) {
	maps.DeleteFunc(r.Metrics, func(_ string, value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) })
}
