package distance

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

// modelCurve returns the latency curve of a made-up hierarchy, in which a miss in each cache costs four times a miss in the one before.
// missed gives the fraction of loads that miss a cache, for a working set of the given bytes.
func modelCurve(missed func(bytes, cache float64) float64, caches ...int64) (curve []point) {
	for _, bytes := range curveSizes(512 << 20) {
		latency := 1.0
		for i, cache := range caches {
			latency += 3 * math.Pow(4, float64(i)) * missed(float64(bytes), float64(cache))
		}
		curve = append(curve, point{bytes, latency})
	}
	return curve
}

// lruCurve returns the curve of LRU caches, which miss on every load once the working set is larger than they are.
func lruCurve(caches ...int64) []point {
	return modelCurve(func(bytes, cache float64) float64 { return min(math.Floor(bytes/(cache+1)), 1) }, caches...)
}

// randomEvictionCurve returns the curve of caches that evict at random, whose miss rate rises gradually.
func randomEvictionCurve(caches ...int64) []point {
	return modelCurve(func(bytes, cache float64) float64 { return max(0, 1-cache/bytes) }, caches...)
}

func expectSteps(t *testing.T, name string, curve []point, caches ...int64) {
	t.Helper()
	if steps := findSteps(curve); !slices.EqualFunc(steps, caches, func(step, cache int64) bool {
		return step <= 2*cache && cache <= 2*step
	}) {
		t.Errorf("%s: found %v, want %v", name, steps, caches)
	}
}

func TestFindStepsInMadeUpCurves(t *testing.T) {
	expectSteps(t, "no curve", nil)
	expectSteps(t, "one point", lruCurve()[:1])
	expectSteps(t, "flat", lruCurve())
	slowTail := lruCurve(32 << 10)
	slowTail[len(slowTail)-1].latency *= 3
	expectSteps(t, "a slow last point", slowTail, 32<<10)
	random := rand.New(rand.NewPCG(1, 2))
	for _, caches := range [][]int64{{32 << 10, 512 << 10, 32 << 20}, {48 << 10, 2 << 20, 105 << 20}, {128 << 10, 12 << 20}} {
		for name, clean := range map[string][]point{"stairs": lruCurve(caches...), "ramps": randomEvictionCurve(caches...)} {
			expectSteps(t, name, clean, caches...)
			for range 200 {
				noisy := slices.Clone(clean)
				for i := range noisy {
					noisy[i].latency *= 1 + 0.1*random.Float64()
				}
				noisy[random.IntN(len(noisy)-1)].latency *= 5
				expectSteps(t, "noisy "+name, noisy, caches...)
			}
		}
		paged := lruCurve(caches...)
		for i, p := range paged {
			if p.bytes > 6<<20 {
				paged[i].latency *= 1.4
			}
		}
		expectSteps(t, "a TLB", paged, caches...)
	}
}

// The curves are from a virtual machine on an AMD EPYC, which reports caches of 32 KiB, 512 KiB and 32 MiB.
// Other guests occupy most of the L3.
func TestFindStepsInRealCurves(t *testing.T) {
	for name, c := range map[string]struct {
		latencies []float64
		l3        int64
	}{
		"busy": {[]float64{
			1.63, 1.63, 1.64, 1.67, 1.73, 4.32, 4.33, 4.81, 4.74, 4.95, 5.72, 8.62, 12.7, 16.6, 17.3,
			18.2, 29.3, 120, 151, 163, 168, 163, 169, 173, 180, 170, 188, 172, 187,
		}, 2 << 20},
		"very busy": {[]float64{
			1.93, 1.97, 2.48, 2.05, 2.71, 4.66, 5.15, 4.81, 5.00, 9.47, 13.3, 15.5, 13.0, 18.6, 155,
			129, 94.6, 150, 41.7, 140, 170, 179, 163, 188, 170, 181, 185, 175, 220,
		}, 4 << 20},
	} {
		var curve []point
		for i, bytes := range curveSizes(128 << 20) {
			curve = append(curve, point{bytes, c.latencies[i]})
		}
		// A neighbour on the same core can add a step of its own.
		found, _ := matchSteps(cachesAt([]int64{32 << 10, 512 << 10, 32 << 20}), findSteps(curve))
		for i, want := range []int64{32 << 10, 512 << 10, c.l3} {
			if compareSizes(found[i], want) != results.SizeAgrees {
				t.Errorf("%s: found %v, and level %d is about %d", name, found, i+1, want)
			}
		}
	}
}

func TestFindsAnH100sL2(t *testing.T) {
	latencies := slices.Concat(slices.Repeat([]float64{20.2}, 10), []float64{71.2},
		slices.Repeat([]float64{148}, 12), []float64{151, 271, 274, 352, 352, 352})
	var curve []point
	for i, bytes := range curveSizes(150 << 20) {
		curve = append(curve, point{bytes, latencies[i]})
	}
	h100 := device.Info{Kind: device.CUDA, FreeBytes: 80 << 30, Caches: []device.Cache{{Bytes: 50 << 20}}}
	for _, preset := range []suite.Preset{suite.Full, suite.Standard} {
		sizes := Request{Preset: preset}.curveOn(h100)
		walked := slices.DeleteFunc(slices.Clone(curve), func(p point) bool { return !slices.Contains(sizes, p.bytes) })
		if found := gpuL2Step(h100, findSteps(walked)); compareSizes(found, 50<<20) != results.SizeAgrees {
			t.Errorf("%v: found %d", preset, found)
		}
	}
	if found := gpuL2Step(h100, findSteps(curve[:20])); found != 0 {
		t.Errorf("found %d in a curve that ends within it", found)
	}
}

func TestMatchSteps(t *testing.T) {
	caches := cachesAt([]int64{32, 2000, 300_000})
	for _, c := range []struct{ steps, want []int64 }{
		{nil, []int64{0, 0, 0}},
		{[]int64{40, 2500, 20_000}, []int64{40, 2500, 20_000}},
		{[]int64{40, 200_000}, []int64{40, 0, 200_000}},
		{[]int64{2500}, []int64{0, 2500, 0}},
		{[]int64{40, 250, 2500, 200_000}, []int64{40, 2500, 200_000}},
	} {
		if got, _ := matchSteps(caches, c.steps); !slices.Equal(got, c.want) {
			t.Errorf("%v: got %v, want %v", c.steps, got, c.want)
		}
	}
}
