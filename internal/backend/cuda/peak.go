package cuda

import (
	"cmp"

	"ridgeline/internal/device"
)

// peakClocks is how many clock cycles a Peak kernel runs for at the theoretical rate: about 2 ms.
const peakClocks = 4e6

// A peakKernel is a kernel of peak.cu or peak_sm90a.cu, which does nothing but multiply-adds in a loop.
type peakKernel struct {
	file, name string
	// threadsPerSM is how many threads are launched for each SM. Each does multiplyAdds in one iteration of its loop.
	threadsPerSM, multiplyAdds int64
	// perClock is the theoretical multiply-adds of an SM in a clock, or a low guess where that is unknown.
	perClock float64
}

// peakKernel returns the kernel for a unit and a type. The counts of multiply-adds must match the loops in the .cu files.
func (gpu properties) peakKernel(unit device.Unit, dtype device.DType) peakKernel {
	const chains = 8 // independent accumulators in each thread
	rate := throughputs[gpu.capability]
	switch {
	case unit == device.FMA:
		const fmasPerChain = 64
		k := peakKernel{file: "peak", name: "peak_fma_f64", threadsPerSM: 1024, multiplyAdds: fmasPerChain * chains}
		k.perClock = max(rate.f64, 2)
		if dtype == device.F32 {
			k.name = "peak_fma_f32"
			k.perClock = max(rate.f32, 64)
		}
		return k
	case gpu.hopper() && dtype != device.F64:
		// In an iteration, a warpgroup multiplies one tile.
		const tileM, tileN, depthBytes, warpgroupThreads = 64, 256, 128, 128
		return peakKernel{
			file:         "peak_sm90a",
			name:         "peak_wgmma_" + string(dtype),
			threadsPerSM: 256,
			multiplyAdds: tileM * tileN * stepDepth(depthBytes, dtype) / warpgroupThreads,
			perClock:     rate.tensor(dtype),
		}
	}
	// In an iteration, a warp multiplies two tiles for each chain.
	const tileM, tileN, depthBytes = 16, 8, 64
	return peakKernel{
		file:         "peak",
		name:         "peak_mma_" + string(dtype),
		threadsPerSM: 512,
		multiplyAdds: 2 * chains * tileM * tileN * stepDepth(depthBytes, dtype) / warpSize,
		perClock:     cmp.Or(rate.tensor(dtype), 512),
	}
}

// stepDepth converts a depth along K from bytes to elements.
func stepDepth(bytes int64, dtype device.DType) int64 { return bytes / dtype.OperandType().Size() }

// peak measures the peak arithmetic rate of the FMA units or the tensor cores.
func peak(b *builder, p device.Peak) device.Kernel {
	if b.needsVendor() && p.Unit == device.Tensor && p.DType != device.F64 {
		return peakVendor(b, p)
	}
	loop := b.peakKernel(p.Unit, p.DType)
	iterations := int64(peakClocks*loop.perClock)/(loop.threadsPerSM*loop.multiplyAdds) + 1
	threads := b.sms * loop.threadsPerSM
	b.launch(loop.file, loop.name, gridFor(threads), p.Counts, p.Counts.Len(), iterations)
	k := device.Kernel{Variant: loop.name, Unit: p.Unit, FLOPs: 2 * float64(threads*loop.multiplyAdds*iterations)}
	isNarrowMMA := p.Unit == device.Tensor && p.DType != device.F64 && !b.hopper()
	// Hopper reaches its full rate only through wgmma.
	if isNarrowMMA && b.capability == 90 {
		k.Labels = []string{device.LabelLowerBound}
	}
	return k
}
