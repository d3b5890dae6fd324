package moe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/rankjob"
	"ridgeline/internal/suites/moe/results"
)

const (
	// The timed calls take defaultBatches batches in turn, or two where a batch's tokens are over largeBatchBytes.
	defaultBatches  = 4
	largeBatchBytes = 16 << 20
)

// A Case is one configuration: dispatch, combine and the dense baselines.
type Case struct {
	job        *job
	model      string
	workload   workload
	routeStats routeStats
}

// newCase returns the case of a shape at a count of tokens, or a suite.BadInput if it is impossible or does not fit in memory.
func (j *job) newCase(shape preset, tokens int) (*Case, error) {
	r := j.request
	w := workload{Routing: r.Routing, MaxNodes: shape.maxNodes, Seed: r.Seed}
	w.DispatchShape = device.DispatchShape{
		Ranks:   len(j.Ranks),
		DP:      cmp.Or(r.DP, len(j.Ranks)),
		Experts: shape.Experts,
		TopK:    shape.TopK,
		Hidden:  shape.Hidden,
		Tokens:  tokens,
		In:      r.In,
		Expert:  r.Expert,
		Out:     r.Out,
		Batches: defaultBatches,
	}
	if int64(tokens)*w.TokenBytes() > largeBatchBytes {
		w.Batches = 2
	}
	w.Capacity = tokens * w.DP
	if r.Capacity > 0 {
		w.Capacity = int(min(math.Ceil(r.Capacity*w.meanRows()), float64(w.Capacity)))
	}
	if rows := w.LocalExperts() * w.Capacity; rows > device.MaxExpertRows {
		return nil, suite.BadInputf("%s would give a rank %d rows for its experts, and the limit is %d; --capacity makes them fewer",
			w.title(), rows, device.MaxExpertRows)
	}
	if w.MaxNodes > 0 {
		var err error
		if w.RankNodes, err = j.RankNodes(w.MaxNodes, w.LocalExperts(), w.TopK); err != nil {
			return nil, err
		}
	}
	c := &Case{job: j, model: shape.model, workload: w}
	// What is far too large is refused before its routes are drawn.
	if err := c.checkMemory(); err != nil {
		return nil, err
	}
	c.routeStats = w.routeStats(j.IsIntraNode)
	return c, c.checkMemory()
}

func (w workload) title() string {
	return fmt.Sprintf("%s of (%d, %d, %d) at EP=%d", human.Plural(w.Tokens, "token"), w.Experts, w.TopK, w.Hidden, w.Ranks)
}

// Job returns the workers that run the case.
func (c *Case) Job() *rankjob.Job { return &c.job.Job }

// At returns the first rank's host. It names no device, since the case uses the job's workers and not a device's.
func (c *Case) At() record.Place { return record.Place{Host: c.job.Ranks[0].At().Host} }

// Title names the case in a few words.
func (c *Case) Title() string { return c.workload.title() }

// Run returns the records of dispatch, combine and each baseline. Any error but a *device.OverflowError leaves the job broken.
func (c *Case) Run(ctx context.Context, _ *cluster.Pool) ([]record.Record, error) {
	return c.run(ctx, (*caseRun).sampleInterleaved)
}

// run is Run, with the sampler that makes the timed calls.
func (c *Case) run(ctx context.Context, sample sampler) ([]record.Record, error) {
	if err := c.routeStats.overflow(c.workload); err != nil {
		return nil, err
	}
	s := &caseRun{job: c.job, workload: c.workload, ctx: ctx, title: c.Title()}
	records, err := c.measure(s, sample)
	_, overflowed := errors.AsType[*device.OverflowError](err)
	if err != nil && !overflowed {
		s.Broken = true
		return records, err
	}
	if closeErr := s.close(); closeErr != nil {
		s.Broken = true
		return records, closeErr
	}
	return records, err
}

// measure allocates the buffers, opens the baselines that fit, verifies every output, and then times and checks them.
func (c *Case) measure(s *caseRun, sample sampler) ([]record.Record, error) {
	started := time.Now()
	if !s.Started() {
		if err := s.start(s.ctx); err != nil {
			return nil, err
		}
	}
	if err := s.open(c.routeStats.maxRows); err != nil {
		return nil, err
	}
	var opened []string
	skipped := maps.Clone(s.unavailable)
	for _, baseline := range s.baselines {
		skipped[baseline] = cmp.Or(skipped[baseline], c.checkDenseMemory(len(opened)+1))
		if skipped[baseline] != nil {
			continue
		}
		refusal, err := s.openDense(baseline)
		switch {
		case err != nil:
			return nil, err
		case refusal == nil:
			opened = append(opened, baseline)
		case baseline == device.DenseNVSHMEM:
			// Its heap has a size of its own, which may be too small on a healthy card.
			skipped[baseline] = refusal
		default:
			skipped[baseline] = failedToOpen{refusal}
		}
	}
	if err := s.verify(opened); err != nil {
		return nil, err
	}
	var samples map[string]measure.Calls
	timeCalls := func(scope *checkScope) (err error) {
		samples, err = sample(s, scope)
		return err
	}
	if err := s.runChecked(checkScope{Batches: s.workload.Batches, Baselines: opened}, timeCalls); err != nil {
		return nil, err
	}
	records := c.resultRecords(s, samples, skipped)
	for i := range records {
		records[i].Started = started.UTC().Truncate(time.Millisecond)
	}
	return records, nil
}

// Unfinished gives dispatch and combine an error record.
func (c *Case) Unfinished(reason string) []record.Record {
	records := []record.Record{c.record(results.Dispatch, record.Error, reason), c.record(results.Combine, record.Error, reason)}
	for _, baseline := range c.job.baselines {
		records = append(records, c.record(baseline, record.Skipped, "dispatch and combine did not finish"))
	}
	return records
}
