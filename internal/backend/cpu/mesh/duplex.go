package mesh

import (
	"sync/atomic"
	"unsafe"

	"ridgeline/internal/backend/cpu/simd"
)

// A duplex is a shared-memory channel for two ranks that send each other equally long messages at the same time. It is faster for that
// than the two rings of shm.go. A message travels in pieces, each of which fills one slot.

const (
	// duplexLanes is how many pieces each rank may have in flight.
	duplexLanes = 2
	// minDuplexBytes is the shortest message that does not fit inline in a ring's header. Shorter ones use the rings.
	minDuplexBytes = len(header{}.inline) + 1
)

// A paddedCounter has a cache line to itself, and the adjacent line that is prefetched with it.
type paddedCounter struct {
	pieces uint64
	_      [120]byte
}

// A duplex carries equal messages both ways at once. Each lane has two slots, and a rank writes its next piece to the one
// that it has just read. That slot is still in its own cache, and it need not ask whether the slot is free.
type duplex struct {
	written     *[2]paddedCounter
	payload     []byte
	slotBytes   int
	side        uint64
	sent, taken uint64
}

// duplexBytes returns a duplex's size. An unused page follows each slot, so that a reader's prefetches take no cache line from a writer.
func duplexBytes(slotBytes int) int { return page + 2*duplexLanes*(slotBytes+page) }

func newDuplex(memory []byte, side uint64) duplex {
	s := duplex{
		written:   (*[2]paddedCounter)(unsafe.Pointer(&memory[0])),
		payload:   memory[page:],
		slotBytes: (len(memory)-page)/(2*duplexLanes) - page,
		side:      side,
	}
	// A prefetch from a page that was never touched walks the page tables every time.
	for gap := s.slotBytes; gap < len(s.payload); gap += s.slotBytes + page {
		s.payload[gap] = 0
	}
	return s
}

// slot returns the memory, of up to most bytes, where a side writes the piece of that number.
func (s *duplex) slot(piece, side uint64, most int) []byte {
	i := int(piece%duplexLanes*2 + (piece/duplexLanes+side)%2)
	return s.payload[i*(s.slotBytes+page):][:min(most, s.slotBytes)]
}

func (s *duplex) send(data []byte) (int, error) {
	if s.sent-s.taken == duplexLanes {
		return 0, nil
	}
	slot := s.slot(s.sent, s.side, len(data))
	simd.CopyToShared(slot, data[:len(slot)])
	s.sent++
	simd.StoreRelease(&s.written[s.side].pieces, s.sent)
	return len(slot), nil
}

// take returns the next piece, if it has arrived. Both sides cut their messages alike, so it is always whole.
func (s *duplex) take(most int) []byte {
	if atomic.LoadUint64(&s.written[1-s.side].pieces) == s.taken {
		return nil
	}
	s.taken++
	return s.slot(s.taken-1, 1-s.side, most)
}

func (s *duplex) receive(dst []byte) (int, error) { return copy(dst, s.take(len(dst))), nil }

func (s *duplex) receiveReduce(dst, local []byte, reduce simd.Reducer) (int, error) {
	arrived := s.take(len(dst))
	if len(arrived) > 0 {
		reduce(dst[:len(arrived)], arrived, local[:len(arrived)])
	}
	return len(arrived), nil
}

// close does nothing, since the shmLink owns the memory.
func (*duplex) close() {}
