package stage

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

// A track runs suites in turn, on a lane's nodes or on all.
type track struct {
	*performance
	agents []*cluster.Agent
	suites []suite.Plan
	// apart is set for a lane, whose sofar is its own.
	apart   bool
	sofar   []record.Record
	unshown []record.Record
	last    record.Place
}

func (t *track) run(ctx context.Context) error {
	for _, current := range t.suites {
		err := t.runSuite(ctx, current)
		if t.show(); err != nil {
			return err
		}
		var all sync.WaitGroup
		for _, agent := range t.agents {
			all.Go(agent.ReleaseAll)
		}
		all.Wait()
	}
	return nil
}

func (t *track) runSuite(ctx context.Context, current suite.Plan) error {
	for {
		if err := t.Workers.Outage(ctx, time.Time{}); err != nil {
			return err
		}
		// A node that went while it was idle has spoiled no case, and a suite that is planned now would do without it unremarked.
		if losses := t.losses("a pause in its work", nil); losses != nil {
			if err := t.keep(losses); err != nil {
				return err
			}
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		before := current.Remaining()
		batch := current.Next(t.sofar)
		t.locked(func() { t.total += len(batch) + current.Remaining() - before })
		if len(batch) == 0 {
			return nil
		}
		for _, c := range batch {
			if err := t.runCase(ctx, c); err != nil {
				return err
			} else if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			t.locked(func() { t.ended++ })
		}
	}
}

func (t *track) runCase(ctx context.Context, c suite.Case) error {
	var mark string
	if t.Resumable {
		mark = markOf(c)
	}
	var needless bool
	t.locked(func() {
		if needless = t.earlier.has(mark) || t.apart && t.lost[c.At().Host]; !needless {
			t.Starting(c, t.ended, t.total)
		}
	})
	if needless {
		return nil
	}
	if c.At() != t.last {
		t.release(t.last)
	}
	t.last = c.At()
	started := time.Now()
	records := RunCase(ctx, c, t.Workers, t.Timeout)
	var losses []record.Record
	if anyError(records) {
		// A fault leaves a GPU's context unusable, so the next case gets a new process.
		t.release(c.At())
		for _, agent := range t.agents {
			agent.AwaitIfQuiet(ctx)
		}
		// A case that was interrupted leaves no errors, so that a resumed run does it again.
		if err := t.Workers.Outage(ctx, started); err != nil {
			return cmp.Or(t.keep(faultsOf(records)), err)
		}
		// A scheduler that ends the job ends the agents too, which is no fault of their nodes.
		blamesNode := slices.ContainsFunc(records, func(r record.Record) bool { return r.Case == record.Unreachable })
		if ctx.Err() != nil && (mark != "" || blamesNode) {
			return t.keep(faultsOf(records))
		}
		losses = t.losses(c.Title(), records)
		t.attributeErrors(records, losses)
	}
	return t.keep(append(t.earlier.seal(records, mark), losses...))
}

// release has nothing to do for a case that spans the fleet.
func (t *track) release(at record.Place) {
	for _, agent := range t.agents {
		if agent.Host == at.Host {
			agent.Release(at.Device)
		}
	}
}

func (t *track) keep(records []record.Record) error {
	all, err := t.keeper.keep(records)
	if t.apart {
		t.sofar = append(t.sofar, records...)
	} else {
		t.sofar = all
	}
	if t.unshown = append(t.unshown, records...); !t.apart || len(t.Lanes) == 1 {
		t.show()
	}
	return err
}

func (t *track) show() {
	if t.Show != nil && len(t.unshown) > 0 {
		t.locked(func() { t.Show(t.unshown) })
	}
	t.unshown = nil
}
