package cpu

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

// A fixture is a device under test, and one implementation on it.
type fixture struct {
	*testing.T
	*cpuDevice
	impl    device.Impl
	buffers []*buffer
	inputs  map[*buffer][]byte // what each held before the kernel was bound
}

// testDevice returns a device with the given number of threads, which share CPUs if there are too few.
// Its caches are tiny, so that small problems already span several cache blocks.
func testDevice(t testing.TB, isa *simd.ISA, threads int) *cpuDevice {
	allowed := inventory.Affinity()
	m := machine{root: "/", levels: []cacheLevel{
		{"l1", 4 << 10, threads * 4 << 10}, {"l2", 64 << 10, threads * 64 << 10}, {"l3", 4 << 20, 4 << 20},
	}}
	for i := range threads {
		m.cpus = append(m.cpus, inventory.CPU{ID: allowed[i%len(allowed)], Core: i})
	}
	d := newDevice(m, isa)
	t.Cleanup(d.Close)
	return d
}

// eachTuned runs a test of the tuned kernels for every instruction set, at several thread counts.
func eachTuned(t *testing.T, test func(r *fixture)) {
	for _, name := range simd.Names {
		t.Run(name, func(t *testing.T) {
			isa, err := simd.Lookup(name)
			if err != nil {
				t.Skip(err)
			}
			eachThreadCount(t, isa, device.Tuned, []int{1, 2, 5}, test)
		})
	}
}

// eachImpl runs a test as eachTuned does, and then for the baseline, and for the vendor's library if it solves the problem.
func eachImpl(t *testing.T, problem string, test func(r *fixture)) {
	eachTuned(t, test)
	for _, impl := range []device.Impl{device.Baseline, device.Vendor} {
		var unsupported *device.UnsupportedError
		if err := checkSupported(problem, impl); !errors.As(err, &unsupported) {
			t.Run(string(impl), func(t *testing.T) {
				if err != nil {
					t.Skip(err)
				}
				eachThreadCount(t, simd.Available()[0], impl, []int{2}, test)
			})
		}
	}
}

func eachThreadCount(t *testing.T, isa *simd.ISA, impl device.Impl, counts []int, test func(r *fixture)) {
	for _, threads := range counts {
		t.Run(fmt.Sprint(threads, "threads"), func(t *testing.T) {
			test(&fixture{T: t, cpuDevice: testDevice(t, isa, threads), impl: impl, inputs: map[*buffer][]byte{}})
		})
	}
}

func (r *fixture) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// sentinels is written on both sides of each buffer, to catch accesses out of bounds. Its floats are NaNs, so a kernel that
// reads them corrupts its result. They differ from Poison's NaN, so that a Poison that overruns is seen too.
var sentinels = bytes.Repeat([]byte{0xa5, 0xa5, 0xfa, 0x7f}, 256)

func (b *buffer) margins() [2][]byte {
	start := len(sentinels)
	if len(b.bytes) > 0 {
		start = int(uintptr(unsafe.Pointer(&b.bytes[0])) - uintptr(unsafe.Pointer(&b.whole[0])))
	}
	return [2][]byte{b.whole[start-len(sentinels) : start], b.whole[start+len(b.bytes):][:len(sentinels)]}
}

func (r *fixture) output(dtype device.DType, n int) *buffer {
	allocated, err := r.Alloc(dtype, int64(n))
	r.must(err)
	b := allocated.(*buffer)
	for _, margin := range b.margins() {
		copy(margin, sentinels)
	}
	r.buffers = append(r.buffers, b)
	return b
}

func (r *fixture) input(dtype device.DType, values []float64) *buffer {
	b := r.output(dtype, len(values))
	dtype.Encode(b.bytes, values)
	b.touched.Do(func() {})
	r.inputs[b] = bytes.Clone(b.bytes)
	return b
}

func normals(dtype device.DType, stream, n int) []float64 {
	values := make([]float64, n)
	device.NewNormal(1, uint64(stream), dtype).Values(values, 0)
	return values
}

// solve launches a problem twice, directly and within Time, and returns the output. It checks that the two launches agree,
// and that they wrote neither to an input nor outside a buffer. It then frees the fixture's buffers.
func (r *fixture) solve(p device.Problem, out *buffer) ([]float64, *device.Kernel) {
	r.Helper()
	k, err := r.Bind(p, r.impl)
	r.must(err)
	defer k.Close()
	poison := func() { copy(out.bytes, bytes.Repeat([]byte{0xff}, len(out.bytes))) }
	poison()
	r.must(k.Launch())
	first := bytes.Clone(out.bytes)
	poison()
	_, err = r.Time(k.Launch, 1)
	r.must(err)
	if !bytes.Equal(first, out.bytes) {
		r.Errorf("%s: two launches disagree", k.Variant)
	}
	r.checkDescription(k)

	got := make([]float64, out.length)
	out.dtype.Decode(got, out.bytes)
	for _, b := range r.buffers {
		if before, isInput := r.inputs[b]; isInput && !bytes.Equal(before, b.bytes) {
			r.Errorf("%s changed an input", k.Variant)
		}
		if margins := b.margins(); !bytes.Equal(margins[0], sentinels) || !bytes.Equal(margins[1], sentinels) {
			r.Errorf("%s wrote outside a buffer of %d", k.Variant, b.length)
		}
		b.Free()
	}
	r.buffers = nil
	clear(r.inputs)
	return got, k
}

func (r *fixture) checkDescription(k *device.Kernel) {
	r.Helper()
	if k.Variant == "" {
		r.Error("no variant")
	}
	if r.impl != device.Vendor && (k.Limit == "" || len([]rune(k.Limit)) > 90 || strings.HasSuffix(k.Limit, ".")) {
		r.Errorf("%s: the limit %q is not one short clause", k.Variant, k.Limit)
	}
	for key, value := range k.Model {
		if !(value >= 0) || math.IsInf(value, 0) {
			r.Errorf("%s: %s is %v", k.Variant, key, value)
		}
	}
}

// An exactSum is a compensated sum of products (Ogita, Rump and Oishi, 2005), accurate enough to be the reference for f64 kernels.
// lost is the rounding error of sum, and magnitude the sum of the terms' absolute values.
type exactSum struct {
	sum, lost, magnitude float64
	terms                int
}

func (e *exactSum) add(a, b float64) {
	product := float64(a * b)
	sum := e.sum + product
	taken := sum - e.sum
	e.lost += math.FMA(a, b, -product) + (e.sum - (sum - taken)) + (product - taken)
	e.sum = sum
	e.magnitude += math.Abs(product)
	e.terms++
}

func exactDot(a, b []float64) (e exactSum) {
	for i := range a {
		e.add(a[i], b[i])
	}
	return e
}

// compare checks got against the reference sums. The tolerance grows with the square root of the number of terms.
func (r *fixture) compare(name string, dtype device.DType, got []float64, want []exactSum) {
	r.Helper()
	if len(got) != len(want) {
		r.Fatalf("%s: got %d elements, want %d", name, len(got), len(want))
	}
	for i, e := range want {
		if !(math.Abs(got[i]-e.sum-e.lost) <= 2*math.Sqrt(float64(e.terms))*dtype.Roundoff()*e.magnitude) {
			r.Fatalf("%s %s: element %d is %v, want %v", name, dtype, i, got[i], e.sum)
		}
	}
}

func hasLowerBound(k *device.Kernel) bool { return slices.Contains(k.Labels, device.LabelLowerBound) }
