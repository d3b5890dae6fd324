package cuda

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/verify"
)

// A groupedTest is a grouped problem with the host's copy of its inputs, from which it works out every answer.
type groupedTest struct {
	*testing.T
	device.Grouped
	kernel  *device.Kernel
	offsets []int32
	inputs  map[device.Buffer][]lowp.BF16
}

func (t *groupedTest) noError(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *groupedTest) read(b device.Buffer) []lowp.BF16 {
	t.Helper()
	elements := make([]lowp.BF16, b.Len())
	t.noError(b.Read(0, device.Bytes(elements)))
	return elements
}

func (t *groupedTest) rowsOf(group int64) (first, count int64) {
	if group > 0 {
		first = int64(t.offsets[group-1])
	}
	return first, int64(t.offsets[group]) - first
}

// output returns a product's result, and the length of its rows.
func (t *groupedTest) output(product device.Product) (device.Buffer, int64) {
	switch product {
	case device.Forward:
		return t.Y, t.N
	case device.InputGradient:
		return t.DA, t.K
	}
	return t.DW, t.K
}

// vectors lists the vectors of one operand in one group.
func (t *groupedTest) vectors(product device.Product, right bool, group int64) []device.Vector {
	_, rows := t.rowsOf(group)
	var count int64
	switch {
	case right && product == device.Forward:
		count = t.N
	case right:
		count = t.K
	case product == device.WeightGradient:
		count = t.N
	default:
		count = rows
	}
	vectors := make([]device.Vector, count)
	for i := range vectors {
		vectors[i] = device.Vector{Product: product, Right: right, Group: group, Index: int64(i)}
	}
	return vectors
}

func (t *groupedTest) elements(v device.Vector) []lowp.BF16 {
	from, first, stride, length := t.Span(v, t.offsets)
	input := t.inputs[from]
	x := make([]lowp.BF16, length)
	for i := range x {
		x[i] = input[first+int64(i)*stride]
	}
	return x
}

// scale multiplies a vector's elements from `first` up to `end`, or to its own end, in the host's copy.
func (t *groupedTest) scale(v device.Vector, first, end int64, factor float64) {
	from, start, stride, length := t.Span(v, t.offsets)
	for i := first; i < min(end, length); i++ {
		x := &t.inputs[from][start+i*stride]
		*x = lowp.ToBF16(x.Float32() * float32(factor))
	}
}

