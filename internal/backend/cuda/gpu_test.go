package cuda

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/verify"
)

// The roofline suite's tests run every kernel at awkward sizes. This file covers what they cannot, such as huge or rectangular problems.

func openGPU(t *testing.T) *Device {
	_, err := Count()
	cudatest.SkipWithout(t, err)
	d := must(Open(0))
	t.Cleanup(d.Close)
	return d
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// guardedBuffer returns a poisoned buffer between two poisoned guard bands, and fails the test if anything writes to those.
func guardedBuffer(t *testing.T, d *Device, dtype device.DType, n int64) *buffer {
	const guard = 4096
	whole := must(d.alloc(dtype, n+2*guard))
	must(0, whole.Poison())
	t.Cleanup(func() {
		defer whole.Free()
		for _, offset := range []int64{0, guard + n} {
			got := make([]byte, guard*dtype.Size())
			must(0, whole.Read(offset, got))
			if bytes.Count(got, []byte{0xff}) != len(got) {
				t.Errorf("a kernel wrote outside its buffer, within %d elements of element %d", guard, offset-guard)
			}
		}
	})
	return &buffer{device: d, address: whole.address + uintptr(guard*dtype.Size()), dtype: dtype, length: n}
}

// filledBuffer returns a guardedBuffer that holds the source's values.
func filledBuffer(t *testing.T, d *Device, dtype device.DType, n int64, source device.Normal) *buffer {
	b := guardedBuffer(t, d, dtype, n)
	must(0, b.Fill(source))
	return b
}

// solve binds a problem, and launches it once.
func solve(t *testing.T, d *Device, p device.Problem, impl device.Impl) *device.Kernel {
	k := must(d.Bind(p, impl))
	t.Cleanup(k.Close)
	must(0, k.Launch())
	return k
}

// expectValues checks count elements of a buffer, starting at element first.
func expectValues(t *testing.T, b device.Buffer, first, count int64, want func(i int64) (value, tolerance float64)) {
	t.Helper()
	got := make([]float64, count)
	must(0, verify.Values(b)(got, first))
	for i, g := range got {
		w, tolerance := want(first + int64(i))
		if !(math.Abs(g-w) <= tolerance) {
			t.Fatalf("element %d: got %v, want %v ± %.2g", first+int64(i), g, w, tolerance)
		}
	}
}

// dot returns the product of row i of a and row j of b, each k long, and the error that a kernel may make in it.
func dot(a, b device.Normal, i, j, k int64) (value, tolerance float64) {
	x := make([]float64, k)
	y := make([]float64, k)
	a.Values(x, i*k)
	b.Values(y, j*k)
	sum, squares := verify.Dot(x, y)
	norm := math.Sqrt(squares)
	if a.Precision == device.BF16 {
		return sum, device.BF16.Roundoff()*math.Abs(sum) + verify.SumTolerance(device.F32, k, norm) + verify.TruncationTolerance(k, norm)
	}
	return sum, verify.SumTolerance(a.Precision, k, norm)
}

func TestGPUFillMatchesTheHost(t *testing.T) {
	d := openGPU(t)
	const n = 1_000_003
	for _, c := range []struct{ stored, precision device.DType }{
		{device.F64, device.F64},
		{device.F32, device.F32},
		{device.BF16, device.BF16},
		{device.F32, device.BF16},
		{device.F16, device.F16},
		{device.F32, device.F16},
		{device.E4M3, device.E4M3},
	} {
		source := device.NewNormal(7, 1, c.precision)
		expectValues(t, filledBuffer(t, d, c.stored, n, source), 0, n, func(i int64) (float64, float64) { return source.At(i), 0 })
	}
}

func TestGPURectangularGEMM(t *testing.T) {
	openGPU(t) // so that the whole test shows as skipped
	for _, as := range []string{"itself", "portable", "sm_75"} {
		t.Run(as, func(t *testing.T) {
			d := openGPU(t)
			d.portable = as != "itself"
			if as == "sm_75" {
				d.capability = 75 // which has f64 on the FMA units
			}
			for _, dtype := range []device.DType{device.F32, device.F64, device.BF16} {
				for _, s := range [][3]int64{{1, 8, 8}, {130, 264, 72}, {257, 40, 520}, {3, 1001, 77}, {385, 7, 64}, {2304, 16, 8}} {
					if d.Supports("gemm", dtype, device.Tuned) != nil {
						continue
					}
					t.Run(fmt.Sprint(dtype, s), func(t *testing.T) {
						m, n, k := s[0], s[1], s[2]
						a := device.NewNormal(1, 0, dtype)
						b := device.NewNormal(1, 1, dtype)
						p := device.GEMM{
							DType: dtype, M: m, N: n, K: k,
							A: filledBuffer(t, d, dtype, m*k, a),
							B: filledBuffer(t, d, dtype, n*k, b),
							C: guardedBuffer(t, d, dtype, m*n),
						}
						kernel := solve(t, d, p, device.Tuned)
						expectValues(t, p.C, 0, m*n, func(i int64) (float64, float64) { return dot(a, b, i/n, i%n, k) })
						wantWGMMA := dtype == device.BF16 && d.hopper() && !d.suitsFewRows(gemmShapeOf(p))
						if strings.HasPrefix(kernel.Variant, "wgmma") != wantWGMMA {
							t.Errorf("ran %s", kernel.Variant)
						}
					})
				}
			}
		})
	}
}

func TestGPUIndexesPast2To31(t *testing.T) {
	d := openGPU(t)
	if testing.Short() || d.Info().FreeBytes < 30e9 {
		t.Skip("needs 30 GB of GPU memory, and no -short")
	}
	const rows, side, tail = 1<<15 + 200, 1 << 16, 70_000
	const n = rows * side
	t.Run("triad and gemv", func(t *testing.T) {
		b := device.NewNormal(1, 0, device.F32)
		c := device.NewNormal(1, 1, device.F32)
		triad := device.Triad{
			A:      guardedBuffer(t, d, device.F32, n),
			B:      filledBuffer(t, d, device.F32, n, b),
			C:      filledBuffer(t, d, device.F32, n, c),
			Scalar: 1,
		}
		gemv := device.GEMV{
			M: rows, N: side,
			A: triad.B,
			X: filledBuffer(t, d, device.F32, side, c),
			Y: guardedBuffer(t, d, device.F32, rows),
		}
		for _, impl := range []device.Impl{device.Baseline, device.Tuned} {
			must(0, triad.A.Poison())
			must(0, gemv.Y.Poison())
			solve(t, d, triad, impl)
			expectValues(t, triad.A, n-tail, tail, func(i int64) (float64, float64) { return device.F32.Round(b.At(i) + c.At(i)), 0 })
			solve(t, d, gemv, impl)
			expectValues(t, gemv.Y, rows-50, 50, func(i int64) (float64, float64) { return dot(b, c, i, 0, side) })
		}
	})
	for _, dtype := range []device.DType{device.F32, device.F64, device.BF16} {
		t.Run("gemm "+string(dtype), func(t *testing.T) {
			const k = 16
			a := device.NewNormal(1, 0, dtype)
			b := device.NewNormal(1, 1, dtype)
			p := device.GEMM{
				DType: dtype, M: rows, N: side, K: k,
				A: filledBuffer(t, d, dtype, rows*k, a),
				B: filledBuffer(t, d, dtype, side*k, b),
				C: guardedBuffer(t, d, dtype, n),
			}
			solve(t, d, p, device.Tuned)
			expectValues(t, p.C, n-tail, tail, func(i int64) (float64, float64) { return dot(a, b, i/side, i%side, k) })
		})
	}
}

func TestGPUOutOfMemoryIsExplained(t *testing.T) {
	d := openGPU(t)
	if _, err := d.Alloc(device.F32, d.Info().MemoryBytes); err == nil || !strings.Contains(err.Error(), "no room") {
		t.Errorf("got %v", err)
	}
}

func TestGPUIsAmongThoseThatNVMLManages(t *testing.T) {
	d := openGPU(t)
	if managed, err := ManagedGPUs(); managed[d.pciAddress] != d.model {
		t.Errorf("no %s at %s in %v: %v", d.model, d.pciAddress, managed, err)
	}
}
