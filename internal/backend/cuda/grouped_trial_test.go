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

// A trial is a grouped problem with the host's copy of its inputs, from which it works out every answer.
type trial struct {
	*testing.T
	device.Grouped
	kernel  *device.Kernel
	offsets []int32
	inputs  map[device.Buffer][]lowp.BF16
}

func (t *trial) succeed(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) read(b device.Buffer) []lowp.BF16 {
	t.Helper()
	elements := make([]lowp.BF16, b.Len())
	t.succeed(b.Read(0, device.Bytes(elements)))
	return elements
}

func (t *trial) rowsOf(group int64) (first, count int64) {
	if group > 0 {
		first = int64(t.offsets[group-1])
	}
	return first, int64(t.offsets[group]) - first
}

// vectors lists those of one operand in one group.
func (t *trial) vectors(product device.Product, right bool, group int64) []device.Vector {
	_, rows := t.rowsOf(group)
	counts := [...][2]int64{device.Forward: {rows, t.N}, device.InputGradient: {rows, t.K}, device.WeightGradient: {t.N, t.K}}[product]
	count := counts[0]
	if right {
		count = counts[1]
	}
	vectors := make([]device.Vector, count)
	for i := range vectors {
		vectors[i] = device.Vector{Product: product, Right: right, Group: group, Index: int64(i)}
	}
	return vectors
}

func (t *trial) elements(v device.Vector) []lowp.BF16 {
	from, first, stride, length := t.Span(v, t.offsets)
	input, x := t.inputs[from], make([]lowp.BF16, length)
	for i := range x {
		x[i] = input[first+int64(i)*stride]
	}
	return x
}

// scale multiplies a vector's elements from `first` up to `end`, or to its own end, in the host's copy.
func (t *trial) scale(v device.Vector, first, end int64, factor float64) {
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
		group.Go(func() error { work(i); return nil })
	}
	must(0, group.Wait())
}

// quantised is the reference for all the vectors of one operand in one group.
func (t *trial) quantised(vectors []device.Vector, folded bool) [][]float64 {
	raw, values := make([][]lowp.BF16, len(vectors)), make([][]float64, len(vectors))
	for i, v := range vectors {
		raw[i] = t.elements(v)
	}
	inParallel(len(vectors), func(i int) {
		values[i] = must(t.Quantised(vectors[i], t.offsets, folded, func(v device.Vector) ([]lowp.BF16, error) { return raw[v.Index], nil }))
	})
	return values
}

// faults counts bad elements, and describes the first few.
type faults struct {
	count int
	first string
}

func (f *faults) add(format string, args ...any) {
	if f.count++; f.count <= 4 {
		f.first += "\n\t" + fmt.Sprintf(format, args...)
	}
}

// checkValues compares every vector with the reference, bit for bit.
func (t *trial) checkValues(product device.Product) {
	var bad faults
	for group := range t.G {
		// Nothing needs the weights of a group without rows.
		if _, rows := t.rowsOf(group); rows == 0 {
			continue
		}
		for _, right := range []bool{false, true} {
			vectors, references := t.vectors(product, right, group), map[bool][][]float64{}
			for _, v := range vectors {
				got, folded, err := t.kernel.Stages.Values(v)
				t.succeed(err)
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
					if math.Float64bits(got[i]) != math.Float64bits(w) && !(math.IsNaN(got[i]) && math.IsNaN(w)) && !overflowed {
						bad.add("%+v, folded %t, element %d, from %#04x: got %v, want %v", v, folded, i, t.elements(v)[i], got[i], w)
					}
				}
			}
		}
	}
	if bad.count > 0 {
		t.Errorf("%s: %d bad values%s", productKernels[product], bad.count, bad.first)
	}
}

// allowedPath is what lowp.Fold makes of a product. It is "" if only the weights of empty groups forbid folding.
func (t *trial) allowedPath(product device.Product) string {
	path := device.Folded
	for group := range t.G {
		_, rows := t.rowsOf(group)
		for _, v := range append(t.vectors(product, false, group), t.vectors(product, true, group)...) {
			if _, _, allowed := lowp.Fold(lowp.QuantiseMX(t.elements(v), t.Rule)); !allowed && rows > 0 {
				return device.Decoded
			} else if !allowed {
				path = ""
			}
		}
	}
	return path
}

// path is how the last launch did a product, or "" for a recipe that has one way.
func (t *trial) path(product device.Product) string {
	if t.Recipe != device.MXFP8 {
		return ""
	}
	path, err := t.kernel.Stages.Path(product)
	t.succeed(err)
	return path
}

// fp8SumTolerance is verify.SumTolerance for FP8 tensor cores, which keep 14 bits over each run of 128 terms.
func fp8SumTolerance(depth int64, norm float64) float64 {
	return 16 * 0x1p-14 * math.Sqrt(float64(min(depth, 128))) * norm
}

// checkProduct compares every element of a result with the float64 product of the decoded operands.
func (t *trial) checkProduct(product device.Product) {
	path := t.path(product)
	inFP8 := path == device.Folded || t.Recipe == device.FP8Rowwise || t.Recipe == device.FP8Block
	got, columns := t.read([]device.Buffer{t.Y, t.DA, t.DW}[product]), []int64{t.N, t.K, t.K}[product]
	var bad faults
	for group := range t.G {
		left := t.quantised(t.vectors(product, false, group), path == device.Folded)
		if len(left) == 0 {
			continue
		}
		right := t.quantised(t.vectors(product, true, group), path == device.Folded)
		want, tolerance := make([]float64, len(left)*len(right)), make([]float64, len(left)*len(right))
		inParallel(len(left), func(i int) {
			for j := range right {
				sum, squares := verify.Dot(left[i], right[j])
				depth, norm, at := int64(len(left[i])), math.Sqrt(squares), i*len(right)+j
				want[at] = sum
				tolerance[at] = device.BF16.Roundoff()*math.Abs(sum) + verify.SumTolerance(device.F32, depth, norm) + verify.TruncationTolerance(depth, norm)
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
			if near := !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance[i]; !near && g != w && !(math.IsNaN(g) && math.IsNaN(w)) {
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
		t.Errorf("%s (%s %s): %d of %d elements are bad%s", productKernels[product], t.kernel.Variant, path, bad.count, len(got), bad.first)
	}
}

func (t *trial) checkInputsAreIntact() {
	for name, b := range map[string]device.Buffer{"A": t.A, "W": t.W, "DY": t.DY} {
		if b != nil && !slices.Equal(t.read(b), t.inputs[b]) {
			t.Errorf("the launch changed %s", name)
		}
	}
}
