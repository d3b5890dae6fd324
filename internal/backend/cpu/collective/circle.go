// Package collective does the collective operations over a mesh, for any number of ranks.
//
// Each operation has an algorithm of about log₂ n steps for small messages, where steps cost the time, and one that
// moves the fewest bytes for large.
package collective

import (
	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cpu/simd"
)

const (
	// smallBytes is the largest buffer for which the fewest steps win.
	smallBytes = 16 << 10
	// A segment is what one step of a ring or a chain moves. It stays in cache until the next step passes it on,
	// and over TCP it is long enough to hide a round trip.
	sharedSegment = 128 << 10
	socketSegment = 512 << 10
)

// A Circle is a group of ranks, as one of them sees it.
type Circle struct {
	mesh *mesh.Mesh
	// members are ranks of the mesh. Everything else counts places in this list.
	members []int
	me, n   int
	segment int
	scratch []byte
}

// NewCircle takes the same members and overTCP on every rank of the group.
func NewCircle(m *mesh.Mesh, members []int, me int, overTCP bool) *Circle {
	c := &Circle{mesh: m, members: members, me: me, n: len(members), segment: sharedSegment}
	if overTCP {
		c.segment = socketSegment
	}
	c.scratch = make([]byte, max(c.segment, 2*smallBytes))
	return c
}

// A Call is one rank's arguments. In place, Send and Receive overlap as device.Collective.Regions lays them out.
type Call struct {
	Send, Receive []byte
	Root          int
	Combine       simd.Combiner
}

// An Algorithm does one operation.
type Algorithm struct {
	Name string
	Run  func(c *Circle, call *Call)
}

// place wraps around the circle, from at most one turn outside it.
func (c *Circle) place(i int) int {
	if i < 0 {
		return i + c.n
	} else if i >= c.n {
		return i - c.n
	}
	return i
}

func (c *Circle) exchange(to int, out []byte, from int, in, mine []byte, combine simd.Combiner) {
	c.mesh.Exchange(c.members[c.place(to)], out, c.members[c.place(from)], in, mine, combine)
}

func (c *Circle) send(to int, out []byte)     { c.exchange(to, out, c.me, nil, nil, nil) }
func (c *Circle) receive(from int, in []byte) { c.exchange(c.me, nil, from, in, nil, nil) }

// pass sends to the next rank and receives from the one before.
func (c *Circle) pass(out, in, mine []byte, combine simd.Combiner) {
	c.exchange(c.me+1, out, c.me-1, in, mine, combine)
}

// chunk is one rank's share of a buffer that divides evenly.
func (c *Circle) chunk(buffer []byte, i int) []byte {
	size := len(buffer) / c.n
	return buffer[c.place(i)*size:][:size]
}

// piece is the segment that starts at offset. Outside the buffer it is empty.
func (c *Circle) piece(buffer []byte, offset int) []byte {
	if offset < 0 || offset >= len(buffer) {
		return nil
	}
	return buffer[offset:min(offset+c.segment, len(buffer))]
}

// move is a copy that costs nothing in place.
func move(dst, src []byte) {
	if len(src) > 0 && &dst[0] != &src[0] {
		copy(dst, src)
	}
}
