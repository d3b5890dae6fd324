package distance

import (
	"math"
	"slices"

	"ridgeline/internal/device"
)

// This file finds the sizes of the caches in a latency curve, which is a pointer chase's latency against its working set.
// The curve is flat while the working set fits in a cache, and has a step where it outgrows one.

// A point is the latency of a walk over one working set.
type point struct {
	bytes   int64
	latency float64
}

const (
	// A curve climbs where latency grows at least as fast as the working set to this power.
	minSlope = 0.4
	// A climb is a step between levels if it multiplies latency by this. Missing a TLB costs less.
	minRise = 1.6
)

// findSteps returns the working sets at which a curve, sorted by size, leaves one level of memory for the next.
// Each is where latency is halfway up a climb, on a logarithmic scale.
func findSteps(curve []point) (steps []int64) {
	x := make([]float64, len(curve))
	y := make([]float64, len(curve))
	// Smooth the curve by taking each point's minimum with all later ones: noise only adds latency, and a larger set is never faster.
	least := math.Inf(1)
	for i, p := range slices.Backward(curve) {
		least = min(least, p.latency)
		x[i] = math.Log(float64(p.bytes))
		y[i] = math.Log(least)
	}
	climbs := func(i int) bool { return i+1 < len(x) && y[i+1]-y[i] >= minSlope*(x[i+1]-x[i]) }
	for foot := 0; foot < len(x); foot++ {
		// A climb continues over one flat segment, which may be noise. Only two in a row, which span a doubling of the size, end it.
		top := foot
		for climbs(top) || top > foot && climbs(top+1) {
			top++
		}
		// A rise at the very last point is not trusted, as no later point confirms it.
		if y[top]-y[foot] >= math.Log(minRise) && foot < len(x)-2 {
			halfway := (y[foot] + y[top]) / 2
			i := foot
			for y[i+1] < halfway {
				i++
			}
			logBytes := x[i] + (x[i+1]-x[i])*(halfway-y[i])/(y[i+1]-y[i])
			steps = append(steps, int64(math.Round(math.Exp(logBytes))))
		}
		foot = top
	}
	return steps
}

// matchSteps finds each cache's step in the curve, or 0. It pairs as many as it can, in order, so that their sizes differ least.
// misfit is the sum of the absolute logarithms of the pairs' ratios.
func matchSteps(caches []device.Cache, steps []int64) (found []int64, misfit float64) {
	if len(caches) == 0 || len(steps) == 0 {
		return make([]int64, len(caches)), 0
	}
	found, misfit = matchSteps(caches[1:], steps[1:])
	found = slices.Insert(found, 0, steps[0])
	misfit = misfit + math.Abs(math.Log(float64(steps[0])/float64(caches[0].Bytes)))
	other := found
	otherMisfit := misfit
	if len(steps) > len(caches) {
		other, otherMisfit = matchSteps(caches, steps[1:])
	} else if len(caches) > len(steps) {
		other, otherMisfit = matchSteps(caches[1:], steps)
		other = slices.Insert(other, 0, 0)
	}
	if otherMisfit < misfit {
		return other, otherMisfit
	}
	return found, misfit
}

// gpuL2Step returns the step at which a GPU's L2 ends, or 0 if the curve has none but that of an SM's L1.
func gpuL2Step(dev device.Info, steps []int64) int64 {
	const maxL1 = 256 << 10
	found, _ := matchSteps([]device.Cache{{Bytes: maxL1}, {Bytes: dev.LastCacheBytes()}}, steps)
	return found[1] // found[0] is L1's step
}
