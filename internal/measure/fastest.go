package measure

import (
	"cmp"
	"slices"
	"time"
)

const (
	// minContenders is how many launches Fastest tries at least, even if that exceeds the budget.
	minContenders = 4
	// Without a Flush, calls are batched until a sample is contestSample long, or has maxContestCalls.
	contestSample   = 50 * time.Microsecond
	maxContestCalls = 16
	// maxContestRounds bounds the samples that a contender takes between two eliminations.
	maxContestRounds = 8
)

// A contender is one of the launches that Fastest chooses from.
type contender struct {
	index  int
	launch Launch
	// seconds is the time of one call, by the latest samples.
	seconds float64
}

// Fastest returns the index of the fastest launch. It chooses among a library's algorithms, which should be listed with
// the most promising first. It ignores a launch that fails its first call, and returns the first error if all do.
//
// It samples each once, and then drops the slower half and samples the rest in turns, until one is left.
// Budget bounds the device's time, roughly: slow launches get fewer samples, and those late in the list are never called.
func (h Harness) Fastest(launches ...Launch) (int, error) {
	contenders, spent, err := h.sampleEachOnce(launches)
	if len(contenders) == 0 {
		return 0, err
	}
	for rounds := 2; ; rounds = min(2*rounds, maxContestRounds) {
		slices.SortStableFunc(contenders, func(a, b *contender) int { return cmp.Compare(a.seconds, b.seconds) })
		contenders = contenders[:(len(contenders)+1)/2]
		if len(contenders) == 1 {
			return contenders[0].index, nil
		}
		if spent >= h.Budget {
			contenders = contenders[:2]
			rounds = 2
		}
		took, err := h.compare(contenders, rounds)
		if err != nil {
			return 0, err
		}
		spent += took
	}
}

// sampleEachOnce takes a first sample of each launch, until a third of the budget is spent. firstErr is the first failure.
func (h Harness) sampleEachOnce(launches []Launch) (contenders []*contender, spent time.Duration, firstErr error) {
	for i, launch := range launches {
		if len(contenders) >= minContenders && spent >= h.Budget/3 {
			break
		}
		// The first call may load code, so it is not timed.
		err := launch()
		var took time.Duration
		if err == nil {
			took, err = h.timeFlushed(launch, 1)
		}
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		contenders = append(contenders, &contender{index: i, launch: launch, seconds: took.Seconds()})
		spent += 2 * took
	}
	return contenders, spent, firstErr
}

// compare samples the contenders in turn, and sets each one's seconds to its median. The first is the fastest so far.
func (h Harness) compare(contenders []*contender, rounds int) (spent time.Duration, _ error) {
	calls := 1
	if h.Flush == nil {
		calls = int(min(max(contestSample.Seconds()/contenders[0].seconds, 1), maxContestCalls))
	}
	samples := make([][]float64, len(contenders))
	for round := range rounds {
		for _, i := range turnOrder(round, len(contenders)) {
			took, err := h.timeFlushed(contenders[i].launch, calls)
			if err != nil {
				return 0, err
			}
			samples[i] = append(samples[i], took.Seconds()/float64(calls))
			spent += took
		}
	}
	for i, c := range contenders {
		c.seconds = Median(samples[i])
	}
	return spent, nil
}

// timeFlushed is Time, after a Flush if the harness has one.
func (h Harness) timeFlushed(launch Launch, calls int) (time.Duration, error) {
	if h.Flush != nil {
		if err := h.Flush(); err != nil {
			return 0, err
		}
	}
	return h.Time(launch, calls)
}