func inParallel(n int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i := range n {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	must(0, group.Wait())
}

// quantised is the reference for all the vectors of one operand in one group.
func (t *groupedTest) quantised(vectors []device.Vector, folded bool) [][]float64 {
	raw := make([][]lowp.BF16, len(vectors))
	values := make([][]float64, len(vectors))
	for i, v := range vectors {
		raw[i] = t.elements(v)
	}
	read := func(v device.Vector) ([]lowp.BF16, error) { return raw[v.Index], nil }
	inParallel(len(vectors), func(i int) {
		values[i] = must(t.Quantised(vectors[i], t.offsets, folded, read))
	})
	return values
}

// A mismatchLog counts bad elements, and describes the first few.
type mismatchLog struct {
	count int
	first string
}

func (f *mismatchLog) add(format string, args ...any) {
	f.count++
	if f.count <= 4 {
		f.first += "\n\t" + fmt.Sprintf(format, args...)
	}
}

// checkValues compares every vector with the reference, bit for bit.
func (t *groupedTest) checkValues(product device.Product) {
	var bad mismatchLog
	for group := range t.G {
		// Nothing needs the weights of a group without rows.
		if _, rows := t.rowsOf(group); rows == 0 {
			continue
		}
		for _, right := range []bool{false, true} {
			vectors := t.vectors(product, right, group)
			references := map[bool][][]float64{}
			for _, v := range vectors {
				got, folded, err := t.kernel.Stages.Values(v)
				t.noError(err)
				if references[folded] == nil {
					references[folded] = t.quantised(vectors, folded)
				}
				want := references[folded][v.Index]
				if len(got) != len(want) {
					t.Fatalf("%+v has %d values, want %d", v, len(got), len(want))
				}
				for i, w := range want {
					// RCEIL can round up to 2^128, which is infinity once decoded to bf16.
					overflowed := t.Recipe == device.MXFP8 && !folded && math.Abs(w) == 0x1p128 && got[i] == w*math.Inf(1)
					sameBits := math.Float64bits(got[i]) == math.Float64bits(w)
					bothNaN := math.IsNaN(got[i]) && math.IsNaN(w)
					if !sameBits && !bothNaN && !overflowed {
						bad.add("%+v, folded %t, element %d, from %#04x: got %v, want %v", v, folded, i, t.elements(v)[i], got[i], w)
					}
				}
			}
		}
	}
	if bad.count > 0 {
		t.Errorf("%s: %d bad values%s", productNames[product], bad.count, bad.first)
	}
}

// allowedPath is what lowp.Fold makes of a product. It is "" if only the weights of empty groups forbid folding.
func (t *groupedTest) allowedPath(product device.Product) string {
	path := device.Folded
	for group := range t.G {
		_, rows := t.rowsOf(group)
		for _, v := range append(t.vectors(product, false, group), t.vectors(product, true, group)...) {
			_, _, allowed := lowp.Fold(lowp.QuantiseMX(t.elements(v), t.Rule))
			if allowed {
				continue
			}
			if rows > 0 {
				return device.Decoded
			}
			path = ""
		}
	}
	return path
}

// path is how the last launch did a product, or "" for a recipe that has one way.
func (t *groupedTest) path(product device.Product) string {
	if t.Recipe != device.MXFP8 {
		return ""
	}
	path, err := t.kernel.Stages.Path(product)
	t.noError(err)
	return path
}

// fp8SumTolerance is verify.SumTolerance for FP8 tensor cores, which keep 14 bits over each run of 128 terms.
func fp8SumTolerance(depth int64, norm float64) float64 {
	return 16 * 0x1p-14 * math.Sqrt(float64(min(depth, 128))) * norm
}

// checkProduct compares every element of a result with the float64 product of the decoded operands.
func (t *groupedTest) checkProduct(product device.Product) {
	path := t.path(product)
	inFP8 := path == device.Folded || t.Recipe == device.FP8Rowwise || t.Recipe == device.FP8Block
	out, columns := t.output(product)
	got := t.read(out)
	var bad mismatchLog
	for group := range t.G {
		left := t.quantised(t.vectors(product, false, group), path == device.Folded)
		if len(left) == 0 {
			continue
		}
		right := t.quantised(t.vectors(product, true, group), path == device.Folded)
		want := make([]float64, len(left)*len(right))
		tolerance := make([]float64, len(want))
		inParallel(len(left), func(i int) {
			for j := range right {
				sum, squares := verify.Dot(left[i], right[j])
				depth := int64(len(left[i]))
				norm := math.Sqrt(squares)
				at := i*len(right) + j
				want[at] = sum
				tolerance[at] = device.BF16.Roundoff()*math.Abs(sum) +
					verify.SumTolerance(device.F32, depth, norm) + verify.TruncationTolerance(depth, norm)
				if inFP8 {
					tolerance[at] += fp8SumTolerance(depth, norm)
				}
			}
		})
		firstRow, _ := t.rowsOf(group)
		if product == device.WeightGradient {
			firstRow = group * t.N
		}
		for i, w := range want {
			g := float64(got[firstRow*columns+int64(i)].Float32())
			withinTolerance := !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance[i]
			bothNaN := math.IsNaN(g) && math.IsNaN(w)
			if !withinTolerance && g != w && !bothNaN {
				bad.add("group %d (from row %d), row %d, column %d: got %v, want %v ± %.2g",
					group, firstRow, int64(i)/columns, int64(i)%columns, g, w, tolerance[i])
			}
		}
	}
	if product != device.WeightGradient {
		for i := int64(t.offsets[t.G-1]) * columns; i < int64(len(got)); i++ {
			if g := got[i].Float32(); g != 0 {
				bad.add("the tail, row %d, column %d: got %v, want 0", i/columns, i%columns, g)
			}
		}
	}
	if bad.count > 0 {
		t.Errorf("%s (%s %s): %d of %d elements are bad%s", productNames[product], t.kernel.Variant, path, bad.count, len(got), bad.first)
	}
}

func (t *groupedTest) checkInputsAreIntact() {
	for name, b := range map[string]device.Buffer{"A": t.A, "W": t.W, "DY": t.DY} {
		if b != nil && !slices.Equal(t.read(b), t.inputs[b]) {
			t.Errorf("the launch changed %s", name)
		}
	}
}
