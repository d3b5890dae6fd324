package mesh

import (
	"sync/atomic"
	"unsafe"

	"ridgeline/internal/backend/cpu/simd"
)

const (
	// swapLanes is how many pieces each rank may have in flight.
	swapLanes = 2
	// minSwapBytes leaves to the rings what arrives within a header.
	minSwapBytes = len(header{}.inline) + 1
)

// A count has a cache line to itself, and that line's prefetched twin.
type count struct {
	pieces uint64
	_      [120]byte
}

// A swap carries equal messages both ways at once. Each lane has two slots, and a rank writes its next piece to the one
// that it has just read. That slot is still in its own cache, and it need not ask whether the slot is free.
type swap struct {
	written     *[2]count
	payload     []byte
	slotBytes   int
	side        uint64
	sent, taken uint64
}

// swapBytes leaves a page after each slot, so that a reader's prefetches take no line from a writer.
func swapBytes(slotBytes int) int { return page + 2*swapLanes*(slotBytes+page) }

func newSwap(memory []byte, side uint64) swap {
	s := swap{
		written: (*[2]count)(unsafe.Pointer(&memory[0])), payload: memory[page:],
		slotBytes: (len(memory)-page)/(2*swapLanes) - page, side: side,
	}
	// A prefetch from a page that was never touched walks the page tables every time.
	for gap := s.slotBytes; gap < len(s.payload); gap += s.slotBytes + page {
		s.payload[gap] = 0
	}
	return s
}

// slot is where a side writes a piece of at most so many bytes.
func (s *swap) slot(piece, side uint64, most int) []byte {
	i := int(piece%swapLanes*2 + (piece/swapLanes+side)%2)
	return s.payload[i*(s.slotBytes+page):][:min(most, s.slotBytes)]
}

func (s *swap) push(data []byte) (int, error) {
	if s.sent-s.taken == swapLanes {
		return 0, nil
	}
	slot := s.slot(s.sent, s.side, len(data))
	simd.Hand(slot, data[:len(slot)])
	s.sent++
	simd.Publish(&s.written[s.side].pieces, s.sent)
	return len(slot), nil
}

// take returns the next piece, if it has arrived. Both sides cut their messages alike, so it is always whole.
func (s *swap) take(most int) []byte {
	if atomic.LoadUint64(&s.written[1-s.side].pieces) == s.taken {
		return nil
	}
	s.taken++
	return s.slot(s.taken-1, 1-s.side, most)
}

func (s *swap) pull(dst []byte) (int, error) { return copy(dst, s.take(len(dst))), nil }

func (s *swap) fold(dst, mine []byte, combine simd.Combiner) (int, error) {
	arrived := s.take(len(dst))
	if len(arrived) > 0 {
		combine(dst[:len(arrived)], arrived, mine[:len(arrived)])
	}
	return len(arrived), nil
}

// close leaves the memory to the ringPair, which owns it.
func (*swap) close() {}
