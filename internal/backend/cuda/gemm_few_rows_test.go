package cuda

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"ridgeline/internal/device"
)

func TestFewRowsBlocksCoverEveryRowOnceWithEqualAlignment(t *testing.T) {
	for _, dtype := range wgmmaTypes {
		for k := int64(1); k <= 33; k++ {
			s := gemmShape{dtype: dtype, m: 9, n: 7*k + 130, k: k}
			p := h200.planFewRows(s)
			if p.rowStep*s.rowBytes()%packBytes != 0 {
				t.Errorf("%+v: rows %d apart differ in alignment", s, p.rowStep)
			}
			if p.tilesOfB%p.rowStep != 0 || p.tilesOfB*fewRowsOfB < s.n || p.tilesOfA*fewRowsOfA < s.m {
				t.Errorf("%+v: %+v leaves rows out", s, p)
			}
			if p.warps < 2 || p.warps > maxFewRowsWarps {
				t.Errorf("%+v: %d warps", s, p.warps)
			}
		}
	}
}

func TestGPUFewRows(t *testing.T) {
	d := openGPU(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, dtype := range wgmmaTypes {
		if !d.hasTensorCores(dtype) {
			continue
		}
		for _, sides := range [][3]int64{{1, 1, 1}, {1, 300, 7}, {3, 131, 18}, {16, 517, 47}, {9, 40, 1603}, {277, 5, 9001}, {2, 2500, 130}} {
			t.Run(fmt.Sprint(dtype, sides), func(t *testing.T) {
				m, n, k := sides[0], sides[1], sides[2]
				e := newExactGEMM(t, d, dtype, smallIntegers(random, m*k), smallIntegers(random, n*k), k)
				runFewRows(t, d, e.GEMM)
				expectValues(t, e.C, 0, m*n, func(i int64) (float64, float64) { return e.want[i], 0 })
			})
		}
	}
}

// The kernel's aligned loads take in elements of the neighbouring rows.
func TestGPUFewRowsKeepsANaNInItsRow(t *testing.T) {
	d := openGPU(t)
	if !d.hasTensorCores(device.BF16) {
		t.Skip("needs tensor cores for bf16")
	}
	const m, n, k = 3, 40, 67
	random := rand.New(rand.NewPCG(1, 2))
	a := smallIntegers(random, m*k)
	b := smallIntegers(random, n*k)
	for depth := range k {
		a[k+depth] = math.NaN()
		b[20*k+depth] = math.NaN()
	}
	e := newExactGEMM(t, d, device.BF16, a, b, k)
	runFewRows(t, d, e.GEMM)
	encoded := make([]byte, m*n*device.BF16.Size())
	must(0, e.C.Read(0, encoded))
	got := make([]float64, m*n)
	device.BF16.Decode(got, encoded)
	for i, want := range e.want {
		if got[i] != want && !(math.IsNaN(got[i]) && math.IsNaN(want)) {
			t.Fatalf("element %d is %v, want %v", i, got[i], want)
		}
	}
}

func runFewRows(t *testing.T, d *Device, p device.GEMM) {
	if !d.suitsFewRows(gemmShapeOf(p)) {
		t.Fatalf("%+v does not get this kernel", gemmShapeOf(p))
	}
	must(0, p.C.Poison())
	b := &builder{Device: d}
	gemmFewRows(b, p)
	must(0, b.run())
}
