package cluster

import (
	"errors"
	"fmt"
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
	// session is nil for the coordinator itself.
	session *yamux.Session
	// hangUp ends whatever carries the session.
	hangUp func()
	// exports and env are SSH's.
	exports, env []string
	// contained is set once the node's container is up.
	contained bool

	mu      sync.Mutex
	workers map[string]*Worker
}

// Worker returns the worker of that name, and starts one if there is none or it has died.
// env adds NAME=VALUE to a new worker's environment.
func (a *Agent) Worker(name string, env ...string) (*Worker, error) {
	return a.worker(name, a.contained, env)
}

// HostWorker is like Worker, but never in the node's container. The two kinds share their names.
func (a *Agent) HostWorker(name string, env ...string) (*Worker, error) {
	return a.worker(name, false, env)
}

// InContainer reports whether Worker starts its workers in a container.
func (a *Agent) InContainer() bool { return a.contained }

// Connected reports whether the node is not known to be lost.
func (a *Agent) Connected() bool { return a.session == nil || !a.session.IsClosed() }

func (a *Agent) worker(name string, contained bool, env []string) (*Worker, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if w := a.workers[name]; w != nil && w.Alive() {
		return w, nil
	} else if w != nil {
		w.Kill()
	}
	w, err := a.start(startOrder{Name: name, Exports: a.exports, Env: slices.Concat(a.env, env), Contained: contained})
	if err != nil {
		return nil, err
	}
	if a.workers == nil {
		a.workers = map[string]*Worker{}
	}
	a.workers[name] = w
	return w, nil
}

func (a *Agent) start(order startOrder) (*Worker, error) {
	if a.session == nil {
		return start(&signedLog{name: a.Host + " " + order.Name, to: a.log}, order.Env, true)
	}
	stream, err := a.session.OpenStream()
	if err == nil {
		err = writeMessage(stream, order)
	}
	if err != nil {
		return nil, Lost(remote{agent: a}.fate())
	}
	return &Worker{conduit: remote{stream, a}}, nil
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
	if a.session != nil {
		a.session.Close()
		a.hangUp()
	}
}

// adopt makes the far end of a stream, whose greeting has been read, this agent.
func (a *Agent) adopt(stream io.ReadWriteCloser, hangUp func()) (err error) {
	if a.session, err = yamux.Client(stream, sessionConfig()); err != nil {
		return err
	}
	a.hangUp = hangUp
	go func() {
		if log, err := a.session.AcceptStream(); err == nil {
			_, _ = io.Copy(&signedLog{name: a.Host, to: a.log}, log) // it ends with the session
		}
	}()
	return nil
}

// sessionConfig makes both ends give up on a node that has been silent for 25 s.
func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval, config.ConnectionWriteTimeout = 5*time.Second, 20*time.Second
	config.AcceptBacklog, config.LogOutput = 4096, io.Discard
	return config
}

// remote is the stream to a worker that another agent started.
type remote struct {
	*yamux.Stream
	agent *Agent
}

func (r remote) alive() bool { return r.agent.Connected() }

// Close also ends a Read, which would otherwise wait for the far end.
func (r remote) Close() error { return errors.Join(r.SetDeadline(time.Now()), r.Stream.Close()) }

func (r remote) fate() string {
	if r.alive() {
		return "the worker ended"
	}
	return fmt.Sprintf("the connection to %s was lost", r.agent.Host)
}
