package moe

import (
	"time"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// time returns the samples of dispatch, combine and each baseline, and checks what the timed calls leave behind.
func (s *session) time(baselines []string) (samples map[string]measure.Calls, err error) {
	samples = map[string]measure.Calls{}
	return samples, s.checked(scene{Batches: s.workload.Batches, Baselines: baselines}, func(sc *scene) error {
		callers := []measure.Caller{s.sparseCaller(sc)}
		for _, baseline := range baselines {
			callers = append(callers, s.denseCaller(baseline))
		}
		parts, err := measure.TakeTurns(callers...)
		if err != nil {
			return err
		}
		samples[result.Dispatch], samples[result.Combine] = parts[0][0], parts[0][1]
		for i, baseline := range baselines {
			samples[baseline] = parts[1+i][0]
		}
		return nil
	})
}

// sparseCaller takes the scene's batches in turn, so that the routing changes with every call.
func (s *session) sparseCaller(sc *scene) measure.Caller {
	return measure.Caller{
		WarmupCalls: sc.Batches, Budget: s.request.Budget, TailBudget: s.request.TailBudget,
		Call: func(untimed, timed int) ([][]float64, error) {
			var moves []op.Move
			for call := range untimed + timed {
				sc.Last = (sc.Last + 1) % sc.Batches
				moves = append(moves,
					op.Move{Step: op.Barrier}, op.Move{Step: op.Dispatch, Batch: sc.Last, Timed: call >= untimed}, op.Move{Step: op.Experts, Batch: sc.Last},
					op.Move{Step: op.Barrier}, op.Move{Step: op.Combine, Batch: sc.Last, Timed: call >= untimed})
			}
			outcomes, err := s.sparse("timing", moves)
			return longest(outcomes, 2, timed), err
		},
	}
}

func (s *session) denseCaller(baseline string) measure.Caller {
	return measure.Caller{
		Budget: s.request.Budget,
		Call: func(untimed, timed int) ([][]float64, error) {
			var moves []op.Move
			for call := range untimed + timed {
				moves = append(moves, op.Move{Step: op.Barrier}, op.Move{Step: op.Dense, Baseline: baseline, Timed: call >= untimed})
			}
			outcomes, err := s.run("timing the "+baseline+" all-to-all for", op.Script{Moves: moves})
			return longest(outcomes, 1, timed), err
		},
	}
}

// longest has the seconds of the rank that took longest, by part and then by call.
func longest(outcomes []op.Outcome, parts, calls int) [][]float64 {
	seconds := make([][]float64, parts)
	for i := range parts * calls {
		// A clock too coarse to see the call must not make its rate infinite.
		took := time.Nanosecond
		for _, o := range outcomes {
			took = max(took, o.Times[i])
		}
		seconds[i%parts] = append(seconds[i%parts], took.Seconds())
	}
	return seconds
}
