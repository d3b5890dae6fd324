package cpu

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// A groupedCase is a grouped GEMM to test. offsets has the end row of each group, and edit, if set, changes the random inputs.
type groupedCase struct {
	m, n, k     int
	offsets     []int32
	rule        lowp.ScaleRule
	forwardOnly bool
	edit        func(a, w, dy []float64)
}

// test runs the case with every recipe that accepts its shape, on each instruction set. Only one run has several threads,
// because each group has barriers, which are slow where threads share CPUs.
func (c groupedCase) test(t *testing.T) {
	for _, recipe := range device.Recipes {
		if recipe.Check(int64(c.n), int64(c.k), !c.forwardOnly) != nil {
			continue
		}
		t.Run(string(recipe), func(t *testing.T) {
			var want *groupedReference
			test := func(r *fixture) {
				p := c.problem(r, recipe)
				if want == nil {
					want = c.reference(r, p)
				}
				k, err := r.Bind(p, device.Tuned)
				r.must(err)
				defer k.Close()
				r.must(k.Launch())
				want.check(r, p, k)
				// This launches twice more, and checks the inputs and the margins.
				r.solve(p, p.Y.(*buffer))
			}
			for _, isa := range simd.Available() {
				t.Run(isa.Name, func(t *testing.T) { eachThreadCount(t, isa, device.Tuned, []int{1}, test) })
			}
			onThreeThreads(t, test)
			if recipe != device.RecipeBF16 {
				return
			}
			// The generic tiles have the assembly's shapes, so that any CPU tests the packing.
			best := simd.Available()[0]
			for _, tile := range append(simd.BF16Tiles(best), nil, simd.GenericBF16Tile(12, 32, 8), simd.GenericBF16Tile(32, 32, 16)) {
				eachThreadCount(t, best, device.Tuned, []int{1}, func(r *fixture) {
					r.bf16Tile = tile
					test(r)
				})
			}
		})
	}
}

func (c groupedCase) problem(r *fixture, recipe device.Recipe) device.Grouped {
	groups := len(c.offsets)
	a := normals(device.BF16, 1, c.m*c.k)
	w := normals(device.BF16, 2, groups*c.n*c.k)
	dy := normals(device.BF16, 3, c.m*c.n)
	if c.edit != nil {
		c.edit(a, w, dy)
	}
	offsets := make([]float64, groups)
	device.I32.Decode(offsets, device.Bytes(c.offsets))
	poisoned := func(n int) *buffer {
		b := r.output(device.BF16, n)
		copy(b.bytes, bytes.Repeat([]byte{0xff}, 2*n))
		return b
	}
	p := device.Grouped{
		M: int64(c.m), N: int64(c.n), K: int64(c.k), G: int64(groups), Recipe: recipe, Rule: c.rule,
		Offsets: r.input(device.I32, offsets), A: r.input(device.BF16, a), W: r.input(device.BF16, w), Y: poisoned(len(dy)),
	}
	if !c.forwardOnly {
		p.DY = r.input(device.BF16, dy)
		p.DA = poisoned(len(a))
		p.DW = poisoned(len(w))
	}
	return p
}

// A referenceDot is a float64 sum of products. Unlike an exactSum, it may be infinite.
type referenceDot struct {
	sum, magnitude float64
	terms          int
}

func plainDot(a, b []float64) referenceDot {
	d := referenceDot{terms: len(a)}
	for i := range a {
		d.sum = d.sum + a[i]*b[i]
		d.magnitude = d.magnitude + math.Abs(a[i]*b[i])
	}
	return d
}

// accepts reports whether got is within tolerance, which allows for decoding and summing in f32, and one rounding to bf16.
func (d referenceDot) accepts(got float64) bool {
	if math.IsNaN(d.sum) || math.IsInf(d.sum, 0) {
		return sameValue(got, d.sum)
	}
	slack := (2 + 2*math.Sqrt(float64(d.terms))) * device.F32.Roundoff() * d.magnitude
	return device.BF16.Round(d.sum-slack) <= got && got <= device.BF16.Round(d.sum+slack)
}

func sameValue(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

type groupedReference struct {
	vectors map[device.Vector][]float64
	results [3][]referenceDot // by device.Product
}

func (c groupedCase) reference(r *fixture, p device.Grouped) *groupedReference {
	want := &groupedReference{vectors: map[device.Vector][]float64{}}
	gathered := map[device.Vector][]lowp.BF16{}
	read := func(v device.Vector) ([]lowp.BF16, error) {
		if gathered[v] == nil {
			from, first, stride, length := p.Span(v, c.offsets)
			for i := range length {
				gathered[v] = append(gathered[v], view[lowp.BF16](from.(*buffer).bytes)[first+i*stride])
			}
		}
		return gathered[v], nil
	}
	quantised := func(v device.Vector, count int) (all [][]float64) {
		for v.Index = range int64(count) {
			values, err := p.Quantised(v, c.offsets, false, read)
			r.must(err)
			want.vectors[v] = values
			all = append(all, values)
		}
		return all
	}
	for _, product := range p.Products() {
		start := 0
		for group, end := range c.offsets {
			rows := int(end) - start
			shape := [][2]int{{rows, c.n}, {rows, c.k}, {c.n, c.k}}[product]
			rights := quantised(device.Vector{Product: product, Right: true, Group: int64(group)}, shape[1])
			for _, left := range quantised(device.Vector{Product: product, Group: int64(group)}, shape[0]) {
				for _, right := range rights {
					want.results[product] = append(want.results[product], plainDot(left, right))
				}
			}
			start = int(end)
		}
		tail := (c.m - start) * []int{c.n, c.k, 0}[product]
		want.results[product] = append(want.results[product], make([]referenceDot, tail)...)
	}
	return want
}

// check compares every result with the float64 reference, and requires every quantised operand to match it bit for bit.
func (want *groupedReference) check(r *fixture, p device.Grouped, k *device.Kernel) {
	r.Helper()
	for _, product := range p.Products() {
		for i, got := range view[lowp.BF16]([]device.Buffer{p.Y, p.DA, p.DW}[product].(*buffer).bytes) {
			if d := want.results[product][i]; !d.accepts(float64(got.Float32())) {
				r.Fatalf("%s, product %d: element %d is %v, want %v", p.Recipe, product, i, got.Float32(), d.sum)
			}
		}
	}
	if p.Recipe == device.RecipeBF16 {
		return
	}
	for v, values := range want.vectors {
		if got, folded, err := k.Stages.Values(v); err != nil || folded || !slices.EqualFunc(got, values, sameValue) {
			r.Fatalf("%s: %+v is %v (folded %v, error %v), want %v", p.Recipe, v, got, folded, err, values)
		}
	}
}
