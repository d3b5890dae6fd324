package measure

import (
	"math"
	"slices"
	"time"
)

const (
	// tailSamples is the fewest that have a 99th percentile.
	tailSamples = 100
	// maxTurnCalls keeps a turn within a GPU's launch queue.
	maxTurnCalls = 64
)

// A Caller is a subject whose every call is a sample, and whose clock is elsewhere: in the ranks of a job.
type Caller struct {
	// Call makes so many untimed calls and then so many timed ones. A call may have several timed parts,
	// so it returns the seconds by part and then by call.
	Call func(untimed, timed int) ([][]float64, error)
	// WarmupCalls come first. There is at least one.
	WarmupCalls int
	// Budget ends sampling before the median has settled. TailBudget may be spent instead, to reach a 99th percentile.
	Budget, TailBudget time.Duration
}

// Calls are the samples of one part.
type Calls struct {
	Series
	// Turns has the median of each turn, for Speedup.
	Turns Series
}

// Tail returns the 99th percentile, by nearest rank, if there are samples enough.
func (c Calls) Tail() (seconds float64, known bool) {
	if len(c.Seconds) < tailSamples {
		return 0, false
	}
	return slices.Sorted(slices.Values(c.Seconds))[(99*len(c.Seconds)+99)/100-1], true
}

type turnTaker struct {
	Caller
	parts []Calls
	// cost is what one call took of the last turn, with all that surrounds it.
	cost, spent time.Duration
}

// TakeTurns samples the callers in turn, A B B A, and returns each one's parts.
// Each fits the calls of a turn to its own budget, so a slow one takes no samples from a quick one.
func TakeTurns(callers ...Caller) ([][]Calls, error) {
	takers := make([]*turnTaker, len(callers))
	for i, c := range callers {
		takers[i] = &turnTaker{Caller: c}
		if _, err := takers[i].call(max(c.WarmupCalls, 1), 0); err != nil {
			return nil, err
		}
		takers[i].spent = 0
	}
	for round := 0; round%2 == 1 || slices.ContainsFunc(takers, (*turnTaker).wantsMore); round++ {
		for _, i := range turnOrder(round, len(takers)) {
			if takers[i].exhausted() {
				continue
			}
			if err := takers[i].turn(); err != nil {
				return nil, err
			}
		}
	}
	parts := make([][]Calls, len(takers))
	for i, t := range takers {
		parts[i] = t.parts
	}
	return parts, nil
}

func (t *turnTaker) call(untimed, timed int) ([][]float64, error) {
	start := time.Now()
	seconds, err := t.Call(untimed, timed)
	took := max(time.Since(start), time.Microsecond)
	t.cost, t.spent = took/time.Duration(untimed+timed), t.spent+took
	return seconds, err
}

func (t *turnTaker) turn() error {
	turns, samples := t.taken()
	left := float64(max(minSamples-turns, 1))
	forTail := min(math.Ceil(float64(tailSamples-samples)/left), float64(t.TailBudget-t.spent)/left/float64(t.cost))
	calls := max(float64(t.Budget)/minSamples/float64(t.cost), forTail, 1)
	// An untimed call refills the caches after another's turn.
	untimed := 0
	if t.cost < refillMatters {
		untimed = 1
	}
	byPart, err := t.call(untimed, int(min(calls, maxTurnCalls)))
	if err != nil {
		return err
	}
	if t.parts == nil {
		t.parts = make([]Calls, len(byPart))
	}
	for i, seconds := range byPart {
		part := &t.parts[i]
		part.Calls, part.Seconds, part.Turns.Seconds = 1, append(part.Seconds, seconds...), append(part.Turns.Seconds, Median(seconds))
	}
	return nil
}

func (t *turnTaker) taken() (turns, samples int) {
	if t.parts == nil {
		return 0, 0
	}
	return len(t.parts[0].Turns.Seconds), len(t.parts[0].Seconds)
}

func (t *turnTaker) hasEnough() bool {
	turns, samples := t.taken()
	if turns >= minSamples {
		return samples >= tailSamples || t.spent >= t.TailBudget
	}
	return turns >= minSlowSamples && slices.ContainsFunc(t.parts, func(c Calls) bool { return Median(c.Seconds) > slowSample.Seconds() })
}

func (t *turnTaker) exhausted() bool {
	_, samples := t.taken()
	return t.hasEnough() && t.spent >= t.Budget || samples >= maxSamples
}

func (t *turnTaker) wantsMore() bool {
	return !t.exhausted() && (!t.hasEnough() || slices.ContainsFunc(t.parts, func(c Calls) bool { return !Summarize(c.Seconds).Settled() }))
}
