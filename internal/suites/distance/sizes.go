package distance

import (
	"cmp"
	"strconv"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/suite"
)

// This file chooses the working sets and the sampling effort for each preset.
// The curve is the sweep of latency against working set.

const ms = time.Millisecond

// A scale is a preset's sizes and sampling efforts.
type scale struct {
	// steady is for the bandwidth of a CPU's level, which is noisy. brief is for every other measurement.
	steady, brief measure.Effort
	// memoryBytes is one thread's working set in main memory.
	// All threads together use at least as much, and on a GPU four times as much. transferBytes is the size of one copy over a link.
	memoryBytes, transferBytes int64
	// maxBytes bounds a working set that has to outgrow a very large cache.
	maxBytes int64
	// sweepStep is 2 where a sweep takes every other point.
	sweepStep int
}

var scales = map[suite.Preset]scale{
	suite.Full: {
		steady:        measure.Effort{Warmup: 20 * ms, MinTime: 50 * ms, Budget: 150 * ms},
		brief:         measure.Effort{Warmup: 2 * ms, Budget: 15 * ms},
		memoryBytes:   256 << 20,
		transferBytes: 32 << 20,
		maxBytes:      4 << 30,
		sweepStep:     1,
	},
	suite.Standard: {
		steady:        measure.Effort{Warmup: 5 * ms, MinTime: 10 * ms, Budget: 40 * ms},
		brief:         measure.Effort{Warmup: ms, Budget: 4 * ms},
		memoryBytes:   128 << 20,
		transferBytes: 32 << 20,
		maxBytes:      1 << 30,
		sweepStep:     2,
	},
	suite.Quick: {
		steady:        measure.Effort{Warmup: 2 * ms, Budget: 10 * ms},
		memoryBytes:   32 << 20,
		transferBytes: 8 << 20,
		maxBytes:      256 << 20,
		sweepStep:     2,
	},
}

func (r Request) scale() scale { return scales[r.Preset] }

// granule is the number of bytes that every working set is a multiple of.
const granule = wordBytes * device.StreamAlignment

func inGranules(bytes int64) int64 { return max(1, bytes/granule) * granule }

// cacheFootprint is a working set well inside cache i, and well outside the one before it.
func cacheFootprint(caches []device.Cache, i int, class device.Class) int64 {
	size := caches[i].Bytes
	switch {
	case i == 0:
		return inGranules(size / 2)
	case class == device.ClassGPU:
		// A GPU's L2 may be two partitions that each keep a copy of the data.
		return inGranules(size / 4)
	}
	// A last-level cache is shared with other work, so only a little of it can be counted on.
	// One that is hardly larger than the level before is a victim cache, so their sizes add up.
	inner := caches[i-1].Bytes
	return inGranules(max(min(size/2, 4*inner), min(2*inner, inner+size/2)))
}

// lastCache returns the size of the last cache. It assumes a large one where the system describes none.
func lastCache(dev device.Info) int64 { return cmp.Or(dev.LastCacheBytes(), 32<<20) }

// memoryFootprint is the working set in main memory: four times the last cache, if the preset and the free memory allow.
func (r Request) memoryFootprint(dev device.Info) int64 {
	return r.beyondCaches(dev, r.scale().memoryBytes)
}

// strideFootprint is the stride sweep's working set. It is smaller where the caches allow, since it is read so many times.
func (r Request) strideFootprint(dev device.Info) int64 {
	return r.beyondCaches(dev, r.scale().memoryBytes/2)
}

// beyondCaches returns a working set that is several times the last cache, and at least least bytes if the free memory allows.
func (r Request) beyondCaches(dev device.Info, least int64) int64 {
	floor := int64(32 << 20)
	// With a smaller working set, a GPU would spend so much of a launch starting up that it would look slow.
	if device.ClassOf(dev.Kind) == device.ClassGPU {
		least = max(4*least, 256<<20)
		floor = 256 << 20
	}
	bytes := min(max(4*lastCache(dev), least), r.scale().maxBytes)
	// Halve it, rather than take a share of the free memory, so that the size stays the same from run to run.
	for bytes > dev.FreeBytes/4 && bytes/2 >= floor {
		bytes /= 2
	}
	return inGranules(bytes)
}

// curveTop is the curve's largest working set: far enough past the last cache to show main memory's plateau, if memory allows.
func (r Request) curveTop(dev device.Info) int64 {
	top := min(max(3*lastCache(dev), r.scale().memoryBytes/2), r.scale().maxBytes/4)
	for top > dev.FreeBytes/4 && top > 32<<20 {
		top /= 2
	}
	return inGranules(top)
}

// curveSizes returns the powers of two and the sizes halfway between them, from 8 KiB, and then top. It leaves out a size close to top.
func curveSizes(top int64) (sizes []int64) {
	for power := int64(2 * granule); power*5/4 < top; power *= 2 {
		sizes = append(sizes, power)
		if power*7/4 < top {
			sizes = append(sizes, power*3/2)
		}
	}
	return append(sizes, top)
}

// curveOn returns the working sets of a device's curve.
// A preset may skip every other size on a GPU, but not between a third of L2 and all of it, where the curve steps up.
// A factor of two of error there would put a healthy card's L2 at under half of its size.
func (r Request) curveOn(dev device.Info) (kept []int64) {
	l2 := lastCache(dev)
	for i, bytes := range curveSizes(r.curveTop(dev)) {
		nearL2 := l2/3 < bytes && bytes <= l2
		if device.ClassOf(dev.Kind) != device.ClassGPU || i%r.scale().sweepStep == 0 || nearL2 {
			kept = append(kept, bytes)
		}
	}
	return kept
}

// everyNth keeps one point in every step, starting with the first.
func everyNth(points []int64, step int) (kept []int64) {
	for i := 0; i < len(points); i += step {
		kept = append(kept, points[i])
	}
	return kept
}

// cachesAt returns the caches L1 to L3 whose sizes are the curve's first three steps.
func cachesAt(steps []int64) (caches []device.Cache) {
	for i, bytes := range steps[:min(len(steps), 3)] {
		caches = append(caches, device.Cache{Level: "l" + strconv.Itoa(i+1), Bytes: bytes})
	}
	return caches
}
