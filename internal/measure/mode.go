package measure

import (
	"math"
	"slices"
)

const (
	// modeWidth is how many standard deviations under its median a mode extends.
	modeWidth = 3
	// leastModeShare is the smallest share of a fleet that can be the baseline for the rest.
	leastModeShare = 1.0 / 8
	// madToSigma scales a median absolute deviation to a normal distribution's standard deviation.
	madToSigma = 1.4826
)

// A Mode is a cluster of similar scores: a peak of their distribution.
type Mode struct {
	// Median is the middle score, or the higher of the two middle ones.
	Median float64
	// Scatter is a robust standard deviation, as a share of Median.
	Scatter float64
	Size    int
}

// FasterMode finds the healthy part of a fleet among positive scores, of which higher is better.
// The median of all would not do, since it follows the slow parts once they are half of the fleet.
//
// The mode starts with the best scores, and takes in every lower score that is within the tolerance of its median, or within
// its own scatter. It is less than half of the fleet only if a clear gap separates it from the next scores.
func FasterMode(scores []float64, tolerance float64) Mode {
	if len(scores) == 0 {
		return Mode{}
	}
	sorted := bestFirst(scores)
	least := int(math.Ceil(leastModeShare * float64(len(sorted))))
	mode := growMode(sorted, least, tolerance)
	for 2*mode.Size < len(sorted) {
		next := growMode(sorted[mode.Size:], 1, tolerance)
		gap := 1 - sorted[mode.Size]/sorted[mode.Size-1]
		if gap > modeWidth*next.Scatter {
			break
		}
		mode = growMode(sorted, mode.Size+next.Size, tolerance)
	}
	return mode
}

// growMode starts with the first size scores, which are sorted best first, and adds the next ones for as long as they are close to the
// median.
func growMode(sorted []float64, size int, tolerance float64) Mode {
	for {
		mode := modeOf(sorted[:size])
		limit := mode.Median * (1 - max(tolerance, modeWidth*mode.Scatter))
		for size < len(sorted) && sorted[size] >= limit {
			size++
		}
		if size == mode.Size {
			return mode
		}
	}
}

// ModeOf describes all the scores as one mode.
func ModeOf(scores []float64) Mode { return modeOf(bestFirst(scores)) }

func bestFirst(scores []float64) []float64 {
	sorted := slices.Clone(scores)
	slices.Sort(sorted)
	slices.Reverse(sorted)
	return sorted
}

func modeOf(sorted []float64) Mode {
	middle := (len(sorted) - 1) / 2
	deviationAt := func(i int) float64 {
		if i < 0 || i >= len(sorted) {
			return math.Inf(1)
		}
		return math.Abs(sorted[i]/sorted[middle] - 1)
	}
	// Deviations grow in both directions from the middle, so walking outwards meets them in order, up to their median.
	deviation := deviationAt(middle)
	above, below := middle-1, middle+1
	for range middle {
		deviation = min(deviationAt(above), deviationAt(below))
		if deviation == deviationAt(above) {
			above--
		} else {
			below++
		}
	}
	return Mode{Median: sorted[middle], Scatter: madToSigma * deviation, Size: len(sorted)}
}
