package roofline

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
	"ridgeline/internal/workload"
)

// A hostProduct is a GEMM that the test computes on the host, with or without errors, to exercise the device's check.
type hostProduct struct {
	workload.Loaded
	device.GEMM
	a, b  []float64
	scale float64
}

func valuesOf(b device.Buffer) []float64 {
	values := make([]float64, b.Len())
	must(0, verify.Values(b)(values, 0))
	return values
}

func loadProduct(t *testing.T, d device.Device, dtype device.DType, m, n, k int64) hostProduct {
	w := &suite.Workspace{Device: d}
	t.Cleanup(w.Free)
	loaded := must(workload.Load(workload.Spec{Kernel: "gemm", DType: dtype, Shape: workload.GEMMShape(m, n, k), Seed: 5}, w))
	p := hostProduct{Loaded: loaded, GEMM: loaded.Problem.(device.GEMM), scale: 1}
	p.a = valuesOf(p.A)
	p.b = valuesOf(p.B)
	if dtype == device.FP8 {
		p.scale = valuesOf(p.ScaleA)[0] * valuesOf(p.ScaleB)[0]
	}
	return p
}

// multiply returns the product, with each element summed by dot.
func (p hostProduct) multiply(dot func(a, b []float64) float64) []float64 {
	c := make([]float64, p.M*p.N)
	for i := range p.M * p.N {
		c[i] = p.scale * dot(p.a[i/p.N*p.K:][:p.K], p.b[i%p.N*p.K:][:p.K])
	}
	return c
}

// judge rounds c into the output, and returns what the check finds wrong with it, or "".
func (p hostProduct) judge(c []float64) string {
	encoded := device.Bytes(make([]float64, len(c)))[:int64(len(c))*p.C.DType().Size()]
	p.C.DType().Encode(encoded, c)
	must(0, p.C.Write(0, encoded))
	if bad := must(p.Check([]device.Buffer{p.C}))[0].Bad; bad != nil {
		return bad.String()
	}
	return ""
}

func exactDot(a, b []float64) float64 {
	sum, _ := verify.Dot(a, b)
	return sum
}

// truncate keeps the given number of bits of x's mantissa.
func truncate(x float64, bits int) float64 {
	return math.Float64frombits(math.Float64bits(x) &^ (1<<(52-bits) - 1))
}

// tensorCoreDot returns a dot product that accumulates as a tensor core does. It adds step terms at a time, and truncates
// the terms and their sum to the given bits below the largest. After every interval terms, it adds the sum to an f32 total.
func tensorCoreDot(step, bits, interval int) func(a, b []float64) float64 {
	return func(a, b []float64) float64 {
		var total float32
		var sum float64
		for k := 0; k < len(a); k += step {
			end := min(k+step, len(a))
			largest := max(math.Abs(sum), 0x1p-100)
			for i := k; i < end; i++ {
				largest = max(largest, math.Abs(a[i]*b[i]))
			}
			unit := math.Ldexp(truncate(largest, 0), -bits)
			units := math.Trunc(sum / unit)
			for i := k; i < end; i++ {
				units += math.Trunc(a[i] * b[i] / unit)
			}
			sum = truncate(units*unit, min(bits, 23))
			if end%interval == 0 || end == len(a) {
				total += float32(sum)
				sum = 0
			}
		}
		return float64(total)
	}
}

// hardwareDot returns the least precise way in which correct hardware sums a type.
func hardwareDot(dtype device.DType) func(a, b []float64) float64 {
	switch dtype {
	case device.F64:
		return exactDot
	case device.F32:
		return func(a, b []float64) float64 {
			var sum float32
			for i := range a {
				sum += float32(a[i] * b[i])
			}
			return float64(sum)
		}
	case device.TF32:
		return tensorCoreDot(4, 24, math.MaxInt)
	case device.FP8:
		return tensorCoreDot(32, 13, 128)
	}
	return tensorCoreDot(8, 24, math.MaxInt)
}

