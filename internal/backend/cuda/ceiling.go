package cuda

import (
	"ridgeline/internal/device"
)

// peakClocks is how long a Peak runs at the theoretical rate: about 2 ms.
const peakClocks = 4e6

// A peakLoop is a kernel of peak.cu or peak_sm90a.cu.
type peakLoop struct {
	file, name string
	// threadsPerSM run in blocks of blockThreads, and each does multiplyAdds in an iteration.
	threadsPerSM, multiplyAdds int64
	// perClock is the theoretical multiply-adds of an SM.
	perClock float64
}

func (c card) peakLoop(unit device.Unit, dtype device.DType) peakLoop {
	rate := rates[c.capability]
	const chains = 8
	switch {
	case unit == device.FMA && dtype == device.F32:
		return peakLoop{"peak", "peak_fma_f32", 1024, 64 * chains, max(rate.f32, 64)}
	case unit == device.FMA:
		return peakLoop{"peak", "peak_fma_f64", 1024, 64 * chains, max(rate.f64, 2)}
	case dtype == device.F64:
		return peakLoop{"peak", "peak_mma_f64", 512, 2 * chains * 16 * 8 * 8 / warp, rate.tensorF64}
	case c.hopper():
		return peakLoop{"peak_sm90a", "peak_wgmma_bf16", 256, 64 * 256 * 64 / 128, rate.tensorBF16}
	}
	return peakLoop{"peak", "peak_mma_bf16", 512, 2 * chains * 16 * 8 * 32 / warp, max(rate.tensorBF16, 512)}
}

func peak(b *binding, p device.Peak) device.Kernel {
	loop := b.peakLoop(p.Unit, p.DType)
	iterations := int64(peakClocks*loop.perClock)/(loop.threadsPerSM*loop.multiplyAdds) + 1
	threads := b.sms * loop.threadsPerSM
	b.launch(loop.file, loop.name, oneEach(threads), p.Counts, p.Counts.Len(), iterations)
	k := device.Kernel{Variant: loop.name, Unit: p.Unit, FLOPs: 2 * float64(threads*loop.multiplyAdds*iterations)}
	// From Hopper on, the data-centre cards reach their full rate only through instructions of their own.
	if loop.name == "peak_mma_bf16" && b.capability >= 90 && b.capability < 120 {
		k.Labels = []string{device.LabelLowerBound}
	}
	return k
}

// noDrift is explained in stream.cu.
const noDrift = 0

func (b *binding) readWords(kernel string, sums uintptr, slots int64, src uintptr, packs, passes int64) {
	const tilePacks = 4 * blockThreads
	b.launch("stream", kernel, grid{blocks: min(slots, ceilDiv(packs, tilePacks)), threads: blockThreads}, sums, slots, src, packs, passes, noDrift)
}

func stream(b *binding, p device.Stream) device.Kernel {
	name := "stream_" + string(p.Traffic)
	if p.Traffic == device.Read {
		if p.Level == "l1" {
			name += "_l1"
		}
		b.readWords(name, addressOf(p.Dst), p.Dst.Len(), addressOf(p.Src), p.Src.Len()/4, p.Passes)
		return device.Kernel{Variant: name}
	}
	packs := p.Dst.Len() / 4
	source, threads := any(p.Src), ceilDiv(packs, 2)
	if p.Traffic == device.Write {
		source, threads = uint64(p.Word), packs
	}
	// In a cache, every block must stay for all the passes. For DRAM, see triad_packed.
	if p.Level != device.DRAM {
		threads = min(threads, b.residentThreads())
	}
	b.launch("stream", name, oneEach(threads), p.Dst, source, packs, p.Passes, noDrift)
	return device.Kernel{Variant: name}
}
