package cpu

import (
	"slices"
	"time"

	"ridgeline/internal/device"
)

const (
	trialRounds = 5
	// trialBudget ends the trials early, after a whole round.
	trialBudget = 250 * time.Millisecond
)

// fastest times the candidate kernels in turn and returns the fastest. It is for choices that the CPU's features do not decide.
// The losers are simply dropped, so no candidate may need a Release. The output is left poisoned.
func (d *cpuDevice) fastest(candidates []*device.Kernel, output device.Buffer) (*device.Kernel, error) {
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	// The first candidate must not pay for the output's page faults.
	output.(*buffer).firstTouch()
	best := make([]time.Duration, len(candidates))
	start := time.Now()
	for round := 0; round < trialRounds && time.Since(start) < trialBudget; round++ {
		for i, k := range candidates {
			took, err := d.Time(k.Launch, 1)
			if err != nil {
				return nil, err
			}
			if round == 0 || took < best[i] {
				best[i] = took
			}
		}
	}
	return candidates[slices.Index(best, slices.Min(best))], output.Poison()
}
