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

// Splits lists the values of --split, with the default first.
var Splits = []string{Random, Even, Zipf}

// alignment is the number of rows that each offset of a random split is a multiple of.
const alignment = 32

// Offsets returns the row at which each of the case's groups ends.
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

// groupRows converts the groups' end offsets to their numbers of rows.
func groupRows(ends []int32) []int32 {
	rows := slices.Clone(ends)
	for g := 1; g < len(rows); g++ {
		rows[g] -= ends[g-1]
	}
	return rows
}

// weightedSplit returns the end offsets that give each group rows in proportion to its weight.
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

// randomSplit returns random end offsets: G-1 distinct multiples of alignment below M, drawn by Floyd's sampling algorithm, and then M.
// If there are too few multiples it takes them all, and the last groups are empty.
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
