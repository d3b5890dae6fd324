package moe

import (
	"context"
	"time"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// A sampler plays a scene, and returns the samples of dispatch, combine and each of its baselines.
type sampler func(*session, *scene) (map[string]measure.Calls, error)

func (s *session) takeTurns(sc *scene) (map[string]measure.Calls, error) {
	callers := []measure.Caller{s.sparseCaller(sc)}
	for _, baseline := range sc.Baselines {
		callers = append(callers, s.denseCaller(baseline))
	}
	parts, err := measure.TakeTurns(callers...)
	if err != nil {
		return nil, err
	}
	samples := map[string]measure.Calls{result.Dispatch: parts[0][0], result.Combine: parts[0][1]}
	for i, baseline := range sc.Baselines {
		samples[baseline] = parts[1+i][0]
	}
	return samples, nil
}

// Against is Run, with one of the calls timed in turns with a rival. It also returns that call's series and the rival's.
func (c *Case) Against(ctx context.Context, call string, rival measure.Side) (records []result.Record, series []measure.Series, err error) {
	records, err = c.run(ctx, func(s *session, sc *scene) (last map[string]measure.Calls, err error) {
		series, err = measure.Alternate(func(length time.Duration) (block measure.Series, err error) {
			for start := time.Now(); err == nil && time.Since(start) < length; {
				last, err = s.takeTurns(sc)
				block.Seconds = append(block.Seconds, last[call].Seconds...)
			}
			return block, err
		}, rival)
		return last, err
	})
	return records, series, err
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
