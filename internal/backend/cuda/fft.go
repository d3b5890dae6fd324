package cuda

import (
	"fmt"
	"math/bits"

	"ridgeline/internal/device"
)

const (
	// fftRadix is the points that one thread of fft.cu's tuned kernels holds.
	fftRadix = 16
	// fftBlockPoints is what a block holds, and so the longest transform that takes one pass over memory.
	fftBlockPoints = fftRadix * blockThreads
)

func fftBaseline(b *builder, p device.FFT) device.Kernel {
	stages := bits.TrailingZeros64(uint64(p.N))
	points := p.N * p.Batch
	// The stages alternate between two buffers, starting with the one that makes the last stage write to Out.
	targets := [2]device.Buffer{p.Out, b.scratch(device.F32, p.Out.Len())}
	from := p.In
	for stage := range stages {
		to := targets[(stages-1-stage)%2]
		b.launch("fft", "fft_baseline", gridFor(points/2), to, from, points, p.N, 1<<stage)
		from = to
	}
	return device.Kernel{
		Variant: "radix-2-global",
		Model:   map[string]float64{device.ModelPasses: float64(stages)},
		Limit:   fmt.Sprintf("%d passes over memory, one for each radix-2 stage", stages),
	}
}

// fftTuned does a transform in shared memory if it fits a block, and otherwise as two passes of about √N points each.
func fftTuned(b *builder, p device.FFT) device.Kernel {
	points := p.N * p.Batch
	if p.N <= fftBlockPoints {
		b.launch("fft", fmt.Sprint("fft_whole_", p.N), gridFor(points/min(p.N, fftRadix)), p.Out, p.In, points)
		return describeFFT("radix-16-shared", "one pass", 1, onePassConflicts(int(p.N)))
	}
	first := int64(1) << (bits.TrailingZeros64(uint64(p.N)) / 2)
	second := p.N / first
	intermediate := b.scratch(device.F32, p.Out.Len())
	b.launch("fft", fmt.Sprint("fft_columns_", first), gridFor(points/fftRadix), intermediate, p.In, p.N, 1)
	b.launch("fft", fmt.Sprint("fft_columns_", second), gridFor(points/fftRadix), p.Out, intermediate, p.N, first)
	ways := max(columnConflicts(int(first)), columnConflicts(int(second)))
	return describeFFT(fmt.Sprintf("two-pass-%dx%d", first, second), "two strided passes", 2, ways)
}

func describeFFT(variant, passesText string, passes, conflictWays int) device.Kernel {
	conflicts := "no bank conflicts"
	if conflictWays > 1 {
		conflicts = fmt.Sprintf("%d-way bank conflicts", conflictWays)
	}
	return device.Kernel{
		Variant: variant,
		Model:   map[string]float64{device.ModelPasses: float64(passes), device.ModelBankConflicts: float64(conflictWays)},
		Limit:   fmt.Sprintf("%s over memory, with %s", passesText, conflicts),
	}
}
