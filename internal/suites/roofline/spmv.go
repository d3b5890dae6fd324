package roofline

import (
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// rowChunk is the rows that are generated or checked at once.
const rowChunk = 4096

func spmvShapes(s scope) []Shape {
	var shapes []Shape
	if s.Matrix != nil {
		shapes = append(shapes, Shape{Size: s.Matrix.Rows, Rows: s.Matrix.Rows, Cols: s.Matrix.Cols, Matrix: s.MatrixName})
		if len(s.Sizes) == 0 && len(s.Patterns) == 0 {
			return shapes
		}
	}
	patterns := s.Patterns
	if len(patterns) == 0 {
		if patterns = Patterns; s.Breadth == suite.Quick {
			patterns = Patterns[:1]
		}
	}
	rows := math.Exp2(math.Floor(math.Log2(float64(s.workingSet() / (rowEntries * (s.dtype.Size() + 4))))))
	for _, pattern := range patterns {
		for _, square := range s.sizes(int64(rows)) {
			shapes = append(shapes, Shape{Size: square.Size, Rows: square.Size, Cols: square.Size, Pattern: pattern})
		}
	}
	return shapes
}

type spmv struct {
	Case
	source sparse
	posed  device.SpMV
	// sums has the sum of each chunk's entries, and tamed the number that were too large.
	sums  []float64
	tamed []int
}

func newSpMV(c Case) problem { return &spmv{Case: c} }

func (s *spmv) entries() int64 {
	if s.csr != nil {
		return int64(len(s.csr.Values))
	}
	return patternEntries(min(s.Rows, device.MaxSparse))
}

func (s *spmv) params() record.Params {
	params := record.Params{"rows": s.Rows, "cols": s.Cols, "nnz": s.entries()}
	if s.csr != nil {
		params["matrix"] = s.Matrix
	} else {
		params["pattern"] = s.Pattern
	}
	return params
}

func (s *spmv) cost() (cost, error) {
	if s.Rows == 0 || s.Cols == 0 {
		return cost{}, fmt.Errorf("%s is %d × %d, so there is nothing to multiply", s.Matrix, s.Rows, s.Cols)
	}
	if s.entries() > device.MaxSparse {
		return cost{}, fmt.Errorf("spmv indexes in 32 bits, so its size can be at most %d, not %d", device.MaxSparse/rowEntries, s.Rows)
	}
	entries, rows, w := float64(s.entries()), float64(s.Rows), float64(s.DType.Size())
	return cost{flops: 2 * entries, input: entries*(w+4) + 4*(rows+1) + float64(s.Cols)*w, output: rows * w, outputType: s.DType}, nil
}

// tame replaces with ±1 the entries that are not finite, or whose sums would not be: no check could follow them.
// It rounds the rest to the type, and returns how many it replaced.
func (s *spmv) tame(values []float64) (replaced int) {
	largest := 1e27
	if s.DType == device.F64 {
		largest = 1e295
	}
	for i, v := range values {
		if !(math.Abs(v) <= largest) {
			v = math.Copysign(1, v)
			replaced++
		}
		values[i] = s.DType.Round(v)
	}
	return replaced
}

func (s *spmv) load(w *suite.Workspace) {
	var values device.Buffer
	if s.csr == nil {
		s.source, values = newPattern(s.Case), w.Filled(s.DType, s.entries(), s.input(0))
	} else {
		s.source, values = fileMatrix{s.csr}, w.Poisoned(s.DType, s.entries())
	}
	starts := s.source.rowStart()
	s.posed = device.SpMV{
		Rows: s.Rows, Cols: s.Cols, HostRowStart: starts, Values: values, X: w.Filled(s.DType, s.Cols, s.input(1)),
		RowStart: w.Poisoned(device.I32, s.Rows+1), Columns: w.Poisoned(device.I32, s.entries()),
	}
	if w.Err != nil {
		return
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	group.Go(func() error { return s.posed.RowStart.Write(0, device.Bytes(starts)) })
	for first := int64(0); first < s.Rows; first += rowChunk {
		group.Go(func() error { return s.upload(first, min(first+rowChunk, s.Rows)) })
	}
	w.Err = group.Wait()
}

func (s *spmv) upload(first, end int64) error {
	starts := s.source.rowStart()
	base, count := starts[first], starts[end]-starts[first]
	columns := make([]int32, count)
	for row := first; row < end; row++ {
		s.source.columns(columns[starts[row]-base:starts[row+1]-base], row)
	}
	if err := s.posed.Columns.Write(int64(base), device.Bytes(columns)); err != nil || s.csr == nil {
		return err
	}
	values := slices.Clone(s.csr.Values[base:starts[end]])
	s.tame(values)
	encoded := make([]byte, int64(count)*s.DType.Size())
	s.DType.Encode(encoded, values)
	return s.posed.Values.Write(int64(base), encoded)
}

func (s *spmv) writingTo(output device.Buffer) device.Problem {
	p := s.posed
	p.Y = output
	return p
}

func (s *spmv) check(outputs []device.Buffer) ([]verify.Outcome, error) {
	starts, x := s.source.rowStart(), s.input(1)
	chunks := s.Rows/rowChunk + 1
	s.sums, s.tamed = make([]float64, chunks), make([]int, chunks)
	// A product below the smallest normal number loses digits, or is flushed to zero.
	underflow := 0x1p-126
	if s.DType == device.F64 {
		underflow = 0x1p-1022
	}
	return verify.Buffers(outputs, rowChunk, func() verify.Reference {
		var columns []int32
		var terms []float64
		return func(want, tolerance []float64, offset int64) error {
			var entrySum float64
			for i := range want {
				row := offset + int64(i)
				length := int(starts[row+1] - starts[row])
				columns, terms = slices.Grow(columns[:0], length)[:length], slices.Grow(terms[:0], length)[:length]
				s.source.columns(columns, row)
				s.source.values(terms, row)
				entrySum += floats.Sum(terms)
				if s.csr != nil {
					s.tamed[offset/rowChunk] += s.tame(terms)
				}
				for k, column := range columns {
					terms[k] *= x.At(int64(column))
				}
				want[i] = floats.Sum(terms)
				tolerance[i] = verify.SumTolerance(s.DType, int64(length), verify.Norm(terms)) + 4*float64(length)*underflow
			}
			s.sums[offset/rowChunk] = entrySum
			return nil
		}
	})
}

func (s *spmv) annotate(r *record.Record) {
	r.Metrics[record.Checksum] = floats.Sum(s.sums)
	replaced := 0
	for _, n := range s.tamed {
		replaced += n
	}
	if replaced > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf(
			"%d entries of %s are infinite, NaN or too large for %s, and ran as ±1 so that the result could be checked", replaced, s.Matrix, s.DType))
	}
}
