package roofline

import (
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline/results"
)

// This file plans the cases that measure a device's ceilings, or roofs: its peak arithmetic rates, and the bandwidth of each level
// of memory. A burst ceiling is measured at once, and a sustained one after the power cap has had time to lower the clock.

// A Ceiling says which roof a "peak" case measures: a compute roof has a Unit, and a bandwidth roof a Level.
type Ceiling struct {
	Unit    device.Unit
	Regime  string
	Level   string
	Traffic device.Traffic
	Passes  int64
}

// commonTypes have their ceilings measured in every run. Another type's is measured only if the run has a GEMM of that type.
var commonTypes = []device.DType{device.F32, device.F64, device.BF16}

// ceilings returns a target's ceiling cases: the bursts first, while the device is cool, and the sustained ones last.
func (r Request) ceilings(t suite.Target) []Case {
	base := r.newCase(t, results.Peak)
	base.Impls = []device.Impl{device.Tuned}
	var bursts, sustained []Case
	for _, a := range t.Arithmetic {
		if !slices.Contains(commonTypes, a.DType) && !r.runsGEMM(a.DType) {
			continue
		}
		c := base
		c.DType = a.DType
		c.Ceiling = Ceiling{Unit: a.Unit, Regime: results.Burst}
		c.Effort.Warmup = min(c.Effort.Warmup, 10*time.Millisecond)
		c.Effort.Budget = min(c.Effort.Budget, 200*time.Millisecond)
		bursts = append(bursts, c)
		if r.wantsSustained(t, a) {
			c.Ceiling.Regime = results.Sustained
			c.Effort = sustainedEfforts[r.Preset]
			sustained = append(sustained, c)
		}
	}
	return slices.Concat(bursts, r.bandwidths(t, base), sustained)
}

// wantsSustained reports whether a GEMM of this run could be compared with the sustained ceiling, which takes seconds to measure.
func (r Request) wantsSustained(t suite.Target, a device.Arithmetic) bool {
	onTensorCores := slices.ContainsFunc(t.Arithmetic, func(b device.Arithmetic) bool {
		return b.DType == a.DType && b.Unit == device.Tensor
	})
	unitUsed := a.Unit != device.FMA || !onTensorCores
	return device.ClassOf(t.Kind) == device.ClassGPU && r.Preset != suite.Quick && unitUsed && r.runsGEMM(a.DType)
}

func (r Request) runsGEMM(dtype device.DType) bool {
	return allows(r.Kernels, "gemm") && slices.Contains(r.dtypesOf(findKernel("gemm")), dtype)
}

// bandwidths returns the bandwidth ceilings of each cache and of main memory.
func (r Request) bandwidths(t suite.Target, base Case) []Case {
	var cases []Case
	add := func(level string, footprint, bytesPerLaunch int64, traffics ...device.Traffic) {
		for _, traffic := range traffics {
			c := base
			c.DType = device.I32
			c.Size = footprint / device.I32.Size()
			if traffic == device.Copy {
				c.Size /= 2
			}
			c.Size = max(1, c.Size/device.StreamAlignment) * device.StreamAlignment
			// The count of passes is odd, since multiplying a word by an even count would drop its top bit from a read's checksum.
			c.Ceiling = Ceiling{Level: level, Traffic: traffic, Passes: bytesPerLaunch/footprint | 1}
			c.Flush = level == device.DRAM && footprint < 4*t.LastCacheBytes()
			cases = append(cases, c)
		}
	}
	// A launch moves this many bytes, which takes about a millisecond.
	bytesPerLaunch := int64(t.Threads) << 25
	if device.ClassOf(t.Kind) == device.ClassGPU {
		bytesPerLaunch = 4 << 30
	}
	var inner int64
	for i, cache := range t.Caches {
		footprint := cache.Bytes / 2
		if cache.Transient {
			add(cache.Level, footprint, bytesPerLaunch, device.Read)
			continue
		}
		// A last level is split between partitions or shared with neighbours, so less of it can be counted on.
		if i == len(t.Caches)-1 {
			footprint = min(footprint, max(cache.Bytes/4, 2*inner))
		}
		add(cache.Level, footprint, bytesPerLaunch, device.Read, device.Write, device.Copy)
		inner = cache.Bytes
	}
	// Main memory is measured with the working set of the next larger preset. With the kernels' own working set,
	// a launch's ramp-up could make the ceiling lower than the kernels' rates.
	larger := scope{Request: Request{Preset: max(suite.Full, r.Preset-1)}, device: t.Info}
	add(device.DRAM, larger.workingSet(), 0, device.Read, device.Write, device.Copy)
	return cases
}
