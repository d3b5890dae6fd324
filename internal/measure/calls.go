package measure

import (
	"math"
	"slices"
	"time"
)

// This file samples operations whose calls are timed one by one, such as MoE dispatch, so that a 99th percentile (the tail) can be
// reported. When several are compared they take turns, and a turn is a run of calls to one of them.

const (
	// tailSamples is the fewest samples that give a 99th percentile.
	tailSamples = 100
	// maxTurnCalls keeps a turn within a GPU's launch queue.
	maxTurnCalls = 64
)

// A Caller is an operation that the ranks of a job time themselves. Each of its calls is a sample.
type Caller struct {
	// Call makes the untimed calls and then the timed ones. A call may have several timed parts,
	// so it returns the seconds by part and then by call.
	Call func(untimed, timed int) ([][]float64, error)
	// WarmupCalls is the number of untimed calls before the first sample. At least one is made.
	WarmupCalls int
	// Budget ends sampling even if the median has not settled. Sampling may go on for up to TailBudget, to collect enough samples for
	// a 99th percentile.
	Budget, TailBudget time.Duration
}

// Calls are the samples of one timed part of a Caller, one for each call.
type Calls struct {
	Series
	// Turns has the median of each turn, for Speedup.
	Turns Series
}

// P99 returns the 99th percentile, by nearest rank, if there are enough samples.
func (c Calls) P99() (seconds float64, known bool) {
	if len(c.Seconds) < tailSamples {
		return 0, false
	}
	rank := (99*len(c.Seconds) + 99) / 100 // 99% of the samples, rounded up
	return slices.Sorted(slices.Values(c.Seconds))[rank-1], true
}

// A callSampler is a Caller and the samples taken from it so far.
type callSampler struct {
	Caller
	parts []Calls
	// cost is the wall time of one call in the last turn, overheads included. spent is the total since the warm-up.
	cost, spent time.Duration
}

// TakeTurns samples the callers in turn, A B B A, and returns each one's parts.
// Each fits the calls of a turn to its own budget, so a slow one takes no samples from a quick one.
func TakeTurns(callers ...Caller) ([][]Calls, error) {
	samplers := make([]*callSampler, len(callers))
	for i, c := range callers {
		samplers[i] = &callSampler{Caller: c}
		if _, err := samplers[i].call(max(c.WarmupCalls, 1), 0); err != nil {
			return nil, err
		}
		samplers[i].spent = 0
	}
	// Rounds end only in pairs, so that every A B has its B A.
	for round := 0; round%2 == 1 || slices.ContainsFunc(samplers, (*callSampler).wantsMore); round++ {
		for _, i := range turnOrder(round, len(samplers)) {
			if samplers[i].exhausted() {
				continue
			}
			if err := samplers[i].turn(); err != nil {
				return nil, err
			}
		}
	}
	parts := make([][]Calls, len(samplers))
	for i, t := range samplers {
		parts[i] = t.parts
	}
	return parts, nil
}

func (t *callSampler) call(untimed, timed int) ([][]float64, error) {
	start := time.Now()
	seconds, err := t.Call(untimed, timed)
	took := max(time.Since(start), time.Microsecond)
	t.cost = took / time.Duration(untimed+timed)
	t.spent += took
	return seconds, err
}

// turn takes one turn's samples: as many as the budget allows, or as the tail needs.
func (t *callSampler) turn() error {
	turns, samples := t.taken()
	turnsLeft := float64(max(minSamples-turns, 1))
	tailNeeds := math.Ceil(float64(tailSamples-samples) / turnsLeft)
	tailBudgetAllows := float64(t.TailBudget-t.spent) / turnsLeft / float64(t.cost)
	budgetAllows := float64(t.Budget) / minSamples / float64(t.cost)
	calls := max(budgetAllows, min(tailNeeds, tailBudgetAllows), 1)
	// An untimed call refills the caches after another caller's turn.
	untimed := 0
	if t.cost < maxRefillSample {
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
		part.Calls = 1
		part.Seconds = append(part.Seconds, seconds...)
		part.Turns.Seconds = append(part.Turns.Seconds, Median(seconds))
	}
	return nil
}

func (t *callSampler) taken() (turns, samples int) {
	if t.parts == nil {
		return 0, 0
	}
	return len(t.parts[0].Turns.Seconds), len(t.parts[0].Seconds)
}

// hasEnough reports whether the minimum number of samples has been taken.
func (t *callSampler) hasEnough() bool {
	turns, samples := t.taken()
	if turns >= minSamples {
		return samples >= tailSamples || t.spent >= t.TailBudget
	}
	slow := func(c Calls) bool { return Median(c.Seconds) > slowSample.Seconds() }
	return turns >= minSlowSamples && slices.ContainsFunc(t.parts, slow)
}

func (t *callSampler) exhausted() bool {
	_, samples := t.taken()
	return t.hasEnough() && t.spent >= t.Budget || samples >= maxSamples
}

func (t *callSampler) wantsMore() bool {
	if t.exhausted() {
		return false
	}
	unsettled := func(c Calls) bool { return !Summarize(c.Seconds).Settled() }
	return !t.hasEnough() || slices.ContainsFunc(t.parts, unsettled)
}
