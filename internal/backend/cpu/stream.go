package cpu

import (
	"fmt"
	"slices"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

var streamSolver = solver{dtypes: []device.DType{device.I32, device.F32}, tunedOnly: true, bind: only(bindStream)}

func bindStream(d *cpuDevice, p device.Stream, _ device.Impl) (*device.Kernel, error) {
	movers := moversFor(d.isa, p.Traffic, p.Level == device.DRAM)
	if len(movers) == 0 {
		return nil, device.Unsupportedf("the CPU has no %q stream", p.Traffic)
	}
	var o operands
	var dst, src []uint32
	words := lengthOf(p.Dst)
	if p.Traffic == device.Read {
		words = lengthOf(p.Src)
		dst = operand[uint32](&o, "Dst", p.Dst, int64(d.threads))
	} else {
		dst = operand[uint32](&o, "Dst", p.Dst, words)
	}
	if p.Traffic != device.Write {
		src = operand[uint32](&o, "Src", p.Src, words)
	}
	if o.err != nil {
		return nil, o.err
	}
	if words%device.StreamAlignment != 0 || p.Passes < 1 {
		return nil, fmt.Errorf("cannot stream %d words %d times: it takes a multiple of %d, at least once", words, p.Passes, device.StreamAlignment)
	}

	var kernels []*device.Kernel
	for _, mover := range movers {
		kernels = append(kernels, &device.Kernel{
			Launch: d.launcher(func(thread int) {
				lo, hi := pool.Share(int(words), simd.MoverGrain, thread, d.threads)
				switch p.Traffic {
				case device.Read:
					dst[thread] = mover.Run(nil, src[lo:hi], 0, int(p.Passes))
				case device.Write:
					mover.Run(dst[lo:hi], nil, p.Word, int(p.Passes))
				case device.Copy:
					mover.Run(dst[lo:hi], src[lo:hi], 0, int(p.Passes))
				}
			}),
			Variant: d.isa.Name + "-" + walkName(mover),
			Limit:   fmt.Sprintf("%s %s bandwidth", p.Level, p.Traffic),
			Labels:  d.ceilingLabels(),
		})
	}
	return d.fastest(kernels, p.Dst)
}

// moversFor lists the candidates: for stores to memory those that bypass the caches, if there are any.
func moversFor(isa *simd.ISA, traffic device.Traffic, toMemory bool) []simd.Mover {
	bypass := toMemory && slices.ContainsFunc(isa.Movers, func(m simd.Mover) bool { return m.Traffic == traffic && m.Bypass })
	return slices.DeleteFunc(slices.Clone(isa.Movers), func(m simd.Mover) bool { return m.Traffic != traffic || m.Bypass != bypass })
}

func walkName(m simd.Mover) string {
	return fmt.Sprint(m.Streams, "way") + when(m.PrefetchLevel > 0, fmt.Sprint("-prefetch-l", m.PrefetchLevel)) + when(m.Bypass, "-nt")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
