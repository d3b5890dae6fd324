package distance

import (
	"cmp"
	"math"
	"slices"

	"ridgeline/internal/measure"
	"ridgeline/internal/suites/distance/results"
)

// This file finds the size at which a GPU kernel becomes faster with explicit copies than on mapped host memory, or the reverse.

// A comparison is mapped memory's speedup over copies, at one size.
type comparison struct {
	bytes   float64
	speedup measure.Summary
}

// winner returns the faster way to reach memory, or "" if the speedup's confidence interval includes 1.
func (c comparison) winner() string {
	low := c.speedup.Median
	high := c.speedup.Median
	if c.speedup.HasInterval {
		low = c.speedup.Low
		high = c.speedup.High
	}
	switch {
	case low > 1:
		return results.Mapped
	case high < 1:
		return results.Copied
	}
	return ""
}

// crossover returns which way wins, as a value of results.DetailWinner, and the largest size at which the winner changes, or 0.
// The comparisons must be in order of size.
func crossover(comparisons []comparison) (winner string, bytes float64) {
	for i, c := range slices.Backward(comparisons) {
		if winner == "" {
			winner = c.winner()
		} else if c.winner() != "" && c.winner() != winner {
			return c.winner() + "," + winner, firstCrossing(comparisons[i:])
		}
	}
	return cmp.Or(winner, "neither"), 0
}

// firstCrossing returns the size at which the median speedup first crosses or touches 1, interpolated on a logarithmic scale.
// There must be such a size.
func firstCrossing(comparisons []comparison) (bytes float64) {
	below := comparisons[0]
	above := comparisons[1]
	from := math.Log(below.speedup.Median)
	to := math.Log(above.speedup.Median)
	if from*to > 0 {
		return firstCrossing(comparisons[1:])
	}
	return math.Round(below.bytes * math.Pow(above.bytes/below.bytes, from/(from-to)))
}
