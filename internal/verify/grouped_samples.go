package verify

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
)

// A GPU computes the reference for its own grouped GEMM, and quantises its own operands. This file has the host recompute a few of
// those values, so that a GPU which gets both the result and the reference wrong does not pass.

// maxProbedPieces is the most pieces of a product in which the host verifies the device's checker.
const maxProbedPieces = 16

// samples returns two indices below n: a random one that depends on key, and the last, which is where edge cases go wrong.
func samples(key, n int64) []int64 {
	return []int64{int64(device.Hash(uint64(key), 0) % uint64(n)), n - 1}
}

// probe recomputes some of the device checker's reference values in float64, and returns "" if they are right.
func (g Grouped) probe(piece device.TileCheck, tiles []device.CheckedTile) (fault string, err error) {
	if piece.Depth() == 0 {
		return "", nil
	}
	for _, t := range samples(piece.Group+piece.FirstRow, int64(len(tiles))) {
		row, column := locateIn(piece, t, tiles[t].Probe)
		left, err := g.quantised(piece.Vector(false, row), 1, false)
		if err != nil {
			return "", err
		}
		right, err := g.quantised(piece.Vector(true, column), 1, false)
		if err != nil {
			return "", err
		}
		want, squares := Dot(left[0], right[0])
		got := tiles[t].ProbeWant
		tolerance := SumTolerance(device.F32, piece.Depth(), math.Sqrt(squares))
		if finite(got) != finite(want) || math.Abs(got-want) > tolerance {
			_, first, columns := piece.Output()
			bad := &Mismatch{Index: first + row*columns + column, Got: got, Want: want, Tolerance: tolerance}
			return fmt.Sprintf("the plain product that %s is checked against is itself wrong: %v", OutputNames[piece.Product], bad), nil
		}
	}
	return "", nil
}

// CheckCasts compares a sample of the vectors that a kernel has quantised with the reference's, bit for bit.
// It returns "" if they agree.
func (g Grouped) CheckCasts(cast func(device.Vector) (values []float64, folded bool, err error)) (fault string, err error) {
	for _, v := range g.sampleVectors() {
		got, folded, err := cast(v)
		if err != nil {
			return "", err
		}
		want, err := g.quantised(v, 1, folded)
		if err != nil {
			return "", err
		}
		operand := "left"
		if v.Right {
			operand = "right"
		}
		name := fmt.Sprintf("the cast of %s's %s vector %d in group %d", OutputNames[v.Product], operand, v.Index, v.Group)
		if len(got) != len(want[0]) {
			return fmt.Sprintf("%s has %d elements, not %d", name, len(got), len(want[0])), nil
		}
		for i, w := range want[0] {
			bothNaN := math.IsNaN(got[i]) && math.IsNaN(w)
			if math.Float64bits(got[i]) != math.Float64bits(w) && !bothNaN {
				return fmt.Sprintf("%s, element %d: got %v, want %v", name, i, got[i], w), nil
			}
		}
	}
	return "", nil
}

// sampleVectors picks a few left and right vectors of each product.
func (g Grouped) sampleVectors() (vectors []device.Vector) {
	for _, product := range g.Products() {
		var used []device.TileCheck
		for _, piece := range g.pieces(product) {
			if piece.Depth() > 0 {
				used = append(used, piece)
			}
		}
		if len(used) == 0 {
			continue
		}
		for _, i := range samples(int64(product), int64(len(used))) {
			_, _, columns := used[i].Output()
			for _, row := range samples(i, used[i].Rows) {
				vectors = append(vectors, used[i].Vector(false, row))
			}
			for _, column := range samples(i, columns) {
				vectors = append(vectors, used[i].Vector(true, column))
			}
		}
	}
	return vectors
}
