package groupedgemm

import (
	"maps"
	"math"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
)

// The ways to split rows between groups.
const (
	Random = "random"
	Even   = "even"
	Zipf   = "zipf"
)

// Splits has the default first.
var Splits = []string{Random, Even, Zipf}

// alignment divides the offsets of a random split.
const alignment = 32

// Offsets are the ends of the case's groups.
func (c Case) Offsets() []int32 {
	switch c.Split {
	case results.SplitGiven:
		return c.Given
	case Even:
		return weightedSplit(c.Shape, func(int64) float64 { return 1 })
	case Zipf:
		return weightedSplit(c.Shape, func(group int64) float64 { return 1 / float64(group+1) })
	}
	return randomSplit(c.Shape, c.Seed)
}

func groupRows(ends []int32) []int32 {
	rows := slices.Clone(ends)
	for g := 1; g < len(rows); g++ {
		rows[g] -= ends[g-1]
	}
	return rows
}

func weightedSplit(s Shape, weight func(group int64) float64) []int32 {
	var total, cumulative float64
	for g := range s.G {
		total += weight(g)
	}
	ends := make([]int32, s.G)
	for g := range s.G {
		cumulative += weight(g)
		ends[g] = int32(math.Round(float64(s.M) * cumulative / total))
	}
	return ends
}

// randomSplit draws distinct multiples below M, by Floyd's method. Where there are too few it takes them all,
// and the last groups are empty.
func randomSplit(s Shape, seed uint64) []int32 {
	const stream = 100 // apart from the inputs' streams
	key := device.Hash(device.Hash(seed, 0), stream)
	multiples := (s.M - 1) / alignment
	drawn := map[int32]bool{}
	for top := max(multiples-s.G+2, 1); top <= multiples; top++ {
		end := int32(1+device.Hash(key, uint64(top))%uint64(top)) * alignment
		if drawn[end] {
			end = int32(top) * alignment
		}
		drawn[end] = true
	}
	return append(slices.Sorted(maps.Keys(drawn)), slices.Repeat([]int32{int32(s.M)}, int(s.G)-len(drawn))...)
}

func checkOffsets(offsets []int32, s Shape) error {
	if int64(len(offsets)) != s.G {
		return suite.BadInputf("--offsets needs one end for each of the G = %d groups, and has %d", s.G, len(offsets))
	}
	var last int32
	for _, end := range offsets {
		if end < last {
			return suite.BadInputf("offsets are the groups' ends, so they must never decrease, and %d follows %d", end, last)
		}
		last = end
	}
	if int64(last) > s.M {
		return suite.BadInputf("offsets must not pass M = %d, and the last is %d", s.M, last)
	}
	return nil
}
