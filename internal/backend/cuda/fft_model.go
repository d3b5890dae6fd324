package cuda

// This file predicts the bank conflicts of fft.cu by following its addresses in shared memory, in units of one point.
// A group is the threads that share one transform.

// paddedPoint returns where point i is stored: one point of padding follows every 16.
func paddedPoint(i int) int { return i + i>>4 }

// conflictWays returns the most points in one bank in any half of a warp, which is how 8-byte accesses are served.
func conflictWays(point func(thread int) int) int {
	const halfWarp = warpSize / 2
	worst := 1
	for first := 0; first < blockThreads; first += halfWarp {
		var inBank [halfWarp]int
		for thread := first; thread < first+halfWarp; thread++ {
			bank := point(thread) % halfWarp
			inBank[bank]++
			worst = max(worst, inBank[bank])
		}
	}
	return worst
}

// exchangeConflicts returns the worst conflict in the exchanges between the stages of a transform of n points.
// place gives a thread's number in its group, and where its group's points start.
func exchangeConflicts(n int, place func(thread int) (member, start int)) int {
	worst := 1
	for done := 1; done*fftRadix < n; done *= fftRadix {
		stores := conflictWays(func(thread int) int {
			member, start := place(thread)
			return start + paddedPoint((member-member%done)*fftRadix+member%done)
		})
		loads := conflictWays(func(thread int) int {
			member, start := place(thread)
			return start + paddedPoint(member)
		})
		worst = max(worst, stores, loads)
	}
	return worst
}

// onePassConflicts returns the worst conflict in the kernel fft_whole_<n>.
func onePassConflicts(n int) int {
	groupThreads := max(1, n/fftRadix)
	staging := conflictWays(func(thread int) int { return paddedPoint(thread/groupThreads*n + thread%groupThreads) })
	exchanges := exchangeConflicts(n, func(thread int) (member, start int) {
		return thread % groupThreads, paddedPoint(thread / groupThreads * n)
	})
	return max(staging, exchanges)
}

// columnConflicts returns the worst conflict in the kernel fft_columns_<n>, whose neighbouring threads take neighbouring columns.
func columnConflicts(n int) int {
	groupThreads := n / fftRadix
	interleaved := min(8, blockThreads/groupThreads)
	pitch := (paddedPoint(n)+15)/16*16 + 16/interleaved
	return exchangeConflicts(n, func(thread int) (member, start int) {
		column := thread/(interleaved*groupThreads)*interleaved + thread%interleaved
		return thread / interleaved % groupThreads, column * pitch
	})
}
