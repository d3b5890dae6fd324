package cpu

import (
	"math/bits"
	"slices"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
)

// An fftPlan is Stockham's algorithm for one length: each pass reads one array and writes another,
// and the last leaves natural order with no bit reversal.
type fftPlan struct {
	n, lanes int
	passes   []fftPass
	bypass   bool // the last pass stores around the caches
}

type fftPass struct {
	run                   simd.Pass
	radix, stride, groups int
	twiddles              []complex64
	// The pass prefetches the next transform from point warmFrom on, at this many bytes a step.
	warmFrom, warmStep int
}

// planFFT needs n to be at least 16, and at least the square of the routines' lanes.
func planFFT(n int, routines *simd.FFT, bypass bool) *fftPlan {
	p := &fftPlan{n: n, lanes: routines.Lanes, bypass: bypass && routines.Radix4.LastBypass != nil}
	radices := radicesOf(n / p.lanes)
	if p.lanes > 1 {
		radices = slices.Insert(radices, 0, p.lanes)
	}
	stride, warmers := 1, len(radices)-1
	for i, radix := range radices {
		pass := fftPass{radix: radix, stride: stride, groups: n / stride / radix}
		pass.warmFrom, pass.warmStep = i%warmers*n/warmers, radix*p.lanes*complexSize/max(2, warmers)
		kind := routines.Radix4
		if radix == 8 {
			kind = routines.Radix8
		}
		switch {
		case stride < p.lanes:
			pass.run, pass.twiddles = routines.First, twiddlesOf(radix, pass.groups, p.lanes)
		case pass.groups > 1:
			pass.run, pass.twiddles = kind.Middle, twiddlesOf(radix, pass.groups, 1)
		case p.bypass:
			pass.run = kind.LastBypass
		default:
			pass.run = kind.Last
		}
		p.passes = append(p.passes, pass)
		stride *= radix
	}
	return p
}

// radicesOf factors a power of two, from 4 up, into eights and then the fewest fours.
func radicesOf(n int) []int {
	exponent := bits.Len(uint(n)) - 1
	fours := (3 - exponent%3) % 3
	return append(slices.Repeat([]int{8}, (exponent-2*fours)/3), slices.Repeat([]int{4}, fours)...)
}

// twiddlesOf is laid out [groups/lanes][radix-1][lanes].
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

// target is where pass i writes.
func (p *fftPlan) target(i int, out []complex64, work [][]complex64) []complex64 {
	if i == len(p.passes)-1 {
		return out
	}
	return work[i%2]
}

// transform does one transform on one thread, through two arrays of work, and prefetches next unless it is nil.
func (p *fftPlan) transform(out, in []complex64, work [][]complex64, next []complex64) {
	for i := range p.passes {
		pass, to := &p.passes[i], p.target(i, out, work)
		warm, step := &in[0], 0
		if next != nil {
			warm, step = &next[pass.warmFrom], pass.warmStep
		}
		pass.run(to, in, pass.twiddles, pass.groups*pass.stride, pass.stride, pass.groups, pass.stride, warm, step)
		in = to
	}
}

// transformTogether is one thread's part of a transform that the whole team shares.
func (p *fftPlan) transformTogether(out, in []complex64, work [][]complex64, team *pool.Pool, thread int) {
	const grain = cacheLine / complexSize
	for i, pass := range p.passes {
		to, span := p.target(i, out, work), pass.groups*pass.stride
		if pass.groups >= pass.stride {
			lo, hi := pool.Share(pass.groups, grain, thread, team.Threads())
			pass.run(to[lo*pass.radix*pass.stride:], in[lo*pass.stride:], pass.twiddlesFrom(lo), span, pass.stride, hi-lo, pass.stride, &in[0], 0)
		} else {
			lo, hi := pool.Share(pass.stride, grain, thread, team.Threads())
			for g := range pass.groups {
				pass.run(to[g*pass.radix*pass.stride+lo:], in[g*pass.stride+lo:], pass.twiddlesFrom(g), span, pass.stride, 1, hi-lo, &in[0], 0)
			}
		}
		team.Barrier()
		in = to
	}
}

func (p fftPass) twiddlesFrom(group int) []complex64 { return p.twiddles[group*(p.radix-1):] }
