package cpu

import (
	"math"
	"slices"
	"testing"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// pattern returns the CSR structure of a sparse matrix. Each row's columns are random if scattered is set, or else consecutive.
func pattern(rows, cols int, scattered bool, length func(row int) int) (rowStart, columns []int32) {
	rowStart = make([]int32, rows+1)
	for row := range rows {
		n := min(length(row), cols)
		for j := range n {
			column := min(row, cols-n) + j
			if scattered {
				column = int(device.Hash(uint64(row), uint64(j)) % uint64(cols))
			}
			columns = append(columns, int32(column))
		}
		slices.Sort(columns[rowStart[row]:])
		rowStart[row+1] = int32(len(columns))
	}
	return rowStart, columns
}

func powerLaw(longest int) func(int) int {
	return func(row int) int {
		return min(longest, int(9/math.Pow(float64(1+device.Hash(7, uint64(row))>>11)*0x1p-53, 1/1.5)))
	}
}

func always(n int) func(int) int { return func(int) int { return n } }

func widen(indices []int32) []float64 {
	wide := make([]float64, len(indices))
	device.I32.Decode(wide, device.Bytes(indices))
	return wide
}

func (r *fixture) checkSpMV(name string, dtype device.DType, rows, cols int, scattered bool, length func(int) int) *device.Kernel {
	rowStart, columns := pattern(rows, cols, scattered, length)
	values := normals(dtype, 1, len(columns))
	x := normals(dtype, 2, cols)
	want := make([]exactSum, rows)
	for row := range want {
		for j := rowStart[row]; j < rowStart[row+1]; j++ {
			want[row].add(values[j], x[columns[j]])
		}
	}
	y := r.output(dtype, rows)
	got, k := r.solve(device.SpMV{
		Rows: int64(rows), Cols: int64(cols), Y: y, X: r.input(dtype, x), HostRowStart: rowStart,
		RowStart: r.input(device.I32, widen(rowStart)), Columns: r.input(device.I32, widen(columns)), Values: r.input(dtype, values),
	}, y)
	r.compare(name, dtype, got, want)
	return k
}

func TestSpMV(t *testing.T) {
	eachImpl(t, "spmv", func(r *fixture) {
		for _, dtype := range floats {
			r.checkSpMV("no rows", dtype, 0, 0, false, always(0))
			r.checkSpMV("no entries", dtype, 13, 0, false, always(0))
			r.checkSpMV("one entry", dtype, 1, 1, false, always(1))
			r.checkSpMV("one long row", dtype, 1, 5003, true, always(5003))
			r.checkSpMV("every length", dtype, 71, 101, true, func(row int) int { return row })
			r.checkSpMV("mostly empty", dtype, 211, 97, true, func(row int) int { return max(0, row%50-47) })
			r.checkSpMV("banded", dtype, 503, 503, false, always(27))
			r.checkSpMV("random", dtype, 503, 50021, true, always(27))
			r.checkSpMV("power law", dtype, 503, 5003, true, powerLaw(5000))
		}
	})
}

func TestSpMVBalance(t *testing.T) {
	eachImpl(t, "spmv", func(r *fixture) {
		skewed := r.checkSpMV("one heavy row", device.F32, 10, 9000, false, func(row int) int { return max(0, 9000-9000*row) })
		want := 1.0
		if r.impl == device.Baseline {
			want = float64(r.threads)
		}
		if got := skewed.Model[device.ModelImbalance]; math.Abs(got-want) > 0.01 {
			r.Errorf("imbalance is %v, want %v", got, want)
		}
	})
}

func TestSpMVModel(t *testing.T) {
	// One row, whose columns fall in the sectors 0 0 0 1, 5 6 7 7, 7 7.
	columns := []int32{0, 1, 7, 8, 40, 48, 56, 57, 58, 59}
	s := spmv[float32]{
		cpuDevice: &cpuDevice{threads: 1, isa: &simd.ISA{F32: simd.Routines[float32]{Lanes: 8}}},
		y:         make([]float32, 1), values: make([]float32, 10), rowStart: []int32{0, 10}, columns: columns,
	}
	for _, c := range []struct {
		sparse         simd.Sparse[float32]
		lanes, sectors float64
	}{
		{simd.Sparse[float32]{Lanes: 1}, 1.0 / 8, 1},
		{simd.Sparse[float32]{Lanes: 4}, 10.0 / 32, 7.0 / 4},
		{simd.Sparse[float32]{Lanes: 8, Masked: true}, 10.0 / 16, 6.0 / 2},
	} {
		got := s.model(mergePathSplits(s.rowStart, 1), c.sparse)
		if got[device.ModelActiveLanes] != c.lanes || got[device.ModelSectors] != c.sectors {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
