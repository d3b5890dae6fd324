package cluster

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

type arrival struct {
	greeting
	conn net.Conn
}

// Accept, in task 0, waits for the job's other tasks to Attend. Nothing listens once it has returned.
func (p *Pool) Accept(ctx context.Context, m Rendezvous) error {
	config, err := m.tls()
	if err != nil {
		return err
	}
	listener, err := m.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	if path, err := m.notePath(); err == nil && publish(path, hostname(), os.Rename) == nil {
		defer os.Remove(path)
	}
	waiting, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	arrivals := make(chan arrival)
	var strangers atomic.Int64
	go admit(waiting, tls.NewListener(listener, config), arrivals, &strangers)

	tasks := make([]*Agent, m.Size)
	connections := &monitor{coordinatorIsNode: true}
	tasks[0] = &Agent{Host: hostname(), log: &p.log, monitor: connections}
	p.agents = tasks[:1:1]
	// A task that differs is kept until the rest have come, so that none is left dialling a job that is over.
	var mismatch error
	for arrived := 1; arrived < m.Size; {
		select {
		case a := <-arrivals:
			if err := m.compare(a.greeting, tasks); err != nil && mismatch == nil {
				mismatch = err
			}
			agent := &Agent{Host: a.Host, Address: a.Address, log: &p.log, monitor: connections, local: a.Host == tasks[0].Host}
			if err := agent.adopt(a.conn, func(time.Duration) {}); err != nil {
				return err
			}
			if p.agents = append(p.agents, agent); a.Task > 0 && a.Task < m.Size {
				tasks[a.Task] = agent
			}
			if local := ipOf(a.conn.LocalAddr()); tasks[0].Address == "" || a.Host != tasks[0].Host {
				tasks[0].Address = local
			}
			arrived++
		case <-waiting.Done():
			if ctx.Err() != nil {
				return context.Cause(ctx)
			} else if mismatch != nil {
				return mismatch
			}
			return m.absent(tasks, strangers.Load())
		}
	}
	if mismatch != nil {
		return mismatch
	}
	// Task 0's neighbours may have come over loopback.
	for _, a := range tasks {
		if a.Host == tasks[0].Host {
			a.Address = tasks[0].Address
		}
	}
	p.agents = tasks
	return nil
}

func (m Rendezvous) listen() (listener net.Listener, err error) {
	for _, port := range m.ports() {
		if listener, err = net.Listen("tcp", net.JoinHostPort(m.listenAddress(), strconv.Itoa(port))); err == nil {
			return listener, nil
		}
	}
	return nil, fmt.Errorf("task 0 cannot listen (%w); choose a port with --coordinator", err)
}

// admit passes on the connections that prove the secret and greet. Each has a goroutine, so none holds up another.
func admit(ctx context.Context, listener net.Listener, arrivals chan<- arrival, strangers *atomic.Int64) {
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, or closed
			continue
		}
		go func() {
			a := arrival{conn: conn}
			_ = conn.SetDeadline(time.Now().Add(handshakePatience)) // on a closed connection the read fails too
			if readMessage(conn, &a.greeting) != nil || conn.SetDeadline(time.Time{}) != nil {
				strangers.Add(1)
				conn.Close()
				return
			}
			select {
			case arrivals <- a:
			case <-ctx.Done():
				conn.Close()
			}
		}()
	}
}

func (m Rendezvous) compare(g greeting, tasks []*Agent) error {
	who := fmt.Sprintf("rank %d on %s", g.Task, g.Host)
	switch {
	case g.Version != m.Version || g.Protocol != protocolVersion:
		return MismatchError(fmt.Sprintf("%s is version %s, and rank 0 is version %s; give every task the same build", who, g.Version, m.Version))
	case g.Command != m.Command:
		return MismatchError(fmt.Sprintf("%s has different flags: it was given `%s`, and rank 0 `%s`", who, g.Command, m.Command))
	case g.Tasks != m.Size:
		return MismatchError(fmt.Sprintf("%s counts %d tasks in the job, and rank 0 counts %d", who, g.Tasks, m.Size))
	case g.Task <= 0 || g.Task >= m.Size || tasks[g.Task] != nil:
		return MismatchError(fmt.Sprintf("two tasks call themselves %s; if two jobs run at once, give each its own RIDGELINE_JOB", who))
	}
	return nil
}

func (m Rendezvous) absent(tasks []*Agent, strangers int64) error {
	var missing []string
	for i, a := range tasks {
		if a == nil {
			name := fmt.Sprint("rank ", i)
			if i < len(m.Nodes) {
				name += " on " + m.Nodes[i]
			}
			missing = append(missing, name)
		}
	}
	err := fmt.Errorf("%s never joined rank 0 on %s at start-up, within %v", firstFew(missing), tasks[0].Host, m.Timeout)
	if strangers > 0 {
		err = fmt.Errorf("%w; connections without this job's secret were refused, so share a home directory or set %s", err, TokenVariable)
	}
	return err
}
