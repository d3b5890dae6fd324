package roofline

import (
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A Ceiling says which roof a "peak" case measures: a compute roof has a Unit, and a bandwidth roof a Level.
type Ceiling struct {
	Unit    device.Unit
	Regime  string
	Level   string
	Traffic device.Traffic
	Passes  int64
}

// ceilings puts the bursts first, while the device is rested, and the sustained figures last.
func (r Request) ceilings(t suite.Target) []Case {
	base := r.newCase(t, record.Peak)
	base.Impls = []device.Impl{device.Tuned}
	var bursts, sustained []Case
	for _, a := range t.Arithmetic {
		c := base
		c.DType, c.Ceiling = a.DType, Ceiling{Unit: a.Unit, Regime: record.Burst}
		c.Effort.Warmup, c.Effort.Budget = min(c.Effort.Warmup, 10*time.Millisecond), min(c.Effort.Budget, 200*time.Millisecond)
		bursts = append(bursts, c)
		if r.wantsSustained(t, a) {
			c.Ceiling.Regime, c.Effort = record.Sustained, sustainedEfforts[r.Breadth]
			sustained = append(sustained, c)
		}
	}
	return slices.Concat(bursts, r.bandwidths(t, base), sustained)
}

// wantsSustained spends its seconds only on roofs that a GEMM of this run could be held to.
func (r Request) wantsSustained(t suite.Target, a device.Arithmetic) bool {
	outdone := a.Unit == device.FMA && slices.ContainsFunc(t.Arithmetic, func(b device.Arithmetic) bool { return b.DType == a.DType && b.Unit == device.Tensor })
	return t.Kind == device.CUDA && r.Breadth != suite.Quick && !outdone && allows(r.Kernels, "gemm") && allows(r.DTypes, a.DType)
}

func (r Request) bandwidths(t suite.Target, base Case) []Case {
	var cases []Case
	add := func(level string, footprint, moved int64, traffics ...device.Traffic) {
		for _, traffic := range traffics {
			c := base
			c.DType, c.Size = device.I32, footprint/4
			if traffic == device.Copy {
				c.Size /= 2
			}
			c.Size = max(1, c.Size/device.StreamAlignment) * device.StreamAlignment
			// An odd count keeps every bit of the words in a read's checksum.
			c.Ceiling = Ceiling{Level: level, Traffic: traffic, Passes: moved/footprint | 1}
			c.Flush = level == device.DRAM && footprint < 4*t.LastCacheBytes()
			cases = append(cases, c)
		}
	}
	// About a millisecond's worth.
	moved := int64(t.Threads) << 25
	if t.Kind == device.CUDA {
		moved = 4 << 30
	}
	var inner int64
	for i, cache := range t.Caches {
		footprint := cache.Bytes / 2
		if cache.Transient {
			add(cache.Level, footprint, moved, device.Read)
			continue
		}
		// A last level is split between partitions or shared with neighbours, so less of it can be counted on.
		if i == len(t.Caches)-1 {
			footprint = min(footprint, max(cache.Bytes/4, 2*inner))
		}
		add(cache.Level, footprint, moved, device.Read, device.Write, device.Copy)
		inner = cache.Bytes
	}
	// One breadth larger than the kernels, so that a launch's ramp does not put the roof under them.
	roomy := Request{Breadth: max(suite.Full, r.Breadth-1)}
	add(device.DRAM, scope{Request: roomy, device: t.Info}.workingSet(), 0, device.Read, device.Write, device.Copy)
	return cases
}
