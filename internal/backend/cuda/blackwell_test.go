package cuda

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"ridgeline/internal/backend/cuda/cublas"
	"ridgeline/internal/device"
	"ridgeline/internal/verify"
)

var tensorPeakTypes = []device.DType{device.BF16, device.F16, device.TF32, device.FP8}

func TestOnlyBlackwellNeedsCublas(t *testing.T) {
	for _, capability := range []int{75, 80, 86, 89, 90, 100, 103, 120} {
		info := properties{capability: capability, sms: 100}.info()
		if info.NeedsVendor != (capability >= 100) || info.Arithmetic[0].FLOPsPerClock == 0 {
			t.Errorf("sm_%d: %+v", capability, info)
		}
	}
}

func TestBlackwellWithoutCublasIsUnavailable(t *testing.T) {
	if cublas.Load() == nil {
		t.Skip("cuBLAS is installed")
	}
	for _, capability := range []int{100, 103, 120} {
		d := &Device{properties: properties{capability: capability, model: "card", sms: 148, threadsPerSM: 2048}}
		failures := []error{
			d.Supports(groupedName(device.MXFP8), device.BF16, device.Tuned),
			d.Supports(groupedName(device.RecipeBF16), device.BF16, device.Vendor),
		}
		_, burnIn := d.Bind(device.GEMM{DType: device.BF16}, device.Vendor)
		failures = append(failures, burnIn)
		for _, dtype := range tensorPeakTypes {
			_, err := d.Bind(device.Peak{Unit: device.Tensor, DType: dtype}, device.Tuned)
			failures = append(failures, err)
		}
		for i, err := range failures {
			if !errors.As(err, new(*device.UnavailableError)) || !strings.Contains(err.Error(), "cannot be answered for the card") {
				t.Errorf("sm_%d, question %d: got %v", capability, i, err)
			}
		}
	}
}

func allValues(b device.Buffer) []float64 {
	values := make([]float64, b.Len())
	must(0, verify.Values(b)(values, 0))
	return values
}

// The host computes the product, so this test needs neither tensor cores nor cuBLAS.
func TestGPUPeakOperandsCountTheirTerms(t *testing.T) {
	d := openGPU(t)
	const m, n, k = 5, 8, 256
	for _, dtype := range tensorPeakTypes {
		b := &builder{Device: d}
		defer b.release()
		p := b.withCountingOperands(device.GEMM{DType: dtype, M: m, N: n, K: k})
		must(0, b.err)
		left, right := allValues(p.A), allValues(p.B)
		if slices.Max(left) < 7 || slices.Min(right) > -7 {
			t.Errorf("%s: the operands are too plain to draw power: %v", dtype, left[:32])
		}
		product := make([]float64, m*n)
		for i := range product {
			product[i] = floats.Dot(left[i/n*k:][:k], right[i%n*k:][:k])
		}
		stored := make([]byte, m*n*p.C.DType().Size())
		p.C.DType().Encode(stored, product)
		must(0, p.C.Write(0, stored))
		counts := guardedBuffer(t, d, device.F64, d.residentThreads())
		b.launchCountProduct(counts, p.C)
		must(0, b.run())
		if got := floats.Sum(allValues(counts)); got != m*n*k {
			t.Errorf("%s: counted %v of %d terms", dtype, got, m*n*k)
		}
	}
}

func TestGPUBlackwellsCeilingsAreCublasLts(t *testing.T) {
	d := openWithCublas(t)
	d.asBlackwell = true
	for _, dtype := range tensorPeakTypes {
		if !d.hasTensorCores(dtype) {
			continue
		}
		t.Run(string(dtype), func(t *testing.T) {
			counts := guardedBuffer(t, d, device.F64, d.residentThreads())
			k := solve(t, d, device.Peak{Unit: device.Tensor, DType: dtype, Counts: counts}, device.Tuned)
			if got := floats.Sum(allValues(counts)); got != k.FLOPs/2 || !strings.HasPrefix(k.Variant, "cuBLAS") {
				t.Errorf("%s counted %v of %v multiply-adds", k.Variant, got, k.FLOPs/2)
			}
		})
	}
}