func testGEMMCheckCatchesFaults(t *testing.T, d device.Device) {
	for _, dtype := range device.GEMMTypes {
		// The long sides take a GPU's reference over two panels.
		for _, s := range [][3]int64{{33, 35, 4200}, {4100, 3, 9}, {2, 4100, 1}} {
			t.Run(fmt.Sprint(dtype, s), func(t *testing.T) {
				p := loadProduct(t, d, dtype, s[0], s[1], s[2])
				c := p.multiply(hardwareDot(dtype))
				if fault := p.judge(c); fault != "" {
					t.Errorf("a right product failed: %s", fault)
				}
				last := len(c) - 1
				right := c[last]
				for name, wrong := range map[string]float64{
					"a tenth of the RMS": offByATenth(right, verify.Norm(c)/math.Sqrt(float64(len(c)))),
					"NaN":                math.NaN(),
				} {
					c[last] = wrong
					if fault := p.judge(c); !strings.HasPrefix(fault, fmt.Sprintf("element %d: got ", last)) {
						t.Errorf("the last element, off by %s: %q", name, fault)
					}
				}
				withoutLastTerms := func(a, b []float64) float64 { return exactDot(a[:max(len(a)-8, 0)], b) }
				if p.judge(p.multiply(withoutLastTerms)) == "" {
					t.Error("a product without its last 8 terms passed")
				}
			})
		}
	}
}

func testGEMMCheckCatchesLowerPrecision(t *testing.T, d device.Device) {
	truncatedTo := func(bits int) func(a, b []float64) float64 {
		return func(a, b []float64) float64 { return truncate(exactDot(a, b), bits) }
	}
	withOperandsIn := func(dtype device.DType) func(a, b []float64) float64 {
		return func(a, b []float64) (sum float64) {
			for i := range a {
				sum += dtype.Round(a[i]) * dtype.Round(b[i])
			}
			return sum
		}
	}
	for _, c := range []struct {
		name  string
		dtype device.DType
		dot   func(a, b []float64) float64
		want  string
	}{
		{"f64 from f32 operands", device.F64, withOperandsIn(device.F32), "element"},
		{"f32 from TF32's ten bits", device.F32, withOperandsIn(device.F16), "element"},
		{"tf32 from bf16 operands", device.TF32, withOperandsIn(device.BF16), "element"},
		{"f16 from bf16 operands", device.F16, withOperandsIn(device.BF16), "element"},
		{"bf16 that is truncated", device.BF16, truncatedTo(7), "element"},
		{"fp8 with fast accumulation", device.FP8, tensorCoreDot(32, 13, math.MaxInt), "not promoted"},
	} {
		p := loadProduct(t, d, c.dtype, 32, 32, 2048)
		if fault := p.judge(p.multiply(c.dot)); !strings.Contains(fault, c.want) {
			t.Errorf("%s: %q", c.name, fault)
		}
	}
}

func TestCPUGEMMChecks(t *testing.T) {
	testGEMMCheckCatchesFaults(t, openCPU(t))
	testGEMMCheckCatchesLowerPrecision(t, openCPU(t))
}

func TestGPUGEMMChecks(t *testing.T) {
	testGEMMCheckCatchesFaults(t, openGPU(t))
	testGEMMCheckCatchesLowerPrecision(t, openGPU(t))
}

// A zeroChecker is a device whose reference is all zeros, and that finds nothing wrong.
type zeroChecker struct{}

func (zeroChecker) CheckProduct(check device.ProductCheck) (device.ProductReport, error) {
	return device.ProductReport{Probes: make([]float64, len(check.Probes)), Outputs: []device.CheckedProduct{{Bad: -1}}}, nil
}

func TestADevicesReferenceIsCheckedToo(t *testing.T) {
	p := verify.Product{DType: device.BF16, M: 5, N: 7, K: 100, A: device.NewNormal(1, 0, device.BF16), B: device.NewNormal(1, 1, device.BF16)}
	if _, err := p.CheckOnDevice(zeroChecker{}, make([]device.Buffer, 1)); !errors.As(err, new(verify.WrongReferenceError)) {
		t.Errorf("got %v", err)
	}
}
