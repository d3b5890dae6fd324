package moe

import (
	"errors"
	"unsafe"

	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/device"
)

// This file has the TCP messages of MoE dispatch and combine. In each call, a rank sends one message to every rank that it shares no
// memory with.

// A header starts a message. A list of routes follows it, and then a body of rows.
type header struct {
	call, entries, bodyBytes uint64
}

// A route is one slot of a token, and the expert that it goes to.
type route struct{ slot, expert uint32 }

var errCorrupt = errors.New("a message was garbled")

// A messagePart is the part of a peer's message that is to be received next.
type messagePart int

const (
	awaitNothing messagePart = iota
	awaitHeader
	awaitRoutes
	awaitBody
)

// A peer is an inter-node rank, and the messages in flight to and from it.
type peer struct {
	rank     int
	out, in  message
	awaiting messagePart
	// rows has the expert row of each route: those received in a dispatch, or those sent in a combine.
	rows []uint32
}

type message struct {
	header   [1]header
	routes   []route
	segments mesh.ScatterList
}

// overhead returns the bytes that the peer's lists hold.
func (p *peer) overhead() int {
	routeBytes := (cap(p.out.routes) + cap(p.in.routes)) * int(unsafe.Sizeof(route{}))
	return routeBytes + 4*cap(p.rows) + p.out.segments.Overhead() + p.in.segments.Overhead()
}

func viewAs[T any](memory []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(*new(T))))
}

func bytesOf[T any](records []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(records))), len(records)*int(unsafe.Sizeof(*new(T))))
}

// postMessages sends each inter-node rank its routes, and the body that pack adds, as far as the sockets take them without waiting.
func (r *Rank) postMessages(pack func(*peer)) (wire device.WireCounts) {
	for _, p := range r.interNodePeers {
		out := &p.out
		out.segments.Reset()
		out.segments.Add(bytesOf(out.header[:]))
		out.segments.Add(bytesOf(out.routes))
		preamble := out.segments.Bytes
		pack(p)
		out.header[0] = header{call: r.calls, entries: uint64(len(out.routes)), bodyBytes: uint64(out.segments.Bytes - preamble)}
		wire.Messages++
		wire.Bytes += int64(out.segments.Bytes)
		r.mesh.Send(p.rank, &out.segments)

		p.awaiting = awaitHeader
		p.in.segments.Reset()
		p.in.segments.Add(bytesOf(p.in.header[:]))
	}
	for moved := true; moved; {
		moved = false
		for _, p := range r.interNodePeers {
			moved = r.mesh.Send(p.rank, &p.out.segments) || moved
		}
	}
	return wire
}

// Drain finishes every message under way, in both directions, which frees the links for other traffic.
// All ranks must have made the same send halves.
func (r *Rank) Drain() {
	wait := r.mesh.Waiter()
	for r.mesh.Err == nil {
		awaited := -1
		moved := false
		for _, p := range r.interNodePeers {
			moved = r.mesh.Send(p.rank, &p.out.segments) || moved
			moved = r.receive(p) || moved
			if p.awaiting != awaitNothing || !p.out.segments.Done() {
				awaited = p.rank
			}
		}
		if awaited < 0 {
			return
		}
		if moved {
			wait.Reset()
		} else {
			wait.Pause(awaited)
		}
	}
}

// receive reads as much of a peer's message as has arrived, and reports whether any byte moved.
// It reads nothing past the message, and validates each part before it acts on it.
func (r *Rank) receive(p *peer) (moved bool) {
	in := &p.in
	dispatching := r.calls%2 == 1
	for p.awaiting != awaitNothing && r.mesh.Err == nil {
		moved = r.mesh.Receive(p.rank, &in.segments) || moved
		if !in.segments.Done() {
			break
		}
		in.segments.Reset()
		h := in.header[0]
		valid := true
		switch p.awaiting {
		case awaitHeader:
			valid = h.call == r.calls && h.entries <= uint64(r.slots)
			if valid {
				in.routes = append(in.routes[:0], make([]route, h.entries)...)
				in.segments.Add(bytesOf(in.routes))
			}
			p.awaiting = awaitRoutes
		case awaitRoutes:
			if dispatching {
				valid = r.expectTokens(p)
			} else {
				valid = r.expectOutputs(p)
			}
			valid = valid && h.bodyBytes == uint64(in.segments.Bytes)
			p.awaiting = awaitBody
		case awaitBody:
			p.awaiting = awaitNothing
			if dispatching {
				r.replicateTokens(p)
			}
		}
		if !valid {
			r.mesh.FailLink(p.rank, errCorrupt)
		}
	}
	return moved
}
