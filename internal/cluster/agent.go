package cluster

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// An Agent starts and reaps the workers of one node, or of one task of a launcher's job.
// The coordinator is the agent of its own node or task.
type Agent struct {
	// Host names the node in every record.
	Host string
	// Address is the IP address at which the other nodes reach it, or "" if that is not known.
	Address string

	log io.Writer
	// monitor is the pool's, or nil in a run of this node alone. connection carries the session.
	monitor    *monitor
	connection *connection
	// local says that the agent is on the coordinator's machine.
	local bool
	// session is nil for the coordinator itself.
	session *yamux.Session
	// inside is the session with the agent in the node's container, if there is one. A stream of the first carries it.
	inside *yamux.Session
	// hangUp ends whatever carries the session, after giving the agent that long to end by itself.
	hangUp func(patience time.Duration)
	// parting is how long the agent may need to clear up, beyond reaping its workers.
	parting time.Duration
	// exports and env are SSH's.
	exports, env []string

	mu      sync.Mutex
	workers map[string]*Worker
}

// Worker returns the worker of that name, and starts one if there is none or it has died.
// env adds NAME=VALUE to a new worker's environment.
func (a *Agent) Worker(name string, env ...string) (*Worker, error) {
	return a.worker(name, cmp.Or(a.inside, a.session), env)
}

// HostWorker is like Worker, but never in the node's container. The two kinds share their names.
func (a *Agent) HostWorker(name string, env ...string) (*Worker, error) {
	return a.worker(name, a.session, env)
}

// InContainer reports whether Worker starts its workers in a container.
func (a *Agent) InContainer() bool { return a.inside != nil }

// Connected reports whether neither the node nor its container is known to be lost.
func (a *Agent) Connected() bool { return !closed(a.session) && !closed(a.inside) }

func closed(session *yamux.Session) bool { return session != nil && session.IsClosed() }

func (a *Agent) worker(name string, session *yamux.Session, env []string) (*Worker, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if w := a.workers[name]; w != nil && w.Alive() {
		return w, nil
	} else if w != nil {
		w.Kill()
	}
	w, err := a.start(session, startOrder{Name: name, Exports: a.exports, Env: slices.Concat(a.env, env)})
	if err != nil {
		return nil, err
	}
	if a.workers == nil {
		a.workers = map[string]*Worker{}
	}
	a.workers[name] = w
	return w, nil
}

func (a *Agent) start(session *yamux.Session, order startOrder) (*Worker, error) {
	if session == nil {
		return start(&signedLog{name: a.Host + " " + order.Name, to: a.log}, order.Env, true)
	}
	stream, err := a.open(session)
	if err != nil {
		return nil, err
	} else if writeMessage(stream, order) != nil {
		return nil, LostError(stream.fate())
	}
	return &Worker{conduit: stream}, nil
}

// Release ends the workers with these names, which frees all that they held.
func (a *Agent) Release(names ...string) {
	a.releaseIf(func(name string) bool { return slices.Contains(names, name) })
}

// ReleaseAll ends every worker.
func (a *Agent) ReleaseAll() { a.releaseIf(func(string) bool { return true }) }

func (a *Agent) releaseIf(chosen func(name string) bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var ending sync.WaitGroup
	for name, w := range a.workers {
		if chosen(name) {
			ending.Go(w.Kill)
			delete(a.workers, name)
		}
	}
	ending.Wait()
}

func (a *Agent) close() {
	a.ReleaseAll()
	if a.session == nil {
		return
	}
	patience := reapTimeout
	if !a.session.IsClosed() {
		patience += a.parting
		a.monitor.retire(a.connection)
	}
	a.session.Close()
	a.hangUp(patience)
}
