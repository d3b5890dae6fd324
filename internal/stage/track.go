package stage

import (
	"context"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

// lastWords is how long a lost node waits to be blamed. A scheduler that ends a job may end the agents first.
const lastWords = time.Second

// A track runs suites in turn, on a lane's nodes or on all.
type track struct {
	*performance
	agents []*cluster.Agent
	suites []suite.Suite
	// apart is set for a lane, whose sofar is its own.
	apart   bool
	sofar   []result.Record
	unshown []result.Record
	last    result.Place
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

func (t *track) runSuite(ctx context.Context, current suite.Suite) error {
	for {
		// A node that went while it was idle has spoiled no case, and a suite that is planned now would do without it unremarked.
		if losses := t.losses(ctx, "a pause in its work", nil); losses != nil {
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
	records := RunCase(ctx, c, t.Workers, t.Timeout)
	var losses []result.Record
	if anyError(records) {
		// A fault leaves a GPU's context unusable, so the next case gets a new process.
		t.release(c.At())
		// A case that was interrupted leaves no trace, so that a resumed run does it again.
		if losses = t.losses(ctx, c.Title(), records); mark != "" && ctx.Err() != nil {
			return nil
		}
	}
	return t.keep(append(t.earlier.seal(records, mark), losses...))
}

// release has nothing to do for a case that spans the fleet.
func (t *track) release(at result.Place) {
	if i := slices.IndexFunc(t.agents, func(a *cluster.Agent) bool { return a.Host == at.Host }); i >= 0 {
		t.agents[i].Release(at.Device)
	}
}

// losses has a record for each node that has gone since the last look, unless the case has given one.
func (t *track) losses(ctx context.Context, during string, records []result.Record) (losses []result.Record) {
	for _, agent := range t.agents {
		t.locked(func() {
			if t.Lost == nil || t.lost[agent.Host] || agent.Connected() {
				return
			}
			t.lost[agent.Host] = true
			if !slices.ContainsFunc(records, func(r result.Record) bool { return r.Case == result.Unreachable && r.At.Host == agent.Host }) {
				losses = append(losses, t.Lost(agent.Host, during))
			}
		})
	}
	if losses == nil {
		return nil
	}
	select {
	case <-time.After(lastWords):
		return losses
	case <-ctx.Done():
		return nil
	}
}

func (t *track) keep(records []result.Record) error {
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
