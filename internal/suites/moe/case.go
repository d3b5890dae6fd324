package moe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

const (
	// The timed calls take usualBatches in turn, or two where one's tokens are over largeBatchBytes.
	usualBatches    = 4
	largeBatchBytes = 16 << 20
)

// A Case is one configuration: dispatch, combine and the dense baselines.
type Case struct {
	job      *job
	model    string
	workload workload
	census   census
}

// newCase refuses a configuration that cannot be, or does not fit.
func (j *job) newCase(shape preset, tokens int) (*Case, error) {
	r, ranks := j.request, len(j.Ranks)
	w := workload{Routing: r.Routing, MaxNodes: shape.maxNodes, Seed: r.Seed, Layer: device.Layer{
		Ranks: ranks, DP: cmp.Or(r.DP, ranks), Experts: shape.Experts, TopK: shape.TopK, Hidden: shape.Hidden, Tokens: tokens,
		In: r.In, Expert: r.Expert, Out: r.Out, Batches: usualBatches,
	}}
	if int64(tokens)*w.TokenBytes() > largeBatchBytes {
		w.Batches = 2
	}
	if w.Capacity = tokens * w.DP; r.Capacity > 0 {
		w.Capacity = int(min(math.Ceil(r.Capacity*w.meanRows()), float64(w.Capacity)))
	}
	if rows := w.LocalExperts() * w.Capacity; rows > device.MaxExpertRows {
		return nil, suite.BadInputf("%s would give a rank %d rows for its experts, and the limit is %d; --capacity makes them fewer", w.title(), rows, device.MaxExpertRows)
	}
	if err := j.limitNodes(&w); err != nil {
		return nil, err
	}
	c := &Case{job: j, model: shape.model, workload: w}
	// What is far too large is refused before its routes are drawn.
	if err := c.fits(); err != nil {
		return nil, err
	}
	c.census = w.census(j.near)
	return c, c.fits()
}

// limitNodes wants room for a token's experts on any nodes that it may start with.
func (j *job) limitNodes(w *workload) error {
	if w.MaxNodes == 0 {
		return nil
	}
	for _, r := range j.Ranks {
		w.Nodes = append(w.Nodes, r.Node)
	}
	nodes := partition.By(j.Ranks, placement.ByNode)
	slices.SortFunc(nodes, func(a, b []*placement.Rank) int { return len(a) - len(b) })
	if held := len(slices.Concat(nodes[:min(w.MaxNodes, len(nodes))]...)) * w.LocalExperts(); held < w.TopK {
		return suite.BadInputf("a token's %d experts cannot be within %s, which may hold only %d; raise --max-nodes", w.TopK, human.Plural(w.MaxNodes, "node"), held)
	}
	return nil
}

func (w workload) title() string {
	return fmt.Sprintf("%s of (%d, %d, %d) at EP=%d", human.Plural(w.Tokens, "token"), w.Experts, w.TopK, w.Hidden, w.Ranks)
}

// At has no device, as the workers are the job's.
func (c *Case) At() record.Place { return record.Place{Host: c.job.Ranks[0].At().Host} }

// Title names the case in a few words.
func (c *Case) Title() string { return c.workload.title() }

// Run returns the records of dispatch, combine and each baseline. An overflow is the one error that leaves the job whole.
func (c *Case) Run(ctx context.Context, _ *cluster.Pool) ([]record.Record, error) {
	return c.run(ctx, (*session).takeTurns)
}

func (c *Case) run(ctx context.Context, sample sampler) ([]record.Record, error) {
	if err := c.census.overflow(c.workload); err != nil {
		return nil, err
	}
	s := &session{job: c.job, workload: c.workload, ctx: ctx, title: c.Title()}
	records, err := c.measure(s, sample)
	if _, overflowed := errors.AsType[*device.OverflowError](err); err == nil || overflowed {
		if lost := s.close(); lost != nil {
			s.Broken, err = true, lost
		}
	} else {
		s.Broken = true
	}
	return records, err
}

func (c *Case) measure(s *session, sample sampler) ([]record.Record, error) {
	started := time.Now()
	if !s.Started() {
		if err := s.start(s.ctx); err != nil {
			return nil, err
		}
	}
	if err := s.open(c.census.reach); err != nil {
		return nil, err
	}
	var opened []string
	skipped := maps.Clone(s.unusable)
	for _, baseline := range s.baselines {
		if skipped[baseline] = cmp.Or(skipped[baseline], c.fitsDense(len(opened)+1)); skipped[baseline] != nil {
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
	if err := s.checked(scene{Batches: s.workload.Batches, Baselines: opened}, func(sc *scene) (err error) {
		samples, err = sample(s, sc)
		return err
	}); err != nil {
		return nil, err
	}
	records := c.measured(s, samples, skipped)
	for i := range records {
		records[i].Started = started.UTC().Truncate(time.Millisecond)
	}
	return records, nil
}

// Unfinished gives dispatch and combine an error record.
func (c *Case) Unfinished(reason string) []record.Record {
	records := []record.Record{c.record(record.Dispatch, record.Error, reason), c.record(record.Combine, record.Error, reason)}
	for _, baseline := range c.job.baselines {
		records = append(records, c.record(baseline, record.Skipped, "dispatch and combine did not finish"))
	}
	return records
}
