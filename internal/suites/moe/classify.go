package moe

import (
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

// classify returns the status and reason of a dispatch or a combine that was wrong. On a GPU that our kernels are untested on,
// it repeats the calls to separate a bug of ours from a fault of the hardware. Neither call has a simpler kernel to compare with.
func (s *caseRun) classify(output, reason string) (record.Status, string) {
	// One rank's kernel writes into another's memory, so any untested card may be the cause.
	untested := slices.IndexFunc(s.Ranks, func(r *placement.Rank) bool { return !suite.KernelsTestedOn(r.Info) })
	if untested < 0 {
		return record.Wrong, reason
	}
	// The timed calls ended on any batch, so the repeats are compared with each other. They keep mismatches of their own.
	again := *s
	if err := again.repeat(); err != nil {
		return record.Wrong, reason + "; a repeat failed: " + err.Error()
	}
	if again.wrongReason(output) == "" {
		return record.Wrong, reason + "; a repeat was right"
	}
	return suite.WrongResult{
		Device: s.Ranks[untested].Info,
		Reason: reason,
		Repeat: again.repeat,
		Bits: func() (bits string, _ error) {
			for _, ofRank := range again.mismatches {
				bits += fmt.Sprintln(ofRank[output].Bits)
			}
			return bits, nil
		},
	}.Classify()
}

// repeat runs and checks every batch anew.
func (s *caseRun) repeat() error {
	s.resetMismatches()
	if err := s.verify(nil); err != nil {
		return err
	}
	for last := 1; last < s.workload.Batches; last++ {
		err := s.runChecked(checkScope{Batches: last + 1, Last: last}, func(*checkScope) error {
			var ops []device.Op
			for batch := range last + 1 {
				ops = append(ops, iteration(batch, false)...)
			}
			_, err := s.runSparse("repeating", ops)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
