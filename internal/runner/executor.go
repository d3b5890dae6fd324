package runner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// An Executor is a run's loop: it asks a plan for its next cases, runs them, stores the records, and asks again.
// It runs one case at a time on any machine, so that none disturbs another's measurements,
// unless a plan is a suite.Steps and says which of its parts share nothing.
type Executor struct {
	Workers *cluster.Pool
	// Suites gives the scope of each record's suite.
	Suites record.Suites
	// Timeout bounds each case.
	Timeout time.Duration
	// Lanes run in parallel, before anything else.
	Lanes []Lane
	// Resumable marks the end of each case in its records, and skips the cases that the run has finished already.
	Resumable bool
	// Lost, if set, makes the record of a node whose connection has broken. The rest of the node's own cases are then skipped.
	Lost func(host, during string) record.Record
	// Starting is called before each case, with how many have ended and how many are known of in all.
	Starting func(c suite.Case, ended, total int)
	// Keep stores records, and returns all that the run has. Its error ends the run.
	Keep func([]record.Record) (stored []record.Record, err error)
	// Show, if set, is given records once they are stored.
	// It is called after each case, or after each plan if there are several lanes.
	Show func([]record.Record)
}

// A Lane is a sequence of plans that need only the nodes of one machine, and so can run in parallel with other lanes.
// Its plans see only the records of those nodes.
type Lane struct {
	Hosts  []string
	Suites []suite.Plan
}

// An execution is the state of one call of Run.
type execution struct {
	Executor
	checkpoints checkpoints
	writer      batchWriter

	// mu guards the rest, and the calls of Starting and Show.
	mu    sync.Mutex
	ended int
	// total counts the cases that have been handed out, and those that the plans know to be coming.
	total     int
	lostHosts map[string]bool
}

// Run runs the lanes, and then the plans in turn. stored is the records that the run has already.
//
// A case that fails leaves error records, and the run goes on. Run returns an error only if it stopped early:
// because ctx ended, records could not be stored, or the coordinator had an outage.
func (e Executor) Run(ctx context.Context, stored []record.Record, plans ...suite.Plan) error {
	x := &execution{
		Executor:  e,
		writer:    batchWriter{store: e.Keep, stored: stored},
		total:     remainingCases(plans),
		lostHosts: map[string]bool{},
	}
	if e.Resumable {
		x.checkpoints = readCheckpoints(stored, e.Suites)
	}
	for _, lane := range e.Lanes {
		x.total += remainingCases(lane.Suites)
	}
	fleet := &queue{execution: x, agents: e.Workers.Agents(), plans: plans}

	lanes, laneCtx := errgroup.WithContext(ctx)
	for _, lane := range x.laneQueues(stored) {
		lanes.Go(func() error { return lane.run(laneCtx) })
	}
	if err := lanes.Wait(); err != nil {
		return err
	}
	// Describing the nodes may have left workers on nodes that have no lane.
	if len(e.Lanes) > 0 {
		e.Workers.ReleaseAll()
	}
	fleet.visible = x.writer.stored
	return fleet.run(ctx)
}

// laneQueues returns a queue for each lane, with the agents and the stored records of its hosts.
func (x *execution) laneQueues(stored []record.Record) []*queue {
	var queues []*queue
	byHost := map[string]*queue{}
	for _, lane := range x.Lanes {
		q := &queue{execution: x, plans: lane.Suites, isLane: true}
		for _, host := range lane.Hosts {
			byHost[host] = q
		}
		queues = append(queues, q)
	}
	for _, agent := range x.Workers.Agents() {
		if q := byHost[agent.Host]; q != nil {
			q.agents = append(q.agents, agent)
		}
	}
	for i := range stored {
		if q := byHost[stored[i].At.Host]; q != nil && stored[i].Peer == nil {
			q.visible = append(q.visible, stored[i])
		}
	}
	return queues
}

// count adds to the numbers of cases that have ended, and that are known of.
func (x *execution) count(ended, total int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.ended += ended
	x.total += total
}

// RunCase returns a case's records. Those of a case that fails, or overruns the timeout, are errors.
func RunCase(ctx context.Context, c suite.Case, workers *cluster.Pool, timeout time.Duration) []record.Record {
	if _, selfTimed := c.(suite.SelfTimed); !selfTimed {
		overrun := fmt.Errorf("no result within %v, so the case was ended; --timeout allows longer", timeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, overrun)
		defer cancel()
	}
	records, err := c.Run(ctx, workers)
	if err != nil {
		return c.Unfinished(err.Error())
	}
	return records
}
