package moe

import (
	"errors"
	"unsafe"

	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/device"
)

// A message is a header, a manifest of so many entries, and a body of rows.
type header struct {
	call, entries, bodyBytes uint64
}

// An entry is one routed slot.
type entry struct{ slot, expert uint32 }

var errGarbled = errors.New("a message was garbled")

// A part is what a peer's message has got to.
type part int

const (
	nothingDue part = iota
	headerDue
	manifestDue
	bodyDue
)

// A peer is a far rank.
type peer struct {
	rank    int
	out, in message
	due     part
	// rows has, for each entry of an arriving dispatch, the row that it was given.
	rows []uint32
}

type message struct {
	header   [1]header
	manifest []entry
	pieces   mesh.Pieces
}

func (p *peer) overhead() int {
	return (cap(p.out.manifest)+cap(p.in.manifest))*int(unsafe.Sizeof(entry{})) + 4*cap(p.rows) + p.out.pieces.Overhead() + p.in.pieces.Overhead()
}

func recordsIn[T any](memory []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(*new(T))))
}

func bytesOf[T any](records []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(records))), len(records)*int(unsafe.Sizeof(*new(T))))
}

// post sends each far rank its manifest, and the body that pack adds, as far as the sockets take them without waiting.
func (r *Rank) post(pack func(*peer)) (wire device.WireCounts) {
	for _, p := range r.far {
		out := &p.out
		out.pieces.Reset()
		out.pieces.Add(bytesOf(out.header[:]))
		out.pieces.Add(bytesOf(out.manifest))
		preamble := out.pieces.Bytes
		pack(p)
		out.header[0] = header{r.calls, uint64(len(out.manifest)), uint64(out.pieces.Bytes - preamble)}
		wire.Messages, wire.Bytes = wire.Messages+1, wire.Bytes+int64(out.pieces.Bytes)
		r.mesh.Send(p.rank, &out.pieces)

		p.due = headerDue
		p.in.pieces.Reset()
		p.in.pieces.Add(bytesOf(p.in.header[:]))
	}
	for moved := true; moved; {
		moved = false
		for _, p := range r.far {
			moved = r.mesh.Send(p.rank, &p.out.pieces) || moved
		}
	}
	return wire
}

// Settle finishes every message under way, in both directions, which frees the links for other traffic.
// All ranks must have made the same send halves.
func (r *Rank) Settle() {
	wait := r.mesh.Waiter()
	for r.mesh.Err == nil {
		awaited, moved := -1, false
		for _, p := range r.far {
			moved = r.mesh.Send(p.rank, &p.out.pieces) || moved
			moved = r.receive(p) || moved
			if p.due != nothingDue || !p.out.pieces.Done() {
				awaited = p.rank
			}
		}
		if awaited < 0 {
			return
		} else if moved {
			wait.Reset()
		} else {
			wait.Pause(awaited)
		}
	}
}

// receive reads no byte past the message, and trusts none of it before checking.
func (r *Rank) receive(p *peer) (moved bool) {
	in, dispatching := &p.in, r.calls%2 == 1
	for p.due != nothingDue && r.mesh.Err == nil {
		if moved = r.mesh.Receive(p.rank, &in.pieces) || moved; !in.pieces.Done() {
			break
		}
		in.pieces.Reset()
		h, sound := in.header[0], true
		switch p.due {
		case headerDue:
			if sound = h.call == r.calls && h.entries <= uint64(r.slots); sound {
				in.manifest = append(in.manifest[:0], make([]entry, h.entries)...)
				in.pieces.Add(bytesOf(in.manifest))
			}
			p.due = manifestDue
		case manifestDue:
			if dispatching {
				sound = r.expectTokens(p)
			} else {
				sound = r.expectOutputs(p)
			}
			sound, p.due = sound && h.bodyBytes == uint64(in.pieces.Bytes), bodyDue
		case bodyDue:
			if p.due = nothingDue; dispatching {
				r.spreadTokens(p)
			}
		}
		if !sound {
			r.mesh.Lose(p.rank, errGarbled)
		}
	}
	return moved
}
