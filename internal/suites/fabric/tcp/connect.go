// Package tcp measures bandwidth and latency between two hosts, and checks every byte that arrives.
package tcp

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

// The tests.
const (
	Bandwidth = "tcp_bw"
	Latency   = "tcp_lat"
)

// MaxBytes bounds a message, of which each stream holds a few.
const MaxBytes = 64 << 20

// connectTimeout allows for three lost SYNs.
const connectTimeout = 8 * time.Second

// A Test is the same at both ends. One-way traffic flows from the client to the server.
type Test struct {
	Name           string
	Bytes, Streams int
	Bidirectional  bool
	Duration       time.Duration
	// Secret admits the client. It is made for this test alone.
	Secret [32]byte
}

// connections counts the test's connections. The streams towards the server come first, and then any from it.
func (t Test) connections() int {
	switch {
	case t.Name == Latency:
		return 1
	case t.Bidirectional:
		return 2 * t.Streams
	}
	return t.Streams
}

// A Server waits for one client.
type Server struct {
	listener net.Listener
	test     Test
}

// Listen returns a server for the test. Port 0 takes any free port.
func Listen(address string, port int, t Test) (*Server, error) {
	// Go would listen with Multipath TCP, whose fallback is slower, and is not what a job uses.
	var plain net.ListenConfig
	plain.SetMultipathTCP(false)
	listener, err := plain.Listen(context.Background(), "tcp", net.JoinHostPort(address, strconv.Itoa(port)))
	return &Server{listener, t}, err
}

// Port is where the server listens.
func (s *Server) Port() int { return s.listener.Addr().(*net.TCPAddr).Port }

// Serve runs the server's end of the test, and stops listening once the client has connected. A caller without the secret is
// sent nothing, and holds up no one.
func (s *Server) Serve(ctx context.Context) (Reading, error) {
	defer s.listener.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type caller struct {
		net.Conn
		index int
	}
	callers := make(chan caller)
	go func() {
		for {
			conn, err := s.listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				time.Sleep(10 * time.Millisecond) // out of descriptors
				continue
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			go func() {
				index, admitted := s.admit(conn)
				if !admitted {
					conn.Close()
					return
				}
				select {
				case callers <- caller{conn, index}:
				case <-ctx.Done():
				}
			}()
		}
	}()
	conns := make([]net.Conn, s.test.connections())
	for missing := len(conns); missing > 0; {
		select {
		case c := <-callers:
			if conns[c.index] == nil {
				conns[c.index] = c.Conn
				missing--
			}
		case <-ctx.Done():
			return Reading{}, context.Cause(ctx)
		}
	}
	s.listener.Close()
	// This byte is the signal to start, so that no stream has the link to itself while the others connect.
	if _, err := conns[0].Write([]byte{0}); err != nil {
		return Reading{}, err
	}
	return s.test.run(ctx, conns, true)
}

// admit reads a connection's first bytes, which are the secret and the connection's index.
func (s *Server) admit(conn net.Conn) (index int, admitted bool) {
	var hello [34]byte
	_, err := io.ReadFull(conn, hello[:])
	index = int(hello[32])<<8 | int(hello[33])
	hasSecret := subtle.ConstantTimeCompare(hello[:32], s.test.Secret[:]) == 1
	return index, err == nil && hasSecret && index < s.test.connections()
}

// Dial runs the client, from its own address on the rail.
func Dial(ctx context.Context, from, to string, port int, t Test) (Reading, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dialer := net.Dialer{Timeout: connectTimeout, LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	conns := make([]net.Conn, t.connections())
	var dialling errgroup.Group
	for i := range conns {
		dialling.Go(func() (err error) {
			if conns[i], err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(to, strconv.Itoa(port))); err == nil {
				context.AfterFunc(ctx, func() { conns[i].Close() })
				_, err = conns[i].Write(append(t.Secret[:], byte(i>>8), byte(i)))
			}
			return err
		})
	}
	err := dialling.Wait()
	if err == nil {
		_, err = conns[0].Read(make([]byte, 1))
	}
	if err != nil {
		return Reading{}, err
	}
	return t.run(ctx, conns, false)
}
