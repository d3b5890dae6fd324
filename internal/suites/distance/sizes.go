package distance

import (
	"cmp"
	"strconv"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/suite"
)

const ms = time.Millisecond

// A scale is how far a breadth goes.
type scale struct {
	// steady is for the bandwidth of a CPU's rung, which is noisy. brief is for every other figure.
	steady, brief measure.Effort
	// memoryBytes is one thread's working set in main memory. That of all is at least as large, and on a GPU four times.
	memoryBytes, transferBytes int64
	// mostBytes bounds a working set that has to outgrow a very large cache.
	mostBytes int64
	// sweepStep is 2 where a sweep takes every other point.
	sweepStep int
}

var scales = map[suite.Preset]scale{
	suite.Full: {
		steady: measure.Effort{Warmup: 20 * ms, AtLeast: 50 * ms, Budget: 150 * ms}, brief: measure.Effort{Warmup: 2 * ms, Budget: 15 * ms},
		memoryBytes: 256 << 20, transferBytes: 32 << 20, mostBytes: 4 << 30, sweepStep: 1,
	},
	suite.Standard: {
		steady: measure.Effort{Warmup: 5 * ms, AtLeast: 10 * ms, Budget: 40 * ms}, brief: measure.Effort{Warmup: ms, Budget: 4 * ms},
		memoryBytes: 128 << 20, transferBytes: 32 << 20, mostBytes: 1 << 30, sweepStep: 2,
	},
	suite.Quick: {
		steady:      measure.Effort{Warmup: 2 * ms, Budget: 10 * ms},
		memoryBytes: 32 << 20, transferBytes: 8 << 20, mostBytes: 256 << 20, sweepStep: 2,
	},
}

func (r Request) scale() scale { return scales[r.Breadth] }

// grain divides every working set.
const grain = 4 * device.StreamAlignment

func inGrains(bytes int64) int64 { return max(1, bytes/grain) * grain }

// cacheFootprint is a working set well inside cache i, and well outside the one before it.
func cacheFootprint(caches []device.Cache, i int, kind string) int64 {
	size := caches[i].Bytes
	switch {
	case i == 0:
		return inGrains(size / 2)
	case kind == device.CUDA:
		// L2 may be two halves that each keep a copy.
		return inGrains(size / 4)
	}
	// A last level is shared with neighbours, so little of it can be counted on. One that is hardly larger than
	// the level before holds what that one evicts, and so the two add up.
	inner := caches[i-1].Bytes
	return inGrains(max(min(size/2, 4*inner), min(2*inner, inner+size/2)))
}

// lastCache assumes a large one where the system describes none.
func lastCache(device device.Info) int64 { return cmp.Or(device.LastCacheBytes(), 32<<20) }

// memoryFootprint is four times the last cache, if the breadth and the free memory allow.
func (r Request) memoryFootprint(device device.Info) int64 {
	return r.beyondCaches(device, r.scale().memoryBytes)
}

// strideFootprint is less where the caches allow, since a sweep reads it so many times.
func (r Request) strideFootprint(device device.Info) int64 {
	return r.beyondCaches(device, r.scale().memoryBytes/2)
}

func (r Request) beyondCaches(dev device.Info, least int64) int64 {
	floor := int64(32 << 20)
	// Under its floor, a GPU would spend so much of a launch starting up that it would look slow.
	if dev.Kind == device.CUDA {
		least, floor = max(4*least, 256<<20), 256<<20
	}
	bytes := min(max(4*lastCache(dev), least), r.scale().mostBytes)
	// Halving keeps the sizes the same from one run to the next, though free memory is not.
	for bytes > dev.FreeBytes/4 && bytes/2 >= floor {
		bytes /= 2
	}
	return inGrains(bytes)
}

// curveTop is past the last cache by enough to show main memory's plateau, if the breadth and the free memory allow.
func (r Request) curveTop(device device.Info) int64 {
	top := min(max(3*lastCache(device), r.scale().memoryBytes/2), r.scale().mostBytes/4)
	for top > device.FreeBytes/4 && top > 32<<20 {
		top /= 2
	}
	return inGrains(top)
}

// curveSizes are the powers of two and the sizes halfway between them, from 8 KiB to top. None is just under top.
func curveSizes(top int64) (sizes []int64) {
	for power := int64(2 * grain); power*5/4 < top; power *= 2 {
		if sizes = append(sizes, power); power*7/4 < top {
			sizes = append(sizes, power*3/2)
		}
	}
	return append(sizes, top)
}

// curveOn thins a GPU's curve as the breadth asks, but not where it may leave the nearer half of L2:
// an octave's doubt there would put a healthy card's L2 at under half of its size.
func (r Request) curveOn(dev device.Info) (kept []int64) {
	l2 := lastCache(dev)
	for i, bytes := range curveSizes(r.curveTop(dev)) {
		if dev.Kind != device.CUDA || i%r.scale().sweepStep == 0 || l2/3 < bytes && bytes <= l2 {
			kept = append(kept, bytes)
		}
	}
	return kept
}

// thin keeps the first of every step.
func thin(points []int64, step int) (kept []int64) {
	for i := 0; i < len(points); i += step {
		kept = append(kept, points[i])
	}
	return kept
}

// cachesAt names the curve's first three steps as caches.
func cachesAt(steps []int64) (caches []device.Cache) {
	for i, bytes := range steps[:min(len(steps), 3)] {
		caches = append(caches, device.Cache{Level: "l" + strconv.Itoa(i+1), Bytes: bytes})
	}
	return caches
}
