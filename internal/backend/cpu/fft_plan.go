package cpu

import (
	"math/bits"
	"slices"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
)

// An fftPlan is Stockham's algorithm for one length: each pass reads one array and writes another,
// and the last leaves the result in natural order, with no bit reversal. lanes is the number of points in a SIMD vector.
type fftPlan struct {
	n, lanes    int
	passes      []fftPass
	nonTemporal bool // the last pass uses non-temporal stores, which bypass the caches
}

// An fftPass is one pass of a plan, with the arguments of its simd.Pass.
type fftPass struct {
	run                   simd.Pass
	radix, stride, groups int
	twiddles              []complex64
	// The pass prefetches the next transform from point prefetchFrom on, at this many bytes a step.
	prefetchFrom, prefetchStep int
}

// planFFT chooses the passes for n points. n must be at least 16, and at least the square of the routines' lanes.
func planFFT(n int, routines *simd.FFT, nonTemporal bool) *fftPlan {
	p := &fftPlan{n: n, lanes: routines.Lanes, nonTemporal: nonTemporal && routines.Radix4.LastNonTemporal != nil}
	radices := radicesOf(n / p.lanes)
	if p.lanes > 1 {
		radices = slices.Insert(radices, 0, p.lanes)
	}
	stride := 1
	prefetchPasses := len(radices) - 1
	for i, radix := range radices {
		pass := fftPass{radix: radix, stride: stride, groups: n / stride / radix}
		pass.prefetchFrom = i % prefetchPasses * n / prefetchPasses
		pass.prefetchStep = radix * p.lanes * complexSize / max(2, prefetchPasses)
		kind := routines.Radix4
		if radix == 8 {
			kind = routines.Radix8
		}
		switch {
		case stride < p.lanes:
			pass.run = routines.First
			pass.twiddles = twiddlesOf(radix, pass.groups, p.lanes)
		case pass.groups > 1:
			pass.run = kind.Middle
			pass.twiddles = twiddlesOf(radix, pass.groups, 1)
		case p.nonTemporal:
			pass.run = kind.LastNonTemporal
		default:
			pass.run = kind.Last
		}
		p.passes = append(p.passes, pass)
		stride *= radix
	}
	return p
}

// radicesOf factors a power of two, from 4 up, into as many eights as possible and then fours.
func radicesOf(n int) []int {
	exponent := bits.Len(uint(n)) - 1
	fours := (3 - exponent%3) % 3
	return append(slices.Repeat([]int{8}, (exponent-2*fours)/3), slices.Repeat([]int{4}, fours)...)
}

// twiddlesOf returns a pass's twiddle factors, laid out [groups/lanes][radix-1][lanes].
func twiddlesOf(radix, groups, lanes int) []complex64 {
	twiddles := make([]complex64, 0, (radix-1)*groups)
	for first := 0; first < groups; first += lanes {
		for k := 1; k < radix; k++ {
			for group := first; group < first+lanes; group++ {
				twiddles = append(twiddles, rootOfUnity(k*group, radix*groups))
			}
		}
	}
	return twiddles
}

// target returns the array that pass i writes.
func (p *fftPlan) target(i int, out []complex64, work [][]complex64) []complex64 {
	if i == len(p.passes)-1 {
		return out
	}
	return work[i%2]
}

// transform does one transform on one thread, through two arrays of work, and prefetches next unless it is nil.
func (p *fftPlan) transform(out, in []complex64, work [][]complex64, next []complex64) {
	for i := range p.passes {
		pass := &p.passes[i]
		to := p.target(i, out, work)
		prefetch, step := &in[0], 0
		if next != nil {
			prefetch = &next[pass.prefetchFrom]
			step = pass.prefetchStep
		}
		pass.run(to, in, pass.twiddles, pass.groups*pass.stride, pass.stride, pass.groups, pass.stride, prefetch, step)
		in = to
	}
}

// transformParallel does one thread's part of a transform that all the pool's threads share.
func (p *fftPlan) transformParallel(out, in []complex64, work [][]complex64, threads *pool.Pool, thread int) {
	const grain = cacheLine / complexSize
	for i, pass := range p.passes {
		to := p.target(i, out, work)
		span := pass.groups * pass.stride
		if pass.groups >= pass.stride {
			lo, hi := pool.Share(pass.groups, grain, thread, threads.Threads())
			dst := to[lo*pass.radix*pass.stride:]
			pass.run(dst, in[lo*pass.stride:], pass.twiddlesFrom(lo), span, pass.stride, hi-lo, pass.stride, &in[0], 0)
		} else {
			lo, hi := pool.Share(pass.stride, grain, thread, threads.Threads())
			for g := range pass.groups {
				dst := to[g*pass.radix*pass.stride+lo:]
				pass.run(dst, in[g*pass.stride+lo:], pass.twiddlesFrom(g), span, pass.stride, 1, hi-lo, &in[0], 0)
			}
		}
		threads.Barrier()
		in = to
	}
}

func (p fftPass) twiddlesFrom(group int) []complex64 { return p.twiddles[group*(p.radix-1):] }
