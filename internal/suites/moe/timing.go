package moe

import (
	"context"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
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
	samples := map[string]measure.Calls{record.Dispatch: parts[0][0], record.Combine: parts[0][1]}
	for i, baseline := range sc.Baselines {
		samples[baseline] = parts[1+i][0]
	}
	return samples, nil
}

// Against is Run, with one of the calls timed in turns with a rival. It also returns that call's series and the rival's.
func (c *Case) Against(ctx context.Context, call string, rival measure.Sampler) (records []record.Record, series []measure.Series, err error) {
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
			var moves []device.Op
			for call := range untimed + timed {
				sc.Last = (sc.Last + 1) % sc.Batches
				moves = append(moves,
					device.Op{Kind: device.Barrier}, device.Op{Kind: device.Dispatch, Batch: sc.Last, Timed: call >= untimed}, device.Op{Kind: device.Experts, Batch: sc.Last},
					device.Op{Kind: device.Barrier}, device.Op{Kind: device.Combine, Batch: sc.Last, Timed: call >= untimed})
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
			var moves []device.Op
			for call := range untimed + timed {
				moves = append(moves, device.Op{Kind: device.Barrier}, device.Op{Kind: device.Dense, Baseline: baseline, Timed: call >= untimed})
			}
			outcomes, err := s.run("timing the "+baseline+" all-to-all for", device.Schedule{Ops: moves})
			return longest(outcomes, 1, timed), err
		},
	}
}

// longest has the seconds of the rank that took longest, by part and then by call.
func longest(outcomes []device.RankResult, parts, calls int) [][]float64 {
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
