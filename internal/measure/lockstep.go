package measure

import (
	"slices"
	"time"
)

const (
	// shortestGroupSample is long enough to hide how unevenly the ranks leave a barrier.
	shortestGroupSample = time.Millisecond
	maxGroupCalls       = 1024
	// A sample has fewer calls than LockstepConfig.MinCalls if it would otherwise outlast longestGroupSample, but MinCalls is never
	// cut below minLongCalls.
	longestGroupSample = 100 * time.Millisecond
	minLongCalls       = 4
	// maxGroupSamples bounds what every rank sends back.
	maxGroupSamples = 32 * minSamples
)

// Lockstep times a call that many processes make together. A sample is a barrier and then back-to-back calls.
// Every decision uses values that have been through Max, so all the processes decide the same way.
type Lockstep struct {
	// Time makes the calls, and returns the total time of each of this process's ranks.
	Time func(calls int) ([]time.Duration, error)
	// Max returns the greatest of every process's value, and is the barrier.
	Max func(float64) (float64, error)
	LockstepConfig
}

// LockstepConfig is how a Lockstep samples.
type LockstepConfig struct {
	// WarmupCalls is the number of untimed calls before the first sample. Calls is the number in a sample, or 0 to let Sample choose.
	WarmupCalls, Calls int
	// MinCalls is the fewest calls in a sample that Sample chooses, unless the calls are long. It is for calls that are queued
	// on a GPU, where the first of a sample also pays for the launch and for the ranks' uneven start.
	MinCalls int
	// Budget ends sampling before the median has settled.
	Budget time.Duration
}

// Sample returns the seconds of one call, by rank and then by sample, and the calls that made a sample.
func (l Lockstep) Sample() (seconds [][]float64, calls int, err error) {
	defer pauseGC()()
	if calls, err = l.warmUp(); err != nil {
		return nil, 0, err
	}
	var longest []float64
	spent := 0.0
	nextSettledCheck := minSamples
	for {
		own, slowest, err := l.step(calls)
		if err != nil {
			return nil, 0, err
		}
		if seconds == nil {
			seconds = make([][]float64, len(own))
		}
		for rank, took := range own {
			seconds[rank] = append(seconds[rank], max(took, time.Nanosecond).Seconds()/float64(calls))
		}
		longest = append(longest, slowest)
		spent += slowest
		areSlow := len(longest) >= minSlowSamples && Median(longest) > slowSample.Seconds()
		enough := len(longest) >= minSamples || areSlow
		outOfTime := enough && spent >= l.Budget.Seconds()
		if outOfTime || len(longest) == maxGroupSamples {
			return seconds, calls, nil
		}
		// Computing the statistics takes long enough to put the ranks out of step. So it is done only when the number of samples has
		// doubled, and a barrier follows.
		if len(longest) == nextSettledCheck {
			nextSettledCheck *= 2
			if Summarize(longest).Settled() {
				return seconds, calls, nil
			}
			if _, err := l.Max(0); err != nil {
				return nil, 0, err
			}
		}
	}
}

// warmUp makes the warm-up calls, and returns the number of calls in a sample.
func (l Lockstep) warmUp() (calls int, err error) {
	if _, err := l.Max(0); err != nil {
		return 0, err
	}
	if l.WarmupCalls > 0 {
		if _, _, err := l.step(l.WarmupCalls); err != nil {
			return 0, err
		}
	}
	if l.Calls > 0 {
		return l.Calls, nil
	}
	// Double the calls until two steps in a row are long enough. A single step may be long only because a rank was descheduled.
	calls = 1
	var callSeconds float64
	for long := 0; long < 2 && calls < maxGroupCalls; {
		_, slowest, err := l.step(calls)
		if err != nil {
			return 0, err
		}
		callSeconds = slowest / float64(calls)
		long++
		if slowest < shortestGroupSample.Seconds() {
			calls *= 2
			long = 0
		}
	}
	affordable := max(longestGroupSample.Seconds()/callSeconds, minLongCalls)
	return max(calls, int(min(float64(l.MinCalls), affordable))), nil
}

// step times one sample. It ends in the barrier that the next one starts from.
func (l Lockstep) step(calls int) (own []time.Duration, slowest float64, err error) {
	if own, err = l.Time(calls); err != nil {
		return nil, 0, err
	}
	slowest, err = l.Max(slices.Max(own).Seconds())
	return own, slowest, err
}
