package distance

import (
	"math"
	"slices"

	"ridgeline/internal/measure"
	"ridgeline/internal/result"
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
		return result.Mapped
	case high < 1:
		return result.Copied
	}
	return ""
}

// crossover takes heats in order of size. It returns result.DetailWinner, and where the lead last changes, or 0 if it never does.
func crossover(heats []heat) (winner string, bytes float64) {
	decided := slices.DeleteFunc(slices.Clone(heats), func(h heat) bool { return h.winner() == "" })
	if len(decided) == 0 {
		return "neither", 0
	}
	for i := len(decided) - 1; i > 0; i-- {
		if below, above := decided[i-1], decided[i]; below.winner() != above.winner() {
			from, to := math.Log(below.speedup.Median), math.Log(above.speedup.Median)
			return below.winner() + "," + above.winner(), math.Round(below.bytes * math.Pow(above.bytes/below.bytes, from/(from-to)))
		}
	}
	return decided[0].winner(), 0
}
