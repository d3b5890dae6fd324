package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

// strangerPatience allows for another job's task 0 holding one of our ports while its own tasks arrive.
const strangerPatience = 15 * time.Second

// Join, in any task but task 0, dials it and is its agent until the job ends. It fails only if task 0 was never reached.
func Join(ctx context.Context, m Rendezvous) error {
	config, err := m.tls()
	if err != nil {
		return err
	}
	conn, err := m.dial(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := greet(conn, greeting{Identity: m.Identity, Address: ipOf(conn.LocalAddr()), Task: m.Index, Tasks: m.Size}); err != nil {
		return err
	}
	return serveWorkers(conn)
}

// dial keeps trying every candidate, each at its own pace, since one that drops packets must not hold up the rest.
func (m Rendezvous) dial(ctx context.Context, config *tls.Config) (net.Conn, error) {
	dialling, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	type attempt struct {
		address string
		conn    net.Conn
		err     error
	}
	attempts, busy := make(chan attempt), map[string]bool{}
	try := func(address string) {
		bounded, cancel := context.WithTimeout(dialling, handshakePatience)
		defer cancel()
		conn, err := (&tls.Dialer{Config: config}).DialContext(bounded, "tcp", address)
		select {
		case attempts <- attempt{address, conn, err}:
		case <-dialling.Done():
			if err == nil {
				conn.Close()
			}
		}
	}

	why := errors.New("the launcher does not say where it is; give --coordinator HOST")
	var refusedSince time.Time
	pause, next := 10*time.Millisecond, time.After(0)
	for {
		select {
		case <-next:
			for _, address := range m.candidates() {
				if !busy[address] {
					busy[address] = true
					go try(address)
				}
			}
			pause = min(pause*3/2, 500*time.Millisecond)
			next = time.After(pause)
		case a := <-attempts:
			busy[a.address] = false
			switch stranger := errors.Is(a.err, errStranger); {
			case a.err == nil:
				return a.conn, nil
			case stranger && refusedSince.IsZero():
				refusedSince, why = time.Now(), fmt.Errorf("at %s, %w; share a home directory or set %s", a.address, errStranger, TokenVariable)
			case stranger && time.Since(refusedSince) > strangerPatience:
				cancel()
			case refusedSince.IsZero() && dialling.Err() == nil:
				why = a.err
			}
		case <-dialling.Done():
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			return nil, fmt.Errorf("rank %d on %s could not join rank 0 at start-up: %w", m.Index, hostname(), why)
		}
	}
}
