package endpoint

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
)

// This file starts, waits for and stops the ends of tests. An end is the server or the client on one port.

const (
	// clientFailureGrace is how long a server gets to print what it saw, once its client has failed.
	clientFailureGrace = 500 * time.Millisecond
	// serverExitGrace is how long a server gets to free its memory and exit, once its client has finished.
	serverExitGrace = 15 * time.Second
)

// The reasons for which we stop an end.
var (
	errTimedOut   = errors.New("timed out")
	errPeerFailed = errors.New("the other end failed")
)

// A running is an end that has been started. Its result is set once done is closed.
type running struct {
	End
	stop   context.CancelCauseFunc
	done   chan struct{}
	result Result
	// before has the port's error counters from when it started, and after those from when it finished.
	before, after map[string]uint64
}

// A serverSet keeps the servers between Listen and Collect.
type serverSet struct {
	servers  []*running
	deadline time.Duration
}

// listen starts all the servers, and returns once each is listening or has ended.
func (s *serverSet) listen(request Request) ([]Listener, error) {
	s.servers = make([]*running, len(request.Ends))
	s.deadline = request.Deadline
	listeners := make([]Listener, len(request.Ends))
	ports := claimPorts(request.Ends)
	var all sync.WaitGroup
	for i, end := range request.Ends {
		all.Go(func() {
			end.Port = ports[i]
			if end.TCP != nil {
				s.servers[i], listeners[i] = listenTCP(end)
			} else {
				s.servers[i], listeners[i] = listenPerftest(request, end)
			}
		})
	}
	all.Wait()
	return listeners, nil
}

// dial runs all the clients to their end.
func dial(request Request) ([]Result, error) {
	return finishAll(len(request.Ends), func(i int) (*running, time.Duration, error) {
		end := request.Ends[i]
		if end.TCP != nil {
			return start(end, dialTCP), request.Deadline, errTimedOut
		}
		return start(end, request.Tools.run), request.Deadline, errTimedOut
	}), nil
}

// collect waits for the servers, and returns their results.
func (s *serverSet) collect(clientFailed []bool) ([]Result, error) {
	if len(clientFailed) != len(s.servers) {
		return nil, errors.New("the worker that started the servers is gone")
	}
	return finishAll(len(s.servers), func(i int) (*running, time.Duration, error) {
		if clientFailed[i] {
			return s.servers[i], clientFailureGrace, errPeerFailed
		}
		return s.servers[i], min(serverExitGrace, s.deadline), errTimedOut
	}), nil
}

// start runs an end in the background.
func start(end End, run func(context.Context, End) Result) *running {
	return startWithCounters(end, end.counters(), run)
}

// startWithCounters is start for a port whose error counters have been read already.
func startWithCounters(end End, counters map[string]uint64, run func(context.Context, End) Result) *running {
	ctx, stop := context.WithCancelCause(context.Background())
	r := &running{End: end, stop: stop, done: make(chan struct{}), before: counters}
	go func() {
		defer close(r.done)
		started := time.Now()
		r.result = run(ctx, end)
		r.result.Took = time.Since(started)
		if ctx.Err() != nil && r.result.Failure != "" {
			r.result.Killed = false
			r.result.Cancelled = context.Cause(ctx) == errPeerFailed
			r.result.TimedOut = context.Cause(ctx) == errTimedOut
		}
	}()
	return r
}

// failedToStart returns an end that has already ended with that result.
func failedToStart(end End, result Result) *running {
	return start(end, func(context.Context, End) Result { return result })
}

// finishAll waits for n ends at once, each with its own timeout, so that a hung one holds up no other.
func finishAll(n int, each func(i int) (r *running, timeout time.Duration, cause error)) []Result {
	results := make([]Result, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			r, timeout, cause := each(i)
			results[i] = r.finish(timeout, cause)
		})
	}
	all.Wait()
	return results
}

// finish waits for the end, and stops it with that cause if the timeout passes. It adds the port's counters and state.
func (r *running) finish(timeout time.Duration, cause error) Result {
	// A process that is stuck in a driver survives even SIGKILL.
	const killTimeout = 3 * time.Second
	result := Result{TimedOut: true, Failure: fmt.Sprintf("it was still there %v after it was killed", killTimeout)}
	defer time.AfterFunc(timeout, func() { r.stop(cause) }).Stop()
	select {
	case <-r.done:
		result = r.result
	case <-time.After(timeout + killTimeout):
	}
	r.stop(cause)
	r.after = r.counters()
	result.Counters = rdma.CounterChanges(r.before, r.after)
	if r.TCP == nil {
		if port := r.RDMA.Refreshed("/"); !port.Active() {
			result.WentDown = port.State
		}
	}
	return result
}

func (e End) counters() map[string]uint64 {
	if e.TCP != nil {
		return inventory.InterfaceErrors("/", e.Interface)
	}
	return rdma.Counters("/", e.RDMA)
}
