// Package mesh joins every pair of a job's CPU ranks by a byte stream: shared memory within a node, TCP between nodes.
// It polls, since waking a thread costs more than a small message does.
package mesh

import (
	"fmt"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// A link never waits. Each method returns how many bytes it moved, which may be none.
type link interface {
	push(data []byte) (int, error)
	pull(dst []byte) (int, error)
	// fold is pull, but dst becomes what arrives combined with mine. Short of the end of dst, it moves whole grains.
	fold(dst, mine []byte, combine simd.Combiner) (int, error)
	close()
}

// A Mesh is one rank's end of every link. One goroutine uses it.
type Mesh struct {
	device.CommConfig
	rank           int
	links          []link
	local, overTCP net.Listener
	// near says which ranks are on this node.
	near []bool
	// staging takes what TCP brings for a fold.
	staging []byte
	vectors []unix.Iovec
	// Patience, unless 0, is how long a wait may see no progress before it fails with an *device.Stalled.
	Patience time.Duration
	// Err is the first failure. After it, Exchange does nothing.
	Err error
}

// nearLead is how far sending may run ahead of receiving within a node. More would only fall out of the caches on its way.
// Between nodes it is left to TCP, which knows the round trip.
const nearLead = 256 << 10

// Exchange sends out to one rank while it fills in from another. With a combiner, in becomes what arrives
// combined with mine. Byte i of in is written only after byte i of out has gone, so the two may be the same memory.
// A rank that sends to and receives from one other, as many bytes each way, must be met by a like call.
func (m *Mesh) Exchange(to int, out []byte, from int, in, mine []byte, combine simd.Combiner) {
	var sent, received int
	outward, inward := m.links[to], m.links[from]
	if pair, shared := outward.(*ringPair); shared && len(in) >= minSwapBytes && len(out) == len(in) && to == from {
		outward, inward = &pair.swap, &pair.swap
	}
	wait := m.Waiter()
	for m.Err == nil && (sent < len(out) || received < len(in)) {
		var pushed, pulled int
		var err error
		if sent < len(out) && (sent-received < nearLead || received == len(in) || !m.near[to]) {
			if pushed, err = outward.push(out[sent:]); err != nil {
				m.Lose(to, err)
			}
			sent += pushed
		}
		limit := len(in)
		if sent < len(out) {
			limit = min(limit, sent&^(simd.CombineGrain-1))
		}
		if received < limit {
			if combine == nil {
				pulled, err = inward.pull(in[received:limit])
			} else {
				pulled, err = inward.fold(in[received:limit], mine[received:limit], combine)
			}
			if received += pulled; err != nil {
				m.Lose(from, err)
			}
		}
		if pushed+pulled > 0 {
			wait.Reset()
		} else if received < limit {
			wait.Pause(from)
		} else {
			wait.Pause(to)
		}
	}
}

// Lose fails the mesh, for what happened on the link to a rank.
func (m *Mesh) Lose(rank int, err error) {
	if m.Err == nil {
		m.Err = fmt.Errorf("its link to rank %d broke: %w", rank, err)
	}
}

// Shares says whether a rank is this one, or can map its memory. The link to any other is TCP.
func (m *Mesh) Shares(rank int) bool { return rank == m.rank || m.Shared && m.near[rank] }

// Close may be repeated.
func (m *Mesh) Close() {
	m.stopListening()
	for _, l := range m.links {
		if l != nil {
			l.close()
		}
	}
	m.links = nil
}
