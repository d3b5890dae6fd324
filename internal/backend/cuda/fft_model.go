package cuda

// This file predicts the bank conflicts of the FFT kernels by following their addresses in shared memory.
// A group is the threads that share one transform.

// conflictWays returns the most accesses to one bank among a block's threads that are served together: a warp for
// 4-byte elements, half of one for 8 bytes, and a quarter for 16. index gives the element that a thread accesses.
func conflictWays(threads, elementBytes int, index func(thread int) int) int {
	const bankBytes = 4
	together := warpSize * bankBytes / elementBytes
	worst := 1
	for first := 0; first < threads; first += together {
		inBank := make([]int, together)
		for thread := first; thread < first+together; thread++ {
			bank := index(thread) % together
			inBank[bank]++
			worst = max(worst, inBank[bank])
		}
	}
	return worst
}

// paddedPoint returns where fft.cu stores point i: one point of padding follows every 16.
func paddedPoint(i int) int { return i + i>>4 }

// wholeFFTConflicts returns the worst conflict in the kernel fft_whole_<n>.
func wholeFFTConflicts(n int) int {
	groupThreads := max(1, n/fftRadix)
	// ways returns the conflict of one access, in which each thread of a group (a member) accesses the given point of its transform.
	ways := func(point func(member int) int) int {
		return conflictWays(blockThreads, fftPointBytes, func(thread int) int {
			return paddedPoint(thread/groupThreads*n + point(thread%groupThreads))
		})
	}
	worst := ways(func(member int) int { return member })
	for done := 1; done*fftRadix < n; done *= fftRadix {
		stores := ways(func(member int) int { return (member-member%done)*fftRadix + member%done })
		worst = max(worst, stores)
	}
	return worst
}

// swizzledWord returns where fft_block.cu stores word i in its first exchange.
func swizzledWord(i int) int { return i ^ (i / 32 % 8 * 4) }

// blockFFTConflicts returns the worst conflict in the kernel fft_block_<n>. In its second exchange a warp's words are consecutive.
func blockFFTConflicts(n int) int {
	threads := n / fftWideRadix
	stores := conflictWays(threads, packBytes, func(thread int) int { return swizzledWord(thread*fftWideRadix) / 4 })
	loads := conflictWays(threads, 4, swizzledWord)
	return max(stores, loads)
}

// twoPassFFTConflicts returns the worst conflict in the kernel fft_two_pass_<first>x<second>. A warp's stores are consecutive.
func twoPassFFTConflicts(first, second int) int {
	downColumns := conflictWays(blockThreads, 4, func(thread int) int {
		groupThreads := first / fftWideRadix
		pitch := fftTilePoints/groupThreads + warpSize/groupThreads
		return thread%groupThreads*pitch + thread/groupThreads
	})
	acrossRows := conflictWays(blockThreads, 4, func(thread int) int {
		columns := fftTilePoints / second
		pitch := fftWideRadix*columns + columns%warpSize
		return thread/columns*pitch + thread%columns
	})
	return max(downColumns, acrossRows)
}
