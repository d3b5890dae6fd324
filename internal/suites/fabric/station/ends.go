package station

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
)

const (
	// lastWords is how long a server gets to say what it saw, once its client has failed.
	lastWords = 500 * time.Millisecond
	// windDown is how long it gets to free its memory and end, once its client has.
	windDown = 15 * time.Second
)

var errOverran, errDismissed = errors.New("overran"), errors.New("dismissed")

// A running end gives its Ending once done is closed.
type running struct {
	End
	stop   context.CancelCauseFunc
	done   chan struct{}
	ending Ending
	before map[string]uint64
}

// A station keeps the servers between Listen and Collect.
type station struct {
	servers  []*running
	deadline time.Duration
}

func (s *station) listen(o Order) ([]Listener, error) {
	s.servers, s.deadline = make([]*running, len(o.Ends)), o.Deadline
	listeners := make([]Listener, len(o.Ends))
	ports := claimPorts(o.Ends)
	var all sync.WaitGroup
	for i, end := range o.Ends {
		all.Go(func() {
			if end.Port = ports[i]; end.TCP != nil {
				s.servers[i], listeners[i] = listenTCP(end)
			} else {
				s.servers[i], listeners[i] = listenPerftest(o, end)
			}
		})
	}
	all.Wait()
	return listeners, nil
}

func dial(o Order) ([]Ending, error) {
	return finishAll(len(o.Ends), func(i int) (*running, time.Duration, error) {
		end := o.Ends[i]
		if end.TCP != nil {
			return start(end, dialTCP), o.Deadline, errOverran
		}
		return start(end, o.Tools.run), o.Deadline, errOverran
	}), nil
}

func (s *station) collect(clientFailed []bool) ([]Ending, error) {
	if len(clientFailed) != len(s.servers) {
		return nil, errors.New("the worker that started the servers is gone")
	}
	return finishAll(len(s.servers), func(i int) (*running, time.Duration, error) {
		if clientFailed[i] {
			return s.servers[i], lastWords, errDismissed
		}
		return s.servers[i], min(windDown, s.deadline), errOverran
	}), nil
}

func start(end End, run func(context.Context, End) Ending) *running {
	ctx, stop := context.WithCancelCause(context.Background())
	r := &running{End: end, stop: stop, done: make(chan struct{}), before: end.counters()}
	go func() {
		defer close(r.done)
		started := time.Now()
		r.ending = run(ctx, end)
		if r.ending.Took = time.Since(started); ctx.Err() != nil && r.ending.Failure != "" {
			r.ending.Killed, r.ending.Dismissed, r.ending.Overran = false, context.Cause(ctx) == errDismissed, context.Cause(ctx) == errOverran
		}
	}()
	return r
}

// stillborn is an end that could not start.
func stillborn(end End, ending Ending) *running {
	return start(end, func(context.Context, End) Ending { return ending })
}

// finishAll gives each end its own patience, so that a hung one holds up no other.
func finishAll(n int, each func(i int) (r *running, patience time.Duration, after error)) []Ending {
	endings := make([]Ending, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			r, patience, after := each(i)
			endings[i] = r.finish(patience, after)
		})
	}
	all.Wait()
	return endings
}

func (r *running) finish(patience time.Duration, after error) Ending {
	// One that is stuck in a driver outlasts even SIGKILL.
	const reaping = 3 * time.Second
	ending := Ending{Overran: true, Failure: fmt.Sprintf("it was still there %v after it was killed", reaping)}
	defer time.AfterFunc(patience, func() { r.stop(after) }).Stop()
	select {
	case <-r.done:
		ending = r.ending
	case <-time.After(patience + reaping):
	}
	r.stop(after)
	ending.Counters = rdma.Changes(r.before, r.counters())
	if r.Perftest != nil {
		if port := r.RDMA.Refreshed("/"); !port.Active() {
			ending.WentDown = port.State
		}
	}
	return ending
}

func (e End) counters() map[string]uint64 {
	if e.TCP != nil {
		return inventory.InterfaceErrors("/", e.Interface)
	}
	return rdma.Counters("/", e.RDMA)
}
