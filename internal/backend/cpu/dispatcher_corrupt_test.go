package cpu

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/device"
)

// corruptingProxy returns an edit of the peers that puts a proxy before rank 0. It flips bits in one byte from rank 1.
func corruptingProxy(t *testing.T, offset int64, bits byte) func([]device.Peer) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return func(peers []device.Peer) {
		_, address, _ := strings.Cut(peers[0].Address, " ")
		peers[0].Address = " " + listener.Addr().String()
		go func() {
			from, err := listener.Accept()
			if err != nil {
				return
			}
			defer from.Close()
			to, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			defer to.Close()
			go func() {
				io.Copy(from, to)
				from.Close()
			}()
			corrupted := make([]byte, 1)
			io.CopyN(to, from, offset)
			from.Read(corrupted)
			to.Write([]byte{corrupted[0] ^ bits})
			io.Copy(to, from)
		}()
	}
}

func TestCorruptMessageIsAnError(t *testing.T) {
	// Rank 1 sends its authentication token, and then two messages with a route and a row for each of two tokens.
	const token, preamble, body = 36, 24 + 2*8, 2 * 16
	try := func(offset int64, bits byte, timeout time.Duration) error {
		c := newTestJob(t, []int{0, 1}, timeout, corruptingProxy(t, token+offset, bits))
		c.prepare(device.DispatchShape{
			DP:       2,
			Experts:  4,
			TopK:     2,
			Hidden:   8,
			Tokens:   2,
			Capacity: 4,
			In:       device.F16,
			Expert:   device.F16,
			Out:      device.F16,
			Batches:  1,
		},
			func(_, _ int, in *batchInputs) { in.indices = []uint32{0, 2, 3, 1} })
		return errors.Join(c.each(func(_ int, s device.Dispatcher) error {
			defer s.Close()
			_, err := s.Run(device.Schedule{Ops: roundTrip(0)})
			return err
		})...)
	}
	if err := try(0, 0, time.Minute); err != nil {
		t.Fatal(err)
	}
	for _, message := range []int64{0, preamble + body} {
		for offset := message; offset < message+preamble; offset += 4 {
			// A field is changed by a little, and then by a lot.
			if try(offset, 1, time.Second) == nil || try(offset+3, 0x80, time.Second) == nil {
				t.Errorf("a change to the word at %d went unnoticed", offset)
			}
		}
	}
}
