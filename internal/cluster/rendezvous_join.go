package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

// wrongSecretTimeout is how long a task keeps dialling after it has reached a peer with the wrong secret. Another job's task 0
// may hold one of our ports while its own tasks arrive.
const wrongSecretTimeout = 15 * time.Second

// Join dials task 0, and serves as its agent until the job ends. Every task but task 0 calls it. It fails only if task 0 was
// never reached.
func Join(ctx context.Context, r Rendezvous) error {
	config, err := r.tls()
	if err != nil {
		return err
	}
	conn, err := r.dial(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	message := hello{Identity: r.Identity, Address: ipOf(conn.LocalAddr()), Task: r.Index, Tasks: r.Size}
	if err := sendHello(conn, message); err != nil {
		return err
	}
	return serveWorkers(conn)
}

// dial connects to task 0. It retries every candidate address independently, since one that drops packets must not hold up the
// rest.
func (r Rendezvous) dial(ctx context.Context, config *tls.Config) (net.Conn, error) {
	dialling, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	type attempt struct {
		address string
		conn    net.Conn
		err     error
	}
	attempts := make(chan attempt)
	inFlight := map[string]bool{}
	try := func(address string) {
		handshake, cancel := context.WithTimeout(dialling, handshakeTimeout)
		defer cancel()
		conn, err := (&tls.Dialer{Config: config}).DialContext(handshake, "tcp", address)
		select {
		case attempts <- attempt{address: address, conn: conn, err: err}:
		case <-dialling.Done():
			if err == nil {
				conn.Close()
			}
		}
	}

	lastErr := errors.New("the launcher does not say where it is; give --coordinator HOST")
	var refusedSince time.Time
	backoff := 10 * time.Millisecond
	retry := time.After(0)
	for {
		select {
		case <-retry:
			for _, address := range r.candidates() {
				if !inFlight[address] {
					inFlight[address] = true
					go try(address)
				}
			}
			backoff = min(backoff*3/2, 500*time.Millisecond)
			retry = time.After(backoff)
		case a := <-attempts:
			inFlight[a.address] = false
			wrongSecret := errors.Is(a.err, errWrongSecret)
			switch {
			case a.err == nil:
				return a.conn, nil
			case wrongSecret && refusedSince.IsZero():
				refusedSince = time.Now()
				lastErr = fmt.Errorf("at %s, %w; share a home directory or set %s", a.address, errWrongSecret, TokenVariable)
			case wrongSecret && time.Since(refusedSince) > wrongSecretTimeout:
				cancel()
			case refusedSince.IsZero() && dialling.Err() == nil:
				lastErr = a.err
			}
		case <-dialling.Done():
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			return nil, fmt.Errorf("rank %d on %s could not join rank 0 at start-up: %w", r.Index, hostname(), lastErr)
		}
	}
}
