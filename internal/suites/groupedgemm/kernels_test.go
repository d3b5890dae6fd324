package groupedgemm

import (
	"math"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

func testAwkwardGroups(t *testing.T, d device.Device) {
	for name, c := range map[string]Case{
		"empty first and last":     caseOn(t, d, Shape{300, 160, 96, 5}, 0, 140, 140, 300, 300),
		"all empty":                caseOn(t, d, Shape{130, 64, 160, 3}, 0, 0, 0),
		"1 and 33 rows":            caseOn(t, d, Shape{196, 128, 288, 4}, 1, 34, 35, 196),
		"an end before M":          caseOn(t, d, Shape{400, 160, 160, 2}, 129, 200),
		"256 groups":               caseOn(t, d, Shape{8224, 32, 32, 256}),
		"one element in a tile":    caseOn(t, d, Shape{129, 129, 129, 1}),
		"sides that are only 16s":  caseOn(t, d, Shape{70, 144, 48, 2}, 37, 70),
		"a sum longer than others": caseOn(t, d, Shape{4200, 32, 64, 1}),
	} {
		t.Run(name, func(t *testing.T) { expectRight(t, d, c, nil) })
	}
	c := caseOn(t, d, Shape{300, 160, 160, 2}, 33, 300)
	c.Rule = lowp.RCeil
	expectRight(t, d, c, nil)
}

func testSpecialValuesDoNotLeak(t *testing.T, d device.Device) {
	const n, k = 160, 288
	c := caseOn(t, d, Shape{300, n, k, 3}, 33, 170, 290)
	// The special values are on a group's first and last rows, and past the last offset, to catch a kernel that reads too far.
	planted := map[uint64]map[int64]float64{
		streamA:  {33*k + 5: math.NaN(), 169*k + 287: math.Inf(-1), 290 * k: math.NaN()},
		streamW:  {(n+130)*k + 40: math.Inf(1)},
		streamDY: {32*n + 159: math.Inf(1), 290 * n: math.Inf(1)},
	}
	for _, e := range expectRight(t, d, c, func(stream uint64, i int64, x float64) float64 {
		if special, here := planted[stream][i]; here {
			return special
		}
		return x
	}) {
		for product, grade := range e.grades {
			if grade.NonFinite == 0 {
				t.Errorf("%v: all of product %d is finite", e.Entry, product)
			}
		}
	}
	expectRight(t, d, c, func(stream uint64, i int64, x float64) float64 {
		row := i / k
		column := i % k
		if stream != streamDY && (row%64 == 7 || column/32 == 4 || row >= 170 && row < 202) {
			return 0
		}
		return x
	})
}

func testWidelySpreadScales(t *testing.T, d device.Device) {
	c := caseOn(t, d, Shape{288, 256, 512, 2}, 128, 288)
	for _, spread := range []int{2, 14} {
		// A's blocks are large exactly where W's are small.
		for _, e := range expectRight(t, d, c, func(stream uint64, i int64, x float64) float64 {
			if stream != streamDY && i/lowp.MXBlock%2 == int64(stream) {
				return math.Ldexp(x, spread)
			}
			return x
		}) {
			if e.Recipe == device.MXFP8 && spread > lowp.FoldSpread && (len(e.paths) == 0 || e.paths[device.Forward] == device.Folded) {
				t.Errorf("a spread of 2^%d took the paths %v", spread, e.paths)
			}
		}
	}
}

func TestCPUAwkwardGroups(t *testing.T) { testAwkwardGroups(t, openCPU(t)) }
func TestCPUSpecialValues(t *testing.T) { testSpecialValuesDoNotLeak(t, openCPU(t)) }
func TestCPUSpreadScales(t *testing.T)  { testWidelySpreadScales(t, openCPU(t)) }

func TestGPUSmallAwkwardGroups(t *testing.T) { testAwkwardGroups(t, openGPU(t)) }
func TestGPUSmallSpecialValues(t *testing.T) { testSpecialValuesDoNotLeak(t, openGPU(t)) }
func TestGPUSmallSpreadScales(t *testing.T)  { testWidelySpreadScales(t, openGPU(t)) }

func TestGPUTensorsPast31Bits(t *testing.T) {
	d := openGPU(t)
	if d.Info().FreeBytes < 18e9 {
		t.Skip("needs 18 GB")
	}
	// A and dA have 2.2 × 10^9 elements.
	c := caseOn(t, d, Shape{1<<21 + 96, 128, 1056, 32})
	c.Split = Even
	expectRight(t, d, c, nil)
}
