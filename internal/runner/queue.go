package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A queue runs plans in turn, on a lane's nodes or on all nodes.
type queue struct {
	*execution
	agents []*cluster.Agent
	plans  []suite.Plan
	isLane bool
	// isSide marks a queue that runs one plan of a lane beside others, and leaves it to the lane to show its records.
	isSide bool
	// visible are the records that the plans are given: a lane's own, or else the whole run's.
	visible []record.Record
	unshown []record.Record
	// lastPlace is where the previous case ran.
	lastPlace record.Place
}

func (q *queue) run(ctx context.Context) error {
	for _, plan := range q.plans {
		err := q.runPlan(ctx, plan)
		q.show()
		if err != nil {
			return err
		}
		var group sync.WaitGroup
		for _, agent := range q.agents {
			group.Go(agent.ReleaseAll)
		}
		group.Wait()
	}
	return nil
}

func (q *queue) runPlan(ctx context.Context, plan suite.Plan) error {
	if steps, hasSteps := plan.(suite.Steps); hasSteps {
		return q.runSteps(ctx, steps)
	}
	for {
		if err := q.Workers.Outage(ctx, time.Time{}); err != nil {
			return err
		}
		// A node that was lost while idle has failed no case, so it is recorded here. Otherwise the next plan would silently leave it out.
		if losses := q.newlyLostNodes("a pause in its work", nil); losses != nil {
			if err := q.store(losses); err != nil {
				return err
			}
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		before := plan.Remaining()
		batch := plan.Next(q.visible)
		q.count(0, len(batch)+plan.Remaining()-before)
		if len(batch) == 0 {
			return nil
		}
		for _, c := range batch {
			if err := q.runCase(ctx, c); err != nil {
				return err
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			q.count(1, 0)
		}
	}
}

// start announces a case. It returns false for one that is finished already, or whose node is lost.
func (q *queue) start(c suite.Case, id string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	nodeLost := q.isLane && q.lostHosts[c.At().Host]
	if q.checkpoints.finished[id] || nodeLost {
		return false
	}
	q.Starting(c, q.ended, q.total)
	return true
}

func (q *queue) runCase(ctx context.Context, c suite.Case) error {
	var id string
	if q.Resumable {
		id = caseID(c)
	}
	if !q.start(c, id) {
		return nil
	}
	if c.At() != q.lastPlace {
		q.release(q.lastPlace)
	}
	q.lastPlace = c.At()
	started := time.Now()
	records := RunCase(ctx, c, q.Workers, q.Timeout)
	if !slices.ContainsFunc(records, func(r record.Record) bool { return r.Status == record.Error }) {
		return q.store(q.checkpoints.markFinished(records, id))
	}

	// A fault leaves a GPU's context unusable, so the next case gets a new process.
	q.release(c.At())
	for _, agent := range q.agents {
		agent.AwaitIfQuiet(ctx)
	}
	// A case that was interrupted leaves no errors, so that a resumed run does it again.
	if err := q.Workers.Outage(ctx, started); err != nil {
		return cmp.Or(q.store(hardwareFaults(records)), err)
	}
	// A scheduler that ends the job ends the agents too, which is no fault of their nodes.
	blamesNode := slices.ContainsFunc(records, isUnreachable)
	isResumable := id != ""
	if ctx.Err() != nil && (isResumable || blamesNode) {
		return q.store(hardwareFaults(records))
	}
	losses := q.newlyLostNodes(c.Title(), records)
	q.attributeErrors(records, losses)
	return q.store(append(q.checkpoints.markFinished(records, id), losses...))
}

// release ends the worker of a device. A case that spans the fleet has no host, and so no such worker.
func (q *queue) release(at record.Place) {
	for _, agent := range q.agents {
		if agent.Host == at.Host {
			agent.Release(at.Device)
		}
	}
}

func (q *queue) store(records []record.Record) error {
	stored, err := q.writer.write(records)
	if q.isLane {
		q.visible = append(q.visible, records...)
	} else {
		q.visible = stored
	}
	q.unshown = append(q.unshown, records...)
	// Parallel lanes show a whole plan at a time, so that their rows do not interleave.
	isAlone := !q.isLane || len(q.Lanes) == 1
	if isAlone && !q.isSide {
		q.show()
	}
	return err
}

func (q *queue) show() {
	if q.Show != nil && len(q.unshown) > 0 {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.Show(q.unshown)
	}
	q.unshown = nil
}
