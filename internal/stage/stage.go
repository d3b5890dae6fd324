// Package stage is a run's loop: ask a suite for its next cases, run them, keep the records, and ask again.
package stage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

// A Stage runs cases one at a time, so that none disturbs another's figures.
type Stage struct {
	Workers *cluster.Pool
	// Timeout bounds each case.
	Timeout time.Duration
	// Starting is told of each case, with how many have ended and how many are known of in all.
	Starting func(c suite.Case, ended, total int)
	// Keep stores records, and returns all that the run has. Its error ends the run.
	Keep func([]result.Record) (sofar []result.Record, err error)
}

// Run returns an error only if it stopped early: because ctx ended, or records could not be kept.
// A case that fails leaves error records, and the run goes on.
func (s Stage) Run(ctx context.Context, sofar []result.Record, suites ...suite.Suite) error {
	var (
		err   error
		ended int
		last  result.Place
	)
	for i, current := range suites {
		for batch := current.Next(sofar); len(batch) > 0; batch = current.Next(sofar) {
			total := ended + len(batch)
			for _, later := range suites[i:] {
				total += later.Remaining()
			}
			for _, c := range batch {
				if ended > 0 && c.At() != last {
					s.release(last)
				}
				last = c.At()
				s.Starting(c, ended, total)
				records := RunCase(ctx, c, s.Workers, s.Timeout)
				// A fault leaves a GPU's context unusable, so the next case gets a new process.
				if slices.ContainsFunc(records, func(r result.Record) bool { return r.Status == result.Error }) {
					s.release(c.At())
				}
				if sofar, err = s.Keep(records); err != nil {
					return err
				}
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				ended++
			}
		}
		s.Workers.ReleaseAll()
	}
	return nil
}

// release has nothing to do for a case that spans the fleet.
func (s Stage) release(at result.Place) {
	if at.Host != "" {
		s.Workers.Node(at.Host).Release(at.Device)
	}
}

// RunCase gives a case that fails, or overruns the timeout, error records.
func RunCase(ctx context.Context, c suite.Case, workers *cluster.Pool, timeout time.Duration) []result.Record {
	if _, ownTime := c.(suite.SelfTimed); !ownTime {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no result within %v, so the case was ended; --timeout allows longer", timeout))
		defer cancel()
	}
	records, err := c.Run(ctx, workers)
	if err != nil {
		return c.Unfinished(err.Error())
	}
	return records
}
