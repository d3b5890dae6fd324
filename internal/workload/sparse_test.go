package workload

import (
	"slices"
	"testing"

	"ridgeline/internal/device"
)

func TestGeneratedMatricesHaveTheirPatterns(t *testing.T) {
	for _, size := range []int64{1, 5, 27, 40_000} {
		for _, name := range Patterns {
			m := GenerateMatrix(Spec{Seed: 9, DType: device.F32, Shape: Shape{Rows: size, Cols: size, Pattern: name}})
			starts := m.RowStarts()
			var longest, furthest int64
			for row := range size {
				columns := make([]int32, starts[row+1]-starts[row])
				m.RowColumns(columns, row)
				outOfRange := len(columns) > 0 && (columns[0] < 0 || int64(columns[len(columns)-1]) >= size)
				if !slices.IsSorted(columns) || outOfRange {
					t.Fatalf("%s %d, row %d: %v", name, size, row, columns)
				}
				longest = max(longest, int64(len(columns)))
				for _, column := range columns {
					furthest = max(furthest, int64(column)-row, row-int64(column))
				}
			}
			hasPattern := (longest > 1000) == (name == powerLaw) && (furthest < 27) == (name == banded)
			if int64(starts[size]) != size*min(size, 27) || size > 1000 && !hasPattern {
				t.Errorf("%s %d: %d entries, longest row %d, furthest from the diagonal %d", name, size, starts[size], longest, furthest)
			}
		}
	}
}
