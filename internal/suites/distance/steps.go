package distance

import (
	"math"
	"slices"

	"ridgeline/internal/device"
)

// A point is the latency of a walk over one working set.
type point struct {
	bytes   int64
	latency float64
}

const (
	// A curve climbs where latency grows at least as fast as the working set to this power.
	leastSlope = 0.4
	// A climb is a step between levels if it multiplies latency by this. Missing a TLB costs less.
	leastRise = 1.6
)

// findSteps returns the working sets at which a curve, sorted by size, leaves one level of memory for the next.
// Each is where latency is halfway up a climb, on a logarithmic scale.
func findSteps(curve []point) (steps []int64) {
	x, y := make([]float64, len(curve)), make([]float64, len(curve))
	// Other work only ever adds to a latency, and a larger set is never faster. So no point counts as above a later one.
	least := math.Inf(1)
	for i, p := range slices.Backward(curve) {
		least = min(least, p.latency)
		x[i], y[i] = math.Log(float64(p.bytes)), math.Log(least)
	}
	climbs := func(i int) bool { return i+1 < len(x) && y[i+1]-y[i] >= leastSlope*(x[i+1]-x[i]) }
	for foot := 0; foot < len(x); foot++ {
		// It takes an octave to make a plateau. One flat stretch is a point that noise has raised to the next.
		top := foot
		for climbs(top) || top > foot && climbs(top+1) {
			top++
		}
		// Nothing bears out a last point that stands alone.
		if y[top]-y[foot] >= math.Log(leastRise) && foot < len(x)-2 {
			halfway, i := (y[foot]+y[top])/2, foot
			for y[i+1] < halfway {
				i++
			}
			steps = append(steps, int64(math.Round(math.Exp(x[i]+(x[i+1]-x[i])*(halfway-y[i])/(y[i+1]-y[i])))))
		}
		foot = top
	}
	return steps
}

// matchSteps gives each cache its step, or 0. It pairs as many as it can, in order, and so that their sizes differ least.
func matchSteps(caches []device.Cache, steps []int64) (found []int64, misfit float64) {
	if len(caches) == 0 || len(steps) == 0 {
		return make([]int64, len(caches)), 0
	}
	found, misfit = matchSteps(caches[1:], steps[1:])
	found, misfit = slices.Insert(found, 0, steps[0]), misfit+math.Abs(math.Log(float64(steps[0])/float64(caches[0].Bytes)))
	other, otherMisfit := found, misfit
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

// gpuL2Step is 0 where the curve has none but that of an SM's L1.
func gpuL2Step(dev device.Info, steps []int64) int64 {
	const mostL1 = 256 << 10
	found, _ := matchSteps([]device.Cache{{Bytes: mostL1}, {Bytes: dev.LastCacheBytes()}}, steps)
	return found[1]
}
