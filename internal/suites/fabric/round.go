package fabric

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/linkpeers"
)

// This file runs one step of a round: the same test at once on many pairs of hosts. A point is one test at one message size and QP
// count. A rail is one tested port of a node, which meets the same port of other nodes. A note is a record about a node or a port, and
// not about a link.

// A Trial is one point on one link. One-way traffic flows From one rail To the other.
type Trial struct {
	Point
	From, To *Rail
	// FromHost uses host memory, even where there are GPUs.
	FromHost bool
}

type trialID struct {
	Point
	from, to record.Place
}

func (t Trial) id() trialID { return trialID{Point: t.Point, from: t.From.Place, to: t.To.Place} }

// A hangID identifies a test on a link, to remember that it hung. It is the same for both directions, since each needs the other for
// its acknowledgements.
type hangID struct {
	test string
	a, b *Rail
}

func (t Trial) hangID() hangID {
	if cmp.Or(t.From.node.index-t.To.node.index, t.From.number-t.To.number) < 0 {
		return hangID{test: t.Test, a: t.From, b: t.To}
	}
	return hangID{test: t.Test, a: t.To, b: t.From}
}

// A PairBatch is the trials that run at once between two hosts: one point, in one direction, on each of their rails.
type PairBatch struct {
	Trials             []Trial
	engine             engine
	Duration, Deadline time.Duration
	// Exclusive is set for a retest, during which its two hosts run nothing else.
	Exclusive bool
	// Heading introduces the raw output in the logs.
	Heading string
	// barrier starts it together with the other batches.
	barrier batchBarrier
}

// A Report is the result of a batch.
type Report struct {
	// Outcomes are in the order of the trials.
	Outcomes []Outcome
	// Notes are records of the nodes themselves: their kernel logs, and their loss.
	Notes []record.Record
}

// An Outcome is the result of a trial. It has either metrics or a fault. Its counters are those that rose at each end.
type Outcome struct {
	Metrics                  map[string]float64
	Fault                    *Fault
	FromCounters, ToCounters string
	Labels, Warnings         []string
}

// A Runner measures links.
type Runner interface {
	// RunAll runs the batches at once, and returns a report for each. They have no host in common.
	RunAll(ctx context.Context, batches []PairBatch) []Report
	// Counters reads the error counters of the rails, which are listed by node.
	Counters(ctx context.Context, byNode [][]*Rail) Counters
}

// RunAll runs the batches at once.
func (r *Remote) RunAll(ctx context.Context, batches []PairBatch) []Report {
	reports := make([]Report, len(batches))
	var all, ready sync.WaitGroup
	for i := range batches {
		batches[i].barrier = newBatchBarrier(&ready)
	}
	for i, batch := range batches {
		all.Go(func() {
			defer batch.barrier.leave()
			reports[i] = r.Run(ctx, batch)
		})
	}
	all.Wait()
	return reports
}

// A roundCase is one step of a round, as a suite.Case. It runs a batch on each pair of hosts, all at once.
type roundCase struct {
	*Plan
	title          string
	round, attempt int
	// trials returns each pair's trials. It is nil in the last case, which has the notes and reads the counters.
	trials func() [][]Trial
	notes  []record.Record
	// load is the records' linkpeers.DetailLoad, in a round that tests for congestion. Otherwise it is "".
	load string
	// review, if set, may replace the records of the links.
	review func([]record.Record) []record.Record
}

func (c *roundCase) At() record.Place { return record.Place{} }

func (c *roundCase) Title() string {
	if c.round == 0 {
		return c.title
	}
	return fmt.Sprintf("round %d, %s", c.round, c.title)
}

// SetsOwnDeadlines marks a case that sets a deadline for each process, so that one hung pair fails alone.
func (c *roundCase) SetsOwnDeadlines() {}

// Unfinished returns no record for a case that was interrupted, so that a resumed run does it again.
func (c *roundCase) Unfinished(string) []record.Record { return nil }

func (c *roundCase) Run(ctx context.Context, _ *cluster.Pool) ([]record.Record, error) {
	if c.trials == nil {
		return append(c.notes, c.damagedPorts(ctx)...), nil
	}
	if c.firstCounters == nil {
		c.firstCounters = c.readCounters(ctx)
	}
	started := time.Now().UTC().Truncate(time.Millisecond)
	heading := fmt.Sprintf("%s, %s", started.Format(time.RFC3339), c.Title())
	var (
		records, skipped []record.Record
		batches          []PairBatch
		trialCount       int
	)
	stamp := func(r record.Record) record.Record {
		r.Started = started
		r.Round = c.round
		r.Attempt = c.attempt
		return r
	}
	for _, trials := range c.trials() {
		runnable := make([]Trial, 0, len(trials))
		for _, t := range trials {
			hung := c.hung[t.hangID()]
			if hung && c.attempt == 0 {
				skipped = append(skipped, stamp(c.skippedAfterHang(t)))
			}
			if !hung && t.From.node.canRun(t.Point) && t.To.node.canRun(t.Point) {
				runnable = append(runnable, t)
			}
		}
		trialCount += len(runnable)
		if len(runnable) > 0 {
			batches = append(batches, PairBatch{
				Trials: runnable, engine: c.request.engine(), Duration: c.request.duration(), Deadline: c.request.deadline(runnable[0].Point),
				Exclusive: c.attempt > 0, Heading: heading,
			})
		}
	}
	reports := c.runner.RunAll(ctx, batches)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	load := c.load
	if load == "" && c.attempt > 0 && len(batches) > 1 {
		load = linkpeers.LoadShared
	}
	notes := c.notes
	records = slices.Grow(records, trialCount)
	for i, report := range reports {
		for k, t := range batches[i].Trials {
			outcome := report.Outcomes[k]
			records = append(records, stamp(withLoad(c.record(t, outcome), load)))
			if outcome.Fault != nil && outcome.Fault.Hung {
				c.hung[t.hangID()] = true
			}
		}
		for _, note := range report.Notes {
			notes = append(notes, stamp(note))
			if note.Case == record.Unreachable {
				c.byHost[note.At.Host].lost = true
			}
		}
	}
	if c.review != nil {
		records = c.review(records)
	}
	return append(append(records, skipped...), notes...), nil
}

// withLoad stores in a retest's record what ran beside it, unless load is "".
func withLoad(r record.Record, load string) record.Record {
	if load == "" {
		return r
	}
	if r.Details == nil {
		r.Details = map[string]string{}
	}
	r.Details[linkpeers.DetailLoad] = load
	return r
}
