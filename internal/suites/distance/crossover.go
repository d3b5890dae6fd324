package distance

import (
	"cmp"
	"math"
	"slices"

	"ridgeline/internal/measure"
	"ridgeline/internal/record"
)

// A heat is mapped memory's speedup over copies, at one size.
type heat struct {
	bytes   float64
	speedup measure.Summary
}

// winner is "" where the interval holds 1.
func (h heat) winner() string {
	low, high := h.speedup.Median, h.speedup.Median
	if h.speedup.HasInterval {
		low, high = h.speedup.Low, h.speedup.High
	}
	switch {
	case low > 1:
		return record.Mapped
	case high < 1:
		return record.Copied
	}
	return ""
}

// crossover takes heats in order of size. It returns record.DetailWinner, and where the lead last changes, or 0 if it never does.
func crossover(heats []heat) (winner string, bytes float64) {
	for i, h := range slices.Backward(heats) {
		if winner == "" {
			winner = h.winner()
		} else if h.winner() != "" && h.winner() != winner {
			return h.winner() + "," + winner, firstCrossing(heats[i:])
		}
	}
	return cmp.Or(winner, "neither"), 0
}

// firstCrossing is where the medians first reach 1, which they must. A tie names no winner, but it does show where the two meet.
func firstCrossing(heats []heat) (bytes float64) {
	below, above := heats[0], heats[1]
	from, to := math.Log(below.speedup.Median), math.Log(above.speedup.Median)
	if from*to > 0 {
		return firstCrossing(heats[1:])
	}
	return math.Round(below.bytes * math.Pow(above.bytes/below.bytes, from/(from-to)))
}
