package cuda

// These follow fft.cu's addresses in shared memory, in units of one point.

func paddedPoint(i int) int { return i + i>>4 }

// conflictWays is the most points in one bank in any half of a warp, which is how 8-byte accesses are served.
func conflictWays(point func(thread int) int) int {
	const halfWarp = warp / 2
	worst := 1
	for first := 0; first < blockThreads; first += halfWarp {
		var inBank [halfWarp]int
		for thread := first; thread < first+halfWarp; thread++ {
			inBank[point(thread)%halfWarp]++
			worst = max(worst, inBank[point(thread)%halfWarp])
		}
	}
	return worst
}

// exchangeConflicts is the worst of a team's exchanges. place gives a thread's number in its team, and where its team's points start.
func exchangeConflicts(n int, place func(thread int) (member, start int)) int {
	worst := 1
	for done := 1; done*16 < n; done *= 16 {
		stores := conflictWays(func(thread int) int {
			member, start := place(thread)
			return start + paddedPoint((member-member%done)*16+member%done)
		})
		loads := conflictWays(func(thread int) int {
			member, start := place(thread)
			return start + paddedPoint(member)
		})
		worst = max(worst, stores, loads)
	}
	return worst
}

func wholeConflicts(n int) int {
	team := max(1, n/16)
	place := func(thread int) (int, int) { return thread % team, paddedPoint(thread / team * n) }
	staging := conflictWays(func(thread int) int { return paddedPoint(thread/team*n + thread%team) })
	return max(staging, exchangeConflicts(n, place))
}

func columnConflicts(n int) int {
	team := n / 16
	abreast := min(8, blockThreads/team)
	pitch := (paddedPoint(n)+15)/16*16 + 16/abreast
	return exchangeConflicts(n, func(thread int) (int, int) {
		return thread / abreast % team, (thread/(abreast*team)*abreast + thread%abreast) * pitch
	})
}
