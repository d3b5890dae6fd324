package mesh

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"ridgeline/internal/device"
)

func TestRanksConnectDespiteUnauthenticatedClients(t *testing.T) {
	for _, shared := range []bool{false, CanShare} {
		listen := func(rank int, secret string) *Mesh {
			m, err := Listen(device.CommConfig{
				LocalRanks: []device.Rank{{ID: rank}},
				Ranks:      2,
				Secret:     []byte(secret),
				Shared:     shared,
				Listen:     "127.0.0.1",
			})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(m.Close)
			return m
		}
		first := listen(0, "ours")
		second := listen(1, "ours")
		wrongSecret := listen(1, "theirs")
		peers := []device.Peer{{Address: first.Address()}, {}}
		// The exchange is in place, and its messages are larger than any ring or socket buffer.
		messages := [2][]byte{bytes.Repeat([]byte("0123456"), 3<<20), bytes.Repeat([]byte("abcdefg"), 3<<20)}
		var both sync.WaitGroup
		exchange := func(rank int, m *Mesh) {
			both.Go(func() {
				if err := m.Connect(peers); err != nil {
					t.Error(err)
					return
				}
				held := bytes.Clone(messages[rank])
				m.Exchange(1-rank, held, 1-rank, held, nil, nil)
				if m.Err != nil || !bytes.Equal(held, messages[1-rank]) {
					t.Errorf("rank %d got other bytes: %v", rank, m.Err)
				}
				// Exchanges of equal lengths use separate slots. Mixing them with unequal ones checks that the order is kept.
				for i, n := range []int{57, 56, 1<<15 + 1, 1 << 15, 5<<15 - 1, 100, 3 << 15} {
					sent := n + i%2*rank
					due := n + i%2*(1-rank)
					m.Exchange(1-rank, messages[rank][i:][:sent], 1-rank, held[:due], nil, nil)
					if !bytes.Equal(held[:due], messages[1-rank][i:][:due]) {
						t.Errorf("rank %d got other bytes of %d: %v", rank, due, m.Err)
					}
				}
			})
		}
		exchange(0, first)

		_, address, _ := strings.Cut(peers[0].Address, " ")
		silent, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		if err := wrongSecret.Connect(peers); err == nil {
			t.Error("a rank with another secret was let in")
		}
		exchange(1, second)
		both.Wait()
		silent.SetDeadline(time.Now().Add(time.Minute))
		if got, _ := io.ReadAll(silent); len(got) > 0 {
			t.Errorf("a silent stranger was sent %q", got)
		}
		silent.Close()
	}
}
