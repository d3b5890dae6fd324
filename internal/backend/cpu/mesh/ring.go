package mesh

import (
	"net"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"ridgeline/internal/backend/cpu/simd"
)

const (
	slots = 32
	// A slot is small enough that the two ranks' copies overlap, and large enough to hide its header's flight.
	maxSlotBytes = 16 << 10
	minSlotBytes = 1 << 10
	// ringBudget bounds the rings that one rank touches, over all its links.
	ringBudget = 32 << 20
	page       = 4096
)

// A header is one cache line, so that a small message arrives with the word that announces it.
type header struct {
	// stamp is the message's number, from 1, over its length in the low 16 bits.
	stamp  uint64
	inline [56]byte
}

// control is the first page of a ring.
type control struct {
	headers [slots]header
	_       [128]byte
	// freed counts the messages that the reader has finished with.
	freed uint64
}

// A ring carries messages one way, between one writer and one reader.
type ring struct {
	*control
	payload   []byte
	slotBytes int
	// messages counts those that this end has finished with.
	messages uint64
}

func (r *ring) body(length int) []byte {
	slot := int(r.messages % slots)
	if length <= len(header{}.inline) {
		return r.headers[slot].inline[:length]
	}
	return r.payload[slot*r.slotBytes:][:length]
}

// A ringPair is the link between two ranks of a node.
type ringPair struct {
	out, in ring
	swap    swap
	// room is how many slots were free when the writer last looked. Looking costs a cache miss.
	room uint64
	// unread is the rest of the message at the head of in.
	unread  []byte
	mapping []byte
	// door is the socket on which the two proved themselves. It carries any further memory that they share.
	door *net.UnixConn
}

// pairBytes is the size of a link's memory, for a node with so many ranks.
func pairBytes(ranks int) int {
	slotBytes := maxSlotBytes
	for slotBytes > minSlotBytes && 2*slots*slotBytes*(ranks-1) > ringBudget {
		slotBytes /= 2
	}
	return pairBytesOf(slotBytes)
}

// pairBytesOf is two rings and a swap, whose slots are twice as large because it has so few.
func pairBytesOf(slotBytes int) int { return 2*(page+slots*slotBytes) + swapBytes(2*slotBytes) }

// mapRings maps a file of pairBytes. The two ranks differ in first.
func mapRings(door *net.UnixConn, fd, bytes int, first bool) (link, error) {
	mapping, err := unix.Mmap(fd, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	slotBytes := maxSlotBytes
	for pairBytesOf(slotBytes) > bytes {
		slotBytes /= 2
	}
	ringBytes, side := page+slots*slotBytes, 1
	if first {
		side = 0
	}
	ringOf := func(side int) ring {
		memory := mapping[side*ringBytes:][:ringBytes]
		return ring{control: (*control)(unsafe.Pointer(&memory[0])), payload: memory[page:], slotBytes: slotBytes}
	}
	return &ringPair{out: ringOf(side), in: ringOf(1 - side), swap: newSwap(mapping[2*ringBytes:], uint64(side)), mapping: mapping, door: door}, nil
}

func (p *ringPair) push(data []byte) (int, error) {
	r := &p.out
	if p.room == 0 {
		if p.room = slots - (r.messages - atomic.LoadUint64(&r.freed)); p.room == 0 {
			return 0, nil
		}
	}
	length := min(len(data), r.slotBytes)
	simd.Hand(r.body(length), data[:length])
	simd.Publish(&r.headers[r.messages%slots].stamp, (r.messages+1)<<16|uint64(length))
	r.messages++
	p.room--
	return length, nil
}

// peek returns at most so many of the bytes that have arrived.
func (p *ringPair) peek(most int) []byte {
	if r := &p.in; len(p.unread) == 0 {
		if stamp := atomic.LoadUint64(&r.headers[r.messages%slots].stamp); stamp>>16 == r.messages+1 {
			p.unread = r.body(int(uint16(stamp)))
		}
	}
	return p.unread[:min(most, len(p.unread))]
}

func (p *ringPair) drop(n int) (int, error) {
	if p.unread = p.unread[n:]; n > 0 && len(p.unread) == 0 {
		p.in.messages++
		simd.Publish(&p.in.freed, p.in.messages)
	}
	return n, nil
}

func (p *ringPair) pull(dst []byte) (int, error) { return p.drop(copy(dst, p.peek(len(dst)))) }

func (p *ringPair) fold(dst, mine []byte, combine simd.Combiner) (int, error) {
	arrived := p.peek(len(dst))
	if len(arrived) == 0 {
		return 0, nil
	}
	combine(dst[:len(arrived)], arrived, mine[:len(arrived)])
	return p.drop(len(arrived))
}

func (p *ringPair) close() {
	_ = unix.Munmap(p.mapping) // fails only for memory that was never mapped
	p.door.Close()
}
