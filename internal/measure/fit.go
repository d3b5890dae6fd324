package measure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A Fit is the model time = Latency + bytes / Bandwidth, in seconds and bytes.
type Fit struct {
	Latency, Bandwidth float64
	// WorstError is the model's largest miss, as a share of the measured time.
	WorstError float64
}

// Seconds is the model's time for a size.
func (f Fit) Seconds(bytes float64) float64 { return f.Latency + bytes/f.Bandwidth }

// FitTransfer fits latency and bandwidth to transfer times. It minimises relative error, since the largest size would
// otherwise decide both. There is no fit without three sizes or more, reaching from latency-bound to bandwidth-bound.
func FitTransfer(bytes, seconds []float64) (fit Fit, ok bool) {
	if len(bytes) < 3 {
		return fit, false
	}
	// gonum takes weights for counts of observations, and so needs them to add up to more than one.
	weights := make([]float64, len(seconds))
	quickest := slices.Min(seconds)
	for i, s := range seconds {
		weights[i] = 2 * math.Pow(quickest/s, 2)
	}
	latency, slope := stat.LinearRegression(bytes, seconds, weights, false)
	fit = Fit{Latency: latency, Bandwidth: 1 / slope}
	for i := range bytes {
		fit.WorstError = max(fit.WorstError, math.Abs(fit.Seconds(bytes[i])/seconds[i]-1))
	}
	halfBandwidthBytes := fit.Latency * fit.Bandwidth
	spansBoth := slices.Min(bytes) <= halfBandwidthBytes && halfBandwidthBytes <= slices.Max(bytes)
	return fit, latency > 0 && slope > 0 && spansBoth
}
