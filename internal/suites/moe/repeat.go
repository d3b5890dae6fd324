package moe

import (
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

// classify returns the status and reason of a dispatch or a combine that was wrong. Neither has a plainer kernel.
func (s *session) classify(output, reason string) (record.Status, string) {
	// One rank's kernel writes into another's memory, so any untested card may be the cause.
	untested := slices.IndexFunc(s.Ranks, func(r *placement.Rank) bool { return !suite.KernelsTestedOn(r.Info) })
	if untested < 0 {
		return record.Wrong, reason
	}
	// The timed calls ended on any batch, so the repeats are compared with each other. They keep flaws of their own.
	again := *s
	if err := again.repeat(); err != nil {
		return record.Wrong, reason + "; a repeat failed: " + err.Error()
	}
	if again.objection(output) == "" {
		return record.Wrong, reason + "; a repeat was right"
	}
	return suite.WrongResult{
		Device: s.Ranks[untested].Info,
		Reason: reason,
		Repeat: again.repeat,
		Bits: func() (bits string, _ error) {
			for _, ofRank := range again.flaws {
				bits += fmt.Sprintln(ofRank[output].Bits)
			}
			return bits, nil
		},
	}.Classify()
}

// repeat runs and checks every batch anew.
func (s *session) repeat() error {
	s.forgetFlaws()
	if err := s.verify(nil); err != nil {
		return err
	}
	for last := 1; last < s.workload.Batches; last++ {
		err := s.checked(scene{Batches: last + 1, Last: last}, func(*scene) error {
			var moves []device.Op
			for batch := range last + 1 {
				moves = append(moves, iteration(batch, false)...)
			}
			_, err := s.sparse("repeating", moves)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
