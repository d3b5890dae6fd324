package moe

import (
	"context"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/moe/results"
)

// A sampler makes a scope's timed calls, and returns the samples of dispatch, combine and each baseline.
type sampler func(*caseRun, *checkScope) (map[string]measure.Calls, error)

// sampleInterleaved is the default sampler. Dispatch and combine take turns with the baselines, so that drift affects all
// alike.
func (s *caseRun) sampleInterleaved(scope *checkScope) (map[string]measure.Calls, error) {
	callers := []measure.Caller{s.sparseCaller(scope)}
	for _, baseline := range scope.Baselines {
		callers = append(callers, s.denseCaller(baseline))
	}
	parts, err := measure.TakeTurns(callers...)
	if err != nil {
		return nil, err
	}
	samples := map[string]measure.Calls{results.Dispatch: parts[0][0], results.Combine: parts[0][1]}
	for i, baseline := range scope.Baselines {
		samples[baseline] = parts[1+i][0]
	}
	return samples, nil
}

// Against runs the case, and times dispatch or combine (as call says) in turns with another program. It also returns both series.
func (c *Case) Against(
	ctx context.Context, call string, other measure.Sampler,
) (records []record.Record, series []measure.Series, err error) {
	records, err = c.run(ctx, func(s *caseRun, scope *checkScope) (last map[string]measure.Calls, err error) {
		series, err = measure.Alternate(func(length time.Duration) (block measure.Series, err error) {
			for start := time.Now(); err == nil && time.Since(start) < length; {
				last, err = s.sampleInterleaved(scope)
				block.Seconds = append(block.Seconds, last[call].Seconds...)
			}
			return block, err
		}, other)
		return last, err
	})
	return records, series, err
}

// sparseCaller times dispatch and combine. It takes the scope's batches in turn, so that the routing changes with every call.
func (s *caseRun) sparseCaller(scope *checkScope) measure.Caller {
	return measure.Caller{
		WarmupCalls: scope.Batches,
		Budget:      s.request.Budget,
		TailBudget:  s.request.TailBudget,
		Call: func(untimed, timed int) ([][]float64, error) {
			var ops []device.Op
			for call := range untimed + timed {
				scope.Last = (scope.Last + 1) % scope.Batches
				ops = append(ops,
					device.Op{Kind: device.Barrier},
					device.Op{Kind: device.Dispatch, Batch: scope.Last, Timed: call >= untimed},
					device.Op{Kind: device.Experts, Batch: scope.Last},
					device.Op{Kind: device.Barrier},
					device.Op{Kind: device.Combine, Batch: scope.Last, Timed: call >= untimed},
				)
			}
			rankResults, err := s.runSparse("timing", ops)
			return slowestTimes(rankResults, 2, timed), err
		},
	}
}

func (s *caseRun) denseCaller(baseline string) measure.Caller {
	return measure.Caller{
		Budget: s.request.Budget,
		Call: func(untimed, timed int) ([][]float64, error) {
			var ops []device.Op
			for call := range untimed + timed {
				ops = append(ops, device.Op{Kind: device.Barrier}, device.Op{Kind: device.Dense, Baseline: baseline, Timed: call >= untimed})
			}
			rankResults, err := s.run("timing the "+baseline+" all-to-all for", device.Schedule{Ops: ops})
			return slowestTimes(rankResults, 1, timed), err
		},
	}
}

// slowestTimes returns the slowest rank's seconds, by part (such as dispatch or combine) and then by call.
func slowestTimes(rankResults []device.RankResult, parts, calls int) [][]float64 {
	seconds := make([][]float64, parts)
	for i := range parts * calls {
		// A clock too coarse to see the call must not make its rate infinite.
		took := time.Nanosecond
		for _, o := range rankResults {
			took = max(took, o.Times[i])
		}
		seconds[i%parts] = append(seconds[i%parts], took.Seconds())
	}
	return seconds
}
