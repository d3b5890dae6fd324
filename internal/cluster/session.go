package cluster

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/yamux"
)

// adopt makes the far end of a stream, whose greeting has been read, this agent.
func (a *Agent) adopt(stream io.ReadWriteCloser, hangUp func(patience time.Duration)) (err error) {
	a.hangUp = hangUp
	a.connection = &connection{ReadWriteCloser: stream, monitor: a.monitor, agent: a}
	if a.session, err = a.converse(a.connection); err != nil {
		return err
	}
	a.monitor.add(a.connection)
	return nil
}

// converse starts a session, and copies what the far end logs.
func (a *Agent) converse(stream io.ReadWriteCloser) (*yamux.Session, error) {
	session, err := yamux.Client(stream, sessionConfig())
	if err != nil {
		return nil, err
	}
	go func() {
		if log, err := session.AcceptStream(); err == nil {
			_, _ = io.Copy(&signedLog{name: a.Host, to: a.log}, log) // it ends with the session
		}
	}()
	return session, nil
}

const keepAliveInterval = 5 * time.Second

// sessionConfig makes both ends give up on a node that has been silent for 25 s.
func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval, config.ConnectionWriteTimeout = keepAliveInterval, 20*time.Second
	config.AcceptBacklog, config.LogOutput = 4096, io.Discard
	return config
}

// remote is the stream to a worker or a container that another agent started.
type remote struct {
	*yamux.Stream
	agent   *Agent
	session *yamux.Session
}

func (a *Agent) open(session *yamux.Session) (r remote, err error) {
	r = remote{agent: a, session: session}
	if r.Stream, err = session.OpenStream(); err != nil {
		return r, LostError(r.fate())
	}
	return r, nil
}

func (r remote) alive() bool { return !r.session.IsClosed() }

// Close also ends a Read, which would otherwise wait for the far end.
func (r remote) Close() error { return errors.Join(r.SetDeadline(time.Now()), r.Stream.Close()) }

func (r remote) fate() string {
	switch {
	case r.alive():
		return "the worker ended"
	case !r.agent.session.IsClosed():
		return fmt.Sprintf("the connection to the container on %s was lost", r.agent.Host)
	}
	return fmt.Sprintf("the connection to %s was lost", r.agent.Host)
}
