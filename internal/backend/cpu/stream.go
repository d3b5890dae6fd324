package cpu

import (
	"fmt"
	"slices"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

var streamSolver = solver{dtypes: []device.DType{device.I32, device.F32}, tunedOnly: true, bind: forProblem(bindStream)}

// bindStream returns the fastest kernel that reads, writes or copies a buffer, to measure the bandwidth of a level of memory.
func bindStream(d *cpuDevice, p device.Stream, _ device.Impl) (*device.Kernel, error) {
	candidates := streamKernelsFor(d.isa, p.Traffic, p.Level == device.DRAM)
	if len(candidates) == 0 {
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
		return nil, fmt.Errorf("cannot stream %d words %d times: it takes a multiple of %d, at least once",
			words, p.Passes, device.StreamAlignment)
	}

	var kernels []*device.Kernel
	for _, candidate := range candidates {
		kernels = append(kernels, &device.Kernel{
			Launch: d.launcher(func(thread int) {
				lo, hi := pool.Share(int(words), simd.StreamGrain, thread, d.threads)
				switch p.Traffic {
				case device.Read:
					dst[thread] = candidate.Run(nil, src[lo:hi], 0, int(p.Passes))
				case device.Write:
					candidate.Run(dst[lo:hi], nil, p.Word, int(p.Passes))
				case device.Copy:
					candidate.Run(dst[lo:hi], src[lo:hi], 0, int(p.Passes))
				}
			}),
			Variant: d.isa.Name + "-" + streamVariant(candidate),
			Limit:   fmt.Sprintf("%s %s bandwidth", p.Level, p.Traffic),
			Labels:  d.ceilingLabels(),
		})
	}
	return d.fastest(kernels, p.Dst)
}

// streamKernelsFor lists the candidates for a stream. Stores to memory use the non-temporal kernels, if there are any.
func streamKernelsFor(isa *simd.ISA, traffic device.Traffic, toMemory bool) []simd.StreamKernel {
	isNonTemporal := func(k simd.StreamKernel) bool { return k.Traffic == traffic && k.NonTemporal }
	nonTemporal := toMemory && slices.ContainsFunc(isa.StreamKernels, isNonTemporal)
	var kernels []simd.StreamKernel
	for _, k := range isa.StreamKernels {
		if k.Traffic == traffic && k.NonTemporal == nonTemporal {
			kernels = append(kernels, k)
		}
	}
	return kernels
}

func streamVariant(m simd.StreamKernel) string {
	prefetch := textIf(m.PrefetchLevel > 0, fmt.Sprint("-prefetch-l", m.PrefetchLevel))
	return fmt.Sprint(m.Streams, "way") + prefetch + textIf(m.NonTemporal, "-nt")
}

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
