package cpu

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

var spmvSolver = solver{
	dtypes: floats,
	bind:   byDType(func(p device.SpMV) device.Buffer { return p.Y }, bindSpMV[float32], bindSpMV[float64]),
}

// A spmv is a device.SpMV bound to its buffers.
type spmv[T simd.Float] struct {
	*cpuDevice
	y, x, values      []T
	rowStart, columns []int32
}

func bindSpMV[T simd.Float](d *cpuDevice, p device.SpMV, impl device.Impl) (*device.Kernel, error) {
	var o operands
	s := spmv[T]{cpuDevice: d, y: operand[T](&o, "Y", p.Y, p.Rows), x: operand[T](&o, "X", p.X, p.Cols)}
	s.rowStart = operand[int32](&o, "RowStart", p.RowStart, p.Rows+1)
	if o.err != nil {
		return nil, o.err
	}
	if s.rowStart[0] != 0 || !slices.IsSorted(s.rowStart) {
		return nil, errors.New("RowStart does not rise from 0")
	}
	entries := int64(s.rowStart[p.Rows])
	s.columns = operand[int32](&o, "Columns", p.Columns, entries)
	s.values = operand[T](&o, "Values", p.Values, entries)
	switch {
	case o.err != nil:
		return nil, o.err
	case impl == device.Baseline:
		return s.baseline(), nil
	}
	var candidates []*device.Kernel
	for _, sparse := range simd.For[T](d.isa).Sparse {
		candidates = append(candidates, s.tuned(sparse))
	}
	return d.fastest(candidates, p.Y)
}

func (s spmv[T]) baseline() *device.Kernel {
	splits := make([]splitPoint, s.threads+1)
	for thread := range s.threads {
		_, row := pool.Share(len(s.y), 1, thread, s.threads)
		splits[thread+1] = splitPoint{row, s.rowStart[row]}
	}
	k := &device.Kernel{
		Variant: "go",
		Model:   s.model(splits, simd.Sparse[T]{Lanes: 1}),
		Limit:   "one scalar sum for each row, and " + s.describeReadsOfX(),
	}
	if imbalance := k.Model[device.ModelImbalance]; imbalance > 1.5 {
		k.Limit = fmt.Sprintf("rows are shared by count, so the busiest thread has %.1f× the mean work", imbalance)
	}
	k.Launch = s.launcher(s.split(len(s.y), 1, func(lo, hi int) {
		y := s.y
		rowStart := s.rowStart
		columns := s.columns
		values := s.values
		x := s.x
		for i := lo; i < hi; i++ {
			var sum T
			for j := rowStart[i]; j < rowStart[i+1]; j++ {
				sum += values[j] * x[columns[j]]
			}
			y[i] = sum
		}
	}))
	return k
}

// A splitPoint divides the work between two threads, before an entry of a row. The later thread finishes that row.
type splitPoint struct {
	row   int
	entry int32
}

// mergePathSplits gives each thread an equal count of entries plus rows, splitting long rows where need be
// (Merrill and Garland's merge path, 2016).
func mergePathSplits(rowStart []int32, threads int) []splitPoint {
	rows := len(rowStart) - 1
	splits := make([]splitPoint, threads+1)
	for thread := range threads {
		_, work := pool.Share(rows+int(rowStart[rows]), 1, thread, threads)
		row := sort.Search(rows, func(i int) bool { return i+1+int(rowStart[i+1]) > work })
		splits[thread+1] = splitPoint{row, int32(work - row)}
	}
	return splits
}

func (s spmv[T]) tuned(sparse simd.Sparse[T]) *device.Kernel {
	splits := mergePathSplits(s.rowStart, s.threads)
	// A row may be split between threads. head is the range of entries that the thread has of its first row, which an earlier
	// thread may have begun. tail is its range of the row that a later thread finishes, and carry is the sum of that range.
	type ends struct {
		head, tail [2]int32
		carry      [1]T
		_          [2 * cacheLine]byte
	}
	parts := make([]ends, s.threads)
	for thread := range parts {
		from := splits[thread]
		to := splits[thread+1]
		parts[thread].tail = [2]int32{max(from.entry, s.rowStart[to.row]), to.entry}
		if from.row < to.row {
			parts[thread].head = [2]int32{from.entry, s.rowStart[from.row+1]}
		}
	}
	job := func(thread int) {
		part := &parts[thread]
		first := splits[thread].row
		end := splits[thread+1].row
		if first < end {
			sparse.Run(s.y[first:first+1], part.head[:], s.columns, s.values, s.x)
			sparse.Run(s.y[first+1:end], s.rowStart[first+1:], s.columns, s.values, s.x)
		}
		sparse.Run(part.carry[:], part.tail[:], s.columns, s.values, s.x)
	}
	k := &device.Kernel{Variant: s.isa.Name + "-" + sparse.Name, Model: s.model(splits, sparse)}
	k.Limit = fmt.Sprintf("%s, and %.0f%% of vector lanes have work", s.describeReadsOfX(), 100*k.Model[device.ModelActiveLanes])
	if sparse.Lanes == 1 {
		k.Limit = "scalar code, and " + s.describeReadsOfX()
	}
	k.Launch = func() error {
		if err := s.pool.Launch(job); err != nil {
			return err
		}
		for thread, next := range splits[1:] {
			if next.row < len(s.y) {
				s.y[next.row] += parts[thread].carry[0]
			}
		}
		return nil
	}
	return k
}
