// Package collective implements the collective operations for CPU ranks, over a mesh.Mesh, for any number of ranks.
//
// Each operation has two algorithms. Small messages, whose time is latency, get one of about log₂ n steps.
// Large messages get one that moves the fewest bytes.
package collective

import (
	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cpu/simd"
)

const (
	// smallBytes is the largest buffer that gets the algorithm with the fewest steps.
	smallBytes = 16 << 10
	// A segment is what one step of a ring or a chain moves. It stays in cache until the next step passes it on,
	// and over TCP it is long enough to hide a round trip.
	sharedSegment = 128 << 10
	socketSegment = 512 << 10
)

// A Group is a set of ranks that make collective calls together, as one of them sees it.
type Group struct {
	mesh *mesh.Mesh
	// members are ranks of the mesh. Every other rank in this package is an index into this list.
	members    []int
	rank, size int
	segment    int
	scratch    []byte
}

// NewGroup returns one rank's view of a group. Every rank must pass the same members and overTCP.
func NewGroup(m *mesh.Mesh, members []int, rank int, overTCP bool) *Group {
	g := &Group{mesh: m, members: members, rank: rank, size: len(members), segment: sharedSegment}
	if overTCP {
		g.segment = socketSegment
	}
	g.scratch = make([]byte, max(g.segment, 2*smallBytes))
	return g
}

// A Call is one rank's arguments. In place, Send and Receive overlap as device.Collective.Regions lays them out.
type Call struct {
	Send, Receive []byte
	Root          int
	Reduce        simd.Reducer
}

// An Algorithm does one operation.
type Algorithm struct {
	Name string
	Run  func(g *Group, call *Call)
}

// wrap reduces a rank modulo the group's size. The rank must be less than one size out of range.
func (g *Group) wrap(i int) int {
	if i < 0 {
		return i + g.size
	}
	if i >= g.size {
		return i - g.size
	}
	return i
}

// exchange is mesh.Exchange with ranks of the group, which it wraps.
func (g *Group) exchange(to int, out []byte, from int, in, local []byte, reduce simd.Reducer) {
	g.mesh.Exchange(g.members[g.wrap(to)], out, g.members[g.wrap(from)], in, local, reduce)
}

func (g *Group) send(to int, out []byte)     { g.exchange(to, out, g.rank, nil, nil, nil) }
func (g *Group) receive(from int, in []byte) { g.exchange(g.rank, nil, from, in, nil, nil) }

// ringStep sends to the next rank and receives from the one before.
func (g *Group) ringStep(out, in, local []byte, reduce simd.Reducer) {
	g.exchange(g.rank+1, out, g.rank-1, in, local, reduce)
}

// chunk is one rank's share of a buffer that divides evenly.
func (g *Group) chunk(buffer []byte, i int) []byte {
	size := len(buffer) / g.size
	return buffer[g.wrap(i)*size:][:size]
}

// segmentAt returns the segment that starts at offset. Outside the buffer it is empty.
func (g *Group) segmentAt(buffer []byte, offset int) []byte {
	if offset < 0 || offset >= len(buffer) {
		return nil
	}
	return buffer[offset:min(offset+g.segment, len(buffer))]
}

// copyUnlessInPlace copies src to dst, unless they are the same memory.
func copyUnlessInPlace(dst, src []byte) {
	if len(src) > 0 && &dst[0] != &src[0] {
		copy(dst, src)
	}
}
