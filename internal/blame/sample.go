package blame

import (
	"math"
	"slices"

	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// A series is the scores of one link, in order.
type series struct{ screening, all []float64 }

// A sample is a peer group with so few links that only their repeats can show the noise.
type sample []series

func newSample(measurements []Measurement) sample {
	type linkID struct {
		from, to result.Place
		bothWays bool
	}
	var s sample
	for _, same := range partition.By(measurements, func(m Measurement) linkID { return linkID{*m.From, *m.To, m.BothWays} }) {
		var own series
		for _, m := range same {
			if m.Failed {
				continue
			}
			own.all = append(own.all, m.Score)
			if !m.Retest {
				own.screening = append(own.screening, m.Score)
			}
		}
		if own.all != nil {
			s = append(s, own)
		}
	}
	return s
}

// repeats is the most times that one link was screened.
func (s sample) repeats() int {
	most := 0
	for _, own := range s {
		most = max(most, len(own.screening))
	}
	return most
}

// scatter is how far a link's score moves from one measurement to the next.
// It prefers the links that ever reached the limit, since a faulty link may be erratic too.
func (s sample) scatter(limit float64) float64 {
	const enoughMoves = 4
	var moves, healthyMoves []float64
	for _, own := range s {
		healthy := slices.Max(own.all) >= limit
		for i := 1; i < len(own.all); i++ {
			move := math.Abs(math.Log(own.all[i] / own.all[i-1]))
			moves = append(moves, move)
			if healthy {
				healthyMoves = append(healthyMoves, move)
			}
		}
	}
	if len(healthyMoves) >= enoughMoves {
		moves = healthyMoves
	}
	if len(moves) < 2 {
		return 0
	}
	// The median distance between two draws from a normal distribution is 0.954 of its standard deviation.
	return lowerMedian(moves) / 0.954
}

// fasterLinks returns the screening scores of the links whose medians are in the faster mode, which noise blurs less than single scores.
// It returns nil where that is a single link.
func (s sample) fasterLinks(tolerance float64) []float64 {
	screened := slices.DeleteFunc(slices.Clone(s), func(own series) bool { return own.screening == nil })
	var medians []float64
	for _, own := range screened {
		medians = append(medians, lowerMedian(slices.Clone(own.screening)))
	}
	size := measure.FasterMode(medians, tolerance).Size
	if size < 2 {
		return nil
	}
	// The repeats have measured the noise, so a gap beyond it is real, however few links lie above it.
	const leastGap = 0.3
	sorted := slices.Sorted(slices.Values(medians))
	slowest := max(sorted[len(sorted)-size], sorted[len(sorted)-2]*(1-max(tolerance, leastGap)))
	var scores []float64
	for i, own := range screened {
		if medians[i] >= slowest {
			scores = append(scores, own.screening...)
		}
	}
	return scores
}
