package cuda

import (
	"fmt"
	"math/bits"

	"ridgeline/internal/device"
)

// fftBlockPoints is what a block of fft.cu holds, and so the longest transform that takes one pass.
const fftBlockPoints = 16 * blockThreads

func fftBaseline(b *binding, p device.FFT) device.Kernel {
	stages, points := bits.TrailingZeros64(uint64(p.N)), p.N*p.Batch
	// The stages go to and fro between two buffers, starting with the one that makes the last land in Out.
	targets := [2]device.Buffer{p.Out, b.scratch(device.F32, p.Out.Len())}
	from := p.In
	for stage := range stages {
		to := targets[(stages-1-stage)%2]
		b.launch("fft", "fft_baseline", oneEach(points/2), to, from, points, p.N, 1<<stage)
		from = to
	}
	return device.Kernel{
		Variant: "radix-2-global",
		Model:   map[string]float64{device.ModelPasses: float64(stages)},
		Limit:   fmt.Sprintf("%d passes over memory, one for each radix-2 stage", stages),
	}
}

func fftTuned(b *binding, p device.FFT) device.Kernel {
	points := p.N * p.Batch
	if p.N <= fftBlockPoints {
		b.launch("fft", fmt.Sprint("fft_whole_", p.N), oneEach(points/min(p.N, 16)), p.Out, p.In, points)
		return fftKernel("radix-16-shared", "one pass", 1, wholeConflicts(int(p.N)))
	}
	first := int64(1) << (bits.TrailingZeros64(uint64(p.N)) / 2)
	between := b.scratch(device.F32, p.Out.Len())
	b.launch("fft", fmt.Sprint("fft_columns_", first), oneEach(points/16), between, p.In, p.N, 1)
	b.launch("fft", fmt.Sprint("fft_columns_", p.N/first), oneEach(points/16), p.Out, between, p.N, first)
	ways := max(columnConflicts(int(first)), columnConflicts(int(p.N/first)))
	return fftKernel(fmt.Sprintf("two-pass-%dx%d", first, p.N/first), "two strided passes", 2, ways)
}

func fftKernel(variant, inWords string, passes, ways int) device.Kernel {
	conflicts := "no bank conflicts"
	if ways > 1 {
		conflicts = fmt.Sprintf("%d-way bank conflicts", ways)
	}
	return device.Kernel{
		Variant: variant,
		Model:   map[string]float64{device.ModelPasses: float64(passes), device.ModelBankConflicts: float64(ways)},
		Limit:   fmt.Sprintf("%s over memory, with %s", inWords, conflicts),
	}
}
