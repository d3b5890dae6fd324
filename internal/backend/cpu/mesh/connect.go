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
	// connectTimeout is how long a peer gets to answer, and an incoming connection to authenticate.
	connectTimeout     = 30 * time.Second
	maxConcurrentDials = 16
)

// An acceptedConn is an incoming connection from a rank that has authenticated.
type acceptedConn struct {
	rank int
	conn net.Conn
}

// Connect links this rank to every other. It dials the lower ranks, and accepts the higher.
func (m *Mesh) Connect(peers []device.Peer) error {
	defer m.stopListening()
	ranksOnNode := 0
	m.sameNode = make([]bool, len(peers))
	for rank, p := range peers {
		m.sameNode[rank] = p.Node == peers[m.rank].Node
		if m.sameNode[rank] {
			ranksOnNode++
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(1 + maxConcurrentDials)
	accepted := make(chan acceptedConn)
	for _, l := range []net.Listener{m.local, m.overTCP} {
		if l != nil {
			go m.acceptLoop(ctx, l, accepted)
		}
	}
	work.Go(func() error { return m.linkHigherRanks(ctx, accepted, shmLinkBytes(ranksOnNode)) })
	for rank, p := range peers[:m.rank] {
		work.Go(func() (err error) {
			local, remote, _ := strings.Cut(p.Address, " ")
			network, address, hint := "tcp", remote, "--interface picks another network"
			if m.SharesMemory(rank) {
				network = "unix"
				address = local
				hint = "ranks in separate containers need --transport tcp"
			}
			if m.links[rank], err = m.dial(ctx, network, address, rank, shmLinkBytes(ranksOnNode)); err != nil {
				return fmt.Errorf("it cannot reach rank %d (%w); %s", rank, err, hint)
			}
			return nil
		})
	}
	return work.Wait()
}

// authToken returns the sender's rank and an HMAC that proves that it has the job's secret.
// A token is good for one connection of one job, so it needs no challenge.
func (m *Mesh) authToken(from, to int) []byte {
	mac := hmac.New(sha256.New, m.Secret)
	fmt.Fprint(mac, from, to)
	return mac.Sum(binary.BigEndian.AppendUint32(nil, uint32(from)))
}

const authTokenBytes = 4 + sha256.Size

// acceptLoop accepts connections and passes on those that authenticate.
// It sends nothing to the others, and a slow one does not delay the rest.
func (m *Mesh) acceptLoop(ctx context.Context, l net.Listener, accepted chan<- acceptedConn) {
	for ctx.Err() == nil {
		conn, err := l.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, or closed
			continue
		}
		go func() {
			stop := context.AfterFunc(ctx, func() { conn.Close() })
			_ = conn.SetDeadline(time.Now().Add(connectTimeout)) // on a closed connection the read fails too
			authToken := make([]byte, authTokenBytes)
			_, err := io.ReadFull(conn, authToken)
			rank := int(binary.BigEndian.Uint32(authToken))
			stillOpen := stop()
			authentic := err == nil && rank > m.rank && hmac.Equal(authToken, m.authToken(rank, m.rank))
			if stillOpen && authentic {
				select {
				case accepted <- acceptedConn{rank, conn}:
					return
				case <-ctx.Done():
				}
			}
			conn.Close()
		}()
	}
}

// linkHigherRanks makes a link of the first connection from each higher rank.
func (m *Mesh) linkHigherRanks(ctx context.Context, accepted <-chan acceptedConn, ringBytes int) (err error) {
	for awaited := m.Ranks - 1 - m.rank; awaited > 0 && err == nil; {
		select {
		case c := <-accepted:
			if m.links[c.rank] != nil {
				c.conn.Close()
				continue
			}
			m.links[c.rank], err = m.answer(c, ringBytes)
			closeUnlessKept(c.conn, m.links[c.rank])
			awaited--
		case <-ctx.Done():
			return nil // a dial has failed, and reports why
		}
	}
	return err
}

// answer sends this rank's token on an accepted connection, and makes the link.
func (m *Mesh) answer(c acceptedConn, ringBytes int) (link, error) {
	if local, ok := c.conn.(*net.UnixConn); ok {
		return createShmLink(local, m.authToken(m.rank, c.rank), ringBytes)
	}
	if _, err := c.conn.Write(m.authToken(m.rank, c.rank)); err != nil {
		return nil, err
	}
	return newTCPLink(c.conn.(*net.TCPConn), m.staging)
}

// closeUnlessKept closes conn unless a shmLink keeps it. A tcpLink has a duplicate of the descriptor.
func closeUnlessKept(conn net.Conn, made link) {
	if _, kept := made.(*shmLink); !kept {
		conn.Close()
	}
}

var errWrongPeer = errors.New("another program answered")

// dial connects to a lower rank, exchanges tokens with it, and makes the link.
func (m *Mesh) dial(ctx context.Context, network, address string, rank, ringBytes int) (made link, err error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	defer func() { closeUnlessKept(conn, made) }()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(connectTimeout)) // on a closed connection the write fails too
	if _, err := conn.Write(m.authToken(m.rank, rank)); err != nil {
		return nil, err
	}
	if local, ok := conn.(*net.UnixConn); ok {
		return openShmLink(local, m.authToken(rank, m.rank), ringBytes)
	}
	answer := make([]byte, authTokenBytes)
	if _, err := io.ReadFull(conn, answer); err != nil {
		return nil, err
	} else if !hmac.Equal(answer, m.authToken(rank, m.rank)) {
		return nil, errWrongPeer
	}
	return newTCPLink(conn.(*net.TCPConn), m.staging)
}
