package cuda

import (
	"fmt"
	"math/bits"

	"ridgeline/internal/device"
)

// This file plans the GPU's FFT. The tuned transform has three kernels, by length. fft.cu does one or more whole transforms in each
// block, fft_block.cu does a longer one in one block, and fft_two_pass.cu does the longest in two passes.

const (
	fftPointBytes = 8
	// fftRadix is how many points one thread holds in fft.cu's tuned kernels.
	fftRadix = 16
	// fftWideRadix is how many points one thread holds in fft_block.cu and fft_two_pass.cu.
	fftWideRadix = 32
	// maxWholeFFT is the longest transform of fft.cu.
	maxWholeFFT = fftRadix * blockThreads
	// maxBlockFFT is the longest transform of fft_block.cu. It takes 64 KiB of shared memory, which every GPU has.
	maxBlockFFT = 16384
	// fftPointsPerSM is how many points an SM holds at once in fft_block.cu and fft_two_pass.cu, whose threads have 128 registers.
	fftPointsPerSM = 16384
	// fftTilePoints is how many points one block of fft_two_pass.cu transforms.
	fftTilePoints = fftWideRadix * blockThreads
)

// fftBaseline is the naive FFT: one launch, and one pass over global memory, for each radix-2 stage.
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

// fftTuned does a transform in one block if it fits, and otherwise in two passes.
func fftTuned(b *builder, p device.FFT) device.Kernel {
	switch {
	case p.N <= maxWholeFFT:
		return launchWholeFFT(b, p)
	case p.N <= maxBlockFFT:
		return launchBlockFFT(b, p)
	}
	return launchTwoPassFFT(b, p)
}

func launchWholeFFT(b *builder, p device.FFT) device.Kernel {
	points := p.N * p.Batch
	b.launch("fft", fmt.Sprint("fft_whole_", p.N), gridFor(points/min(p.N, fftRadix)), p.Out, p.In, points)
	return describeFFT("radix-16-shared", "one pass over memory", 1, wholeFFTConflicts(int(p.N)))
}

func launchBlockFFT(b *builder, p device.FFT) device.Kernel {
	g := grid{blocks: p.Batch, threads: p.N / fftWideRadix, sharedBytes: p.N * device.F32.Size()}
	// Block i prefetches the input of block i+ahead into L2. A third of the resident blocks is far enough ahead;
	// much further, and L2 evicts the lines before they are used.
	ahead := ceilDiv(b.sms*fftPointsPerSM/p.N, 3)
	b.launch("fft_block", fmt.Sprint("fft_block_", p.N), g, p.Out, p.In, ahead)
	return describeFFT("radix-32-shared", "one pass over memory", 1, blockFFTConflicts(int(p.N)))
}

// A twoPassPlan is how fft_two_pass.cu works through a batch.
type twoPassPlan struct {
	// first and second are the lengths of the columns that each pass transforms.
	first, second int64
	// tiles counts the tiles of the whole batch in one pass. The first pass runs lag tiles ahead of the second.
	tiles, lag int64
	// inL2 says that the intermediate result stays in L2, so that the data crosses memory once.
	inL2 bool
}

func (gpu properties) planTwoPassFFT(n, batch int64) twoPassPlan {
	// With 512 rows, a tile's rows are whole 128-byte lines. No column can be longer than 1024.
	first := max(512, n/1024)
	tiles := n * batch / fftTilePoints
	// The second pass would wait if it reached a transform whose first pass is still running.
	// A longer lag leaves more of the intermediate result for L2 to keep.
	resident := gpu.sms * fftPointsPerSM / fftTilePoints
	lag := min(n/fftTilePoints+resident*3/8, tiles)
	return twoPassPlan{
		first:  first,
		second: n / first,
		tiles:  tiles,
		lag:    lag,
		inL2:   lag*fftTilePoints*fftPointBytes <= gpu.l2Bytes/2,
	}
}

func launchTwoPassFFT(b *builder, p device.FFT) device.Kernel {
	plan := b.planTwoPassFFT(p.N, p.Batch)
	shape := fmt.Sprintf("%dx%d", plan.first, plan.second)
	started := b.scratchFrom([]int32{0})
	progress := b.scratchFrom(make([]int32, p.Batch))
	g := grid{blocks: 2 * plan.tiles, threads: blockThreads}
	b.launch("fft_two_pass", "fft_two_pass_"+shape, g, p.Out, p.In, started, progress, plan.lag, b.stallFlag())
	ways := twoPassFFTConflicts(int(plan.first), int(plan.second))
	if plan.inL2 {
		return describeFFT("two-pass-"+shape, "two strided passes over L2 and one over memory", 1, ways)
	}
	return describeFFT("two-pass-"+shape, "two strided passes over memory", 2, ways)
}

// describeFFT returns a kernel's name, its model of memory passes and bank conflicts, and the text that says what limits it.
func describeFFT(variant, passesText string, passes, conflictWays int) device.Kernel {
	conflicts := "no bank conflicts"
	if conflictWays > 1 {
		conflicts = fmt.Sprintf("%d-way bank conflicts", conflictWays)
	}
	return device.Kernel{
		Variant: variant,
		Model:   map[string]float64{device.ModelPasses: float64(passes), device.ModelBankConflicts: float64(conflictWays)},
		Limit:   fmt.Sprintf("%s, with %s", passesText, conflicts),
	}
}
