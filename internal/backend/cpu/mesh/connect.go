package mesh

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/device"
)

const (
	// patience is how long a peer gets to answer, and a stranger to prove itself.
	patience    = 30 * time.Second
	dialsAtOnce = 16
)

// A caller is a rank that has proved itself.
type caller struct {
	rank int
	conn net.Conn
}

// Connect dials the lower ranks, and waits for the higher.
func (m *Mesh) Connect(peers []device.Peer) error {
	defer m.stopListening()
	neighbours := 0
	m.near = make([]bool, len(peers))
	for rank, p := range peers {
		if m.near[rank] = p.Node == peers[m.rank].Node; m.near[rank] {
			neighbours++
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(1 + dialsAtOnce)
	callers := make(chan caller)
	for _, l := range []net.Listener{m.local, m.overTCP} {
		if l != nil {
			go m.admit(ctx, l, callers)
		}
	}
	work.Go(func() error { return m.answerAll(ctx, callers, pairBytes(neighbours)) })
	for rank, p := range peers[:m.rank] {
		work.Go(func() (err error) {
			local, remote, _ := strings.Cut(p.Address, " ")
			network, address, hint := "tcp", remote, "--interface picks another network"
			if m.Shares(rank) {
				network, address, hint = "unix", local, "ranks in separate containers need --transport tcp"
			}
			if m.links[rank], err = m.dial(ctx, network, address, rank, pairBytes(neighbours)); err != nil {
				return fmt.Errorf("it cannot reach rank %d (%w); %s", rank, err, hint)
			}
			return nil
		})
	}
	return work.Wait()
}

// proof shows that its sender has the secret. Each is good for one connection of one job, so none needs a challenge.
func (m *Mesh) proof(from, to int) []byte {
	mac := hmac.New(sha256.New, m.Secret)
	fmt.Fprint(mac, from, to)
	return mac.Sum(binary.BigEndian.AppendUint32(nil, uint32(from)))
}

const proofBytes = 4 + sha256.Size

// admit sends a stranger nothing, and lets none hold up the rest.
func (m *Mesh) admit(ctx context.Context, l net.Listener, callers chan<- caller) {
	for ctx.Err() == nil {
		conn, err := l.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, or closed
			continue
		}
		go func() {
			stop := context.AfterFunc(ctx, func() { conn.Close() })
			_ = conn.SetDeadline(time.Now().Add(patience)) // on a closed connection the read fails too
			proof := make([]byte, proofBytes)
			_, err := io.ReadFull(conn, proof)
			rank := int(binary.BigEndian.Uint32(proof))
			if stop() && err == nil && rank > m.rank && hmac.Equal(proof, m.proof(rank, m.rank)) {
				select {
				case callers <- caller{rank, conn}:
					return
				case <-ctx.Done():
				}
			}
			conn.Close()
		}()
	}
}

func (m *Mesh) answerAll(ctx context.Context, callers <-chan caller, ringBytes int) (err error) {
	for awaited := m.Ranks - 1 - m.rank; awaited > 0 && err == nil; {
		select {
		case c := <-callers:
			if m.links[c.rank] != nil {
				c.conn.Close()
				continue
			}
			m.links[c.rank], err = m.answer(c, ringBytes)
			closeUnlessKept(c.conn, m.links[c.rank])
			awaited--
		case <-ctx.Done():
			return nil // a dial has failed, and says why
		}
	}
	return err
}

func (m *Mesh) answer(c caller, ringBytes int) (link, error) {
	if local, ok := c.conn.(*net.UnixConn); ok {
		return offerRings(local, m.proof(m.rank, c.rank), ringBytes)
	}
	if _, err := c.conn.Write(m.proof(m.rank, c.rank)); err != nil {
		return nil, err
	}
	return takeSocket(c.conn.(*net.TCPConn), m.staging)
}

// closeUnlessKept leaves a ringPair its door. A socket has taken a descriptor of its own.
func closeUnlessKept(conn net.Conn, made link) {
	if _, kept := made.(*ringPair); !kept {
		conn.Close()
	}
}

var errImpostor = errors.New("another program answered")

func (m *Mesh) dial(ctx context.Context, network, address string, rank, ringBytes int) (made link, err error) {
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	defer func() { closeUnlessKept(conn, made) }()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(patience)) // on a closed connection the write fails too
	if _, err := conn.Write(m.proof(m.rank, rank)); err != nil {
		return nil, err
	}
	if local, ok := conn.(*net.UnixConn); ok {
		return acceptRings(local, m.proof(rank, m.rank), ringBytes)
	}
	answer := make([]byte, proofBytes)
	if _, err := io.ReadFull(conn, answer); err != nil {
		return nil, err
	} else if !hmac.Equal(answer, m.proof(rank, m.rank)) {
		return nil, errImpostor
	}
	return takeSocket(conn.(*net.TCPConn), m.staging)
}
