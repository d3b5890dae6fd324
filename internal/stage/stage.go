// Package stage is a run's loop: ask a suite for its next cases, run them, keep the records, and ask again.
package stage

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A Stage runs one case at a time on any machine, so that none disturbs another's figures.
type Stage struct {
	Workers *cluster.Pool
	// Timeout bounds each case.
	Timeout time.Duration
	// Lanes run side by side, before anything else.
	Lanes []Lane
	// Resumable marks the end of each case in its records, and passes over the cases whose end the run has already.
	Resumable bool
	// Lost, if set, gives the record of a node whose connection has broken. The rest of its own cases are then left undone.
	Lost func(host, during string) record.Record
	// Starting is told of each case, with how many have ended and how many are known of in all.
	Starting func(c suite.Case, ended, total int)
	// Keep stores records, and returns all that the run has. Its error ends the run.
	Keep func([]record.Record) (sofar []record.Record, err error)
	// Show, if set, gets records once they are kept: a case's, or where there are several lanes, those of a whole suite of one.
	Show func([]record.Record)
}

// A Lane is suites that need only the nodes of one machine, and are told only of those nodes' records.
type Lane struct {
	Hosts  []string
	Suites []suite.Plan
}

// A performance is one call of Run.
type performance struct {
	Stage
	earlier checkpoints
	keeper  keeper

	// mu guards the rest, and the calls of Starting and Show.
	mu sync.Mutex
	// total is the cases that have been handed out, and those that the suites know to be coming.
	ended, total int
	lost         map[string]bool
}

// Run returns an error only if it stopped early: because ctx ended, records could not be kept, or the coordinator had an outage.
// A case that fails leaves error records, and the run goes on.
func (s Stage) Run(ctx context.Context, sofar []record.Record, suites ...suite.Plan) error {
	p := &performance{Stage: s, keeper: keeper{store: s.Keep, sofar: sofar}, lost: map[string]bool{}}
	if s.Resumable {
		p.earlier = readCheckpoints(sofar)
	}
	tracks := p.laneTracks(sofar)
	whole := &track{performance: p, agents: s.Workers.Agents(), suites: suites}
	for _, t := range append(tracks, whole) {
		for _, coming := range t.suites {
			p.total += coming.Remaining()
		}
	}
	lanes, laneCtx := errgroup.WithContext(ctx)
	for _, t := range tracks {
		lanes.Go(func() error { return t.run(laneCtx) })
	}
	if err := lanes.Wait(); err != nil {
		return err
	}
	// The lanes' survey may have left workers on nodes that have no lane.
	if len(tracks) > 0 {
		s.Workers.ReleaseAll()
	}
	whole.sofar = p.keeper.sofar
	return whole.run(ctx)
}

func (p *performance) laneTracks(sofar []record.Record) (tracks []*track) {
	byHost := map[string]*track{}
	for _, lane := range p.Lanes {
		t := &track{performance: p, suites: lane.Suites, apart: true}
		for _, host := range lane.Hosts {
			byHost[host] = t
		}
		tracks = append(tracks, t)
	}
	for _, agent := range p.Workers.Agents() {
		if t := byHost[agent.Host]; t != nil {
			t.agents = append(t.agents, agent)
		}
	}
	for i := range sofar {
		if t := byHost[sofar[i].At.Host]; t != nil && sofar[i].Peer == nil {
			t.sofar = append(t.sofar, sofar[i])
		}
	}
	return tracks
}

func (p *performance) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

// RunCase gives a case that fails, or overruns the timeout, error records.
func RunCase(ctx context.Context, c suite.Case, workers *cluster.Pool, timeout time.Duration) []record.Record {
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

func anyError(records []record.Record) bool {
	return slices.ContainsFunc(records, func(r record.Record) bool { return r.Status == record.Error })
}
