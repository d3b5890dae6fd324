package cpu

import (
	"fmt"
	"strings"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

const (
	// minSharedFFT is the shortest transform that repays a barrier after each pass.
	minSharedFFT = 1 << 15
	// minPrefetchDistance is how many points ahead short transforms prefetch, to cover memory's latency.
	minPrefetchDistance = 512
)

func (f fft) tuned() (*device.Kernel, error) {
	if f.n <= simd.MaxShortFFT {
		return f.short(), nil
	}
	isa := f.isa
	if f.n < isa.FFT.Lanes*isa.FFT.Lanes {
		// Too short to fill a square of the widest vectors. Whatever runs those runs the next narrower.
		isa = simd.Available()[1]
	}
	plan := planFFT(f.n, &isa.FFT, 2*len(f.in)*complexSize > f.lastCache())

	// The first serial transforms each go to one thread. All threads share each of the rest: those that are too few
	// to go round, or all of them if the threads' work arrays would spill from the cache.
	serial := f.batch
	workers := min(f.threads, f.batch)
	if f.n >= minSharedFFT {
		serial -= f.batch % f.threads
		if serial == 0 || 2*f.threads*f.n*complexSize > f.lastCache()/2 {
			serial, workers = 0, 1
		}
	}
	work, release, err := scratch[complex64](2*workers, f.n+smallPage/complexSize)
	if err != nil {
		return nil, err
	}
	// A load waits for an earlier store to the same place in any page, and one that bypasses the caches is slow to finish.
	// So the array that the last pass reads gets the output's page offset, and its loads are from places yet to be stored to.
	for i := len(plan.passes) % 2; i < len(work); i += 2 {
		work[i] = matchPageOffset(work[i], f.out)
	}

	ahead := max(f.n, minPrefetchDistance)
	prefetches := 4*f.n*complexSize <= f.threadL2()
	job := func(thread int) {
		if thread < workers {
			lo, hi := pool.Share(serial, 1, thread, workers)
			for at := lo * f.n; at < hi*f.n; at += f.n {
				var next []complex64
				if prefetches && at+ahead < hi*f.n {
					next = f.in[at+ahead:]
				}
				plan.transform(f.out[at:], f.in[at:], work[2*thread:], next)
			}
		}
		if 0 < serial && serial < f.batch {
			f.pool.Barrier() // the shared transforms reuse thread 0's arrays
		}
		for at := serial * f.n; at < len(f.in); at += f.n {
			plan.transformParallel(f.out[at:], f.in[at:], work, f.pool, thread)
		}
		simd.Fence()
	}
	var radices []string
	for _, pass := range plan.passes {
		radices = append(radices, fmt.Sprint(pass.radix))
	}
	return &device.Kernel{
		Launch:  f.launcher(job),
		Release: release,
		Variant: isa.Name + "-stockham-" + strings.Join(radices, "x") + textIf(plan.nonTemporal, "-nt"),
		Limit:   f.tunedLimit(plan, 2*workers*f.n),
		Model:   f.memoryPasses(len(plan.passes), 2*workers*f.n),
	}, nil
}

// tunedLimit returns the Kernel.Limit of a plan whose work arrays hold workPoints.
func (f fft) tunedLimit(plan *fftPlan, workPoints int) string {
	level := f.smallestLevelFor(workPoints * complexSize)
	switch {
	case plan.lanes == 1:
		return fmt.Sprintf("scalar butterflies, in %d passes", len(plan.passes))
	case level == "memory" || !plan.nonTemporal:
		return fmt.Sprintf("%d passes of vector butterflies, each through %s", len(plan.passes), level)
	default:
		return fmt.Sprintf("one trip through memory, and %d passes of vector butterflies through %s", len(plan.passes), level)
	}
}

// short returns the kernel for transforms that are a single butterfly.
func (f fft) short() *device.Kernel {
	return &device.Kernel{
		Launch: f.launcher(f.split(len(f.in), simd.MaxShortFFT, func(lo, hi int) {
			simd.ShortFFT(f.out[lo:hi], f.in[lo:hi], f.n)
		})),
		Variant: fmt.Sprintf("go-radix%d", f.n),
		Limit:   "one scalar butterfly for each transform, which is too short for the vector passes",
		Model:   f.memoryPasses(1, f.n),
	}
}
