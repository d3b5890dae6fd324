package nccltests

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// rounding is half of a bandwidth's last digit.
const rounding = 0.00501

// hypercube is an all-gather that Ridgeline does not run.
const hypercube device.Operation = "hypercube"

// factor bounds busbw over algbw.
func (s *sweep) factor() (low, high float64) {
	high = math.Inf(1)
	for _, r := range s.rows {
		for _, p := range r.placements {
			// From 1000 GB/s on, fixed widths drop a decimal.
			if p.algBW > rounding && max(p.algBW, p.busBW) < 1000 {
				low, high = max(low, (p.busBW-rounding)/(p.algBW+rounding)), min(high, (p.busBW+rounding)/(p.algBW-rounding))
			}
		}
	}
	return min(low, high), max(low, high)
}

// chunks is how many times the count goes into the size: the ranks, where each has a chunk, and otherwise 1. It is 0 if no row tells.
func (s *sweep) chunks() int {
	for _, r := range slices.Backward(s.rows) {
		if slices.Contains(device.DTypes, r.dtype) && r.count > 0 && !s.layout.milliseconds {
			if each := r.count * r.dtype.Size(); r.bytes%each == 0 && r.bytes/each < 1<<24 {
				return int(r.bytes / each)
			}
		}
	}
	return 0
}

// candidates are the collectives that would print these rows. The ranks are 0 if they are not known.
func (s *sweep) candidates(ranks int) []device.Operation {
	all := append(slices.Clone(device.Operations), hypercube)
	if len(s.rows) == 0 {
		return all
	}
	r, chunks := s.rows[len(s.rows)-1], s.chunks()
	low, high := s.factor()
	allows := func(factor float64) bool { return low-0.01 <= factor && factor <= high+0.01 }
	checked := func(i int) bool { return i < len(r.placements) && r.placements[i].check != "" }
	return slices.DeleteFunc(all, func(o device.Operation) bool {
		chunked := o == hypercube || o.BusFactor(4) < 1
		neverInPlace := o == device.AllToAll || o == device.SendRecv
		// Before June 2020 these two printed algbw equal to busbw.
		mayBeEqual := (o == device.AllGather || o == device.ReduceScatter) && s.layout.deviation && allows(1)
		switch {
		case o.Rooted() != (r.root >= 0):
		case s.layout.milliseconds && !o.Reduces() && !o.Replicates(): // the first version had no others
		case o.Reduces() != r.reduces() && (o != device.SendRecv || s.layout.deviation): // sendrecv has come to print "sum"
		case s.layout.deviation && o == device.AllGather && s.layout.hasReduction, s.layout.deviation && o == device.AllToAll && !s.layout.hasReduction:
		case chunks > 1 && !chunked, chunks == 1 && chunked && ranks != 1 && !allows(0):
		case checked(0) && len(r.placements) == 2 && checked(1) == neverInPlace && !s.layout.deviation:
		case o == hypercube && (s.layout.deviation || !allows(1) || high > 1.1):
		case ranks > 0 && !allows(o.BusFactor(ranks)) && !mayBeEqual:
		case ranks == 0 && chunked && o != hypercube && low > 0.999 && !mayBeEqual, ranks == 0 && o.BusFactor(4) == 1 && !allows(1):
		case ranks == 0 && o == device.AllReduce && high < 0.99 && !allows(0):
		default:
			return false
		}
		return true
	})
}

// inferOperation also says what it went by.
func (s *sweep) inferOperation(fileName string) (operation, note string) {
	candidates := s.candidates(s.statedRanks())
	if len(candidates) == 0 {
		candidates = s.candidates(0) // the list of devices may have been shortened
	}
	named := device.Operation(operationInName(fileName))
	switch {
	case slices.Contains(candidates, device.Operation(s.mentioned)):
		return s.mentioned, ""
	case len(candidates) == 1:
		return string(candidates[0]), "the collective is not named; it is " + string(candidates[0]) + ", going by the columns and the bus factor"
	case slices.Contains(candidates, named):
		return string(named), "the collective is not named; it is taken to be " + string(named) + ", going by the file's name"
	}
	return record.Unknown, "the collective is not named, and neither the columns nor the file's name tell which it is"
}

// operationInName prefers the longest, as "reduce" is in three.
func operationInName(fileName string) (found string) {
	squeeze := strings.NewReplacer("_", "", "-", "")
	name := squeeze.Replace(strings.ToLower(filepath.Base(fileName)))
	for _, o := range append(slices.Clone(device.Operations), hypercube) {
		if len(o) > len(found) && strings.Contains(name, squeeze.Replace(string(o))) {
			found = string(o)
		}
	}
	return found
}

// inferRanks is 0 unless the figures allow just one number.
func (s *sweep) inferRanks(operation device.Operation) int {
	if chunks := s.chunks(); chunks > 1 {
		return chunks
	}
	low, high := s.factor()
	if operation != device.AllReduce || high >= 2 {
		return 0
	}
	if fewest, most := math.Ceil(2/(2-low)), math.Floor(2/(2-high)); fewest == most {
		return int(most)
	}
	return 0
}

// ranksBeyondList returns the number of ranks where the rows need more than are listed, and 0 if they do not say how many.
// Otherwise it returns listed.
func (s *sweep) ranksBeyondList(operation device.Operation, listed int) int {
	if listed == 0 || s.ranks > 0 || s.mixed {
		return listed
	}
	if inferred := s.inferRanks(operation); inferred > listed {
		return inferred
	}
	if low, _ := s.factor(); operation == device.AllReduce && low > operation.BusFactor(listed)+0.01 {
		return 0
	}
	return listed
}
