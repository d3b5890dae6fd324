package verbs

import (
	"encoding/binary"
	"math/rand/v2"
)

// A Layout sizes the memory and the queues of a link between two ports, and must be the same at both ends. An end's memory has three
// parts: a page for control messages, the source and the target. The source is a fixed pattern, and every message is a piece of it.
// The target receives the messages, and is divided into slots of one message each. It is zero before a test, and is compared with the
// pattern after it.
type Layout struct {
	// MaxBytes and MaxQPs are the most that any test on the link takes.
	MaxBytes, MaxQPs int
	// TargetBytes is raised to one message if it is less.
	TargetBytes int
}

const (
	pageBytes = 4096
	lineBytes = 64
	// shifts is how many different messages the source holds. Each starts one cache line after the one before.
	shifts = pageBytes / lineBytes
	// maxSlots bounds the work of verifying small messages.
	maxSlots = 4096

	controlSendOffset    = 0
	controlReceiveOffset = lineBytes
	sourceOffset         = pageBytes

	// maxSendDepth is the most outstanding requests of one QP, as in perftest. maxLinkDepth is the most of all a link's QPs together.
	maxSendDepth = 128
	maxLinkDepth = 4096
	// queueBytesPerRequest allows for a request with inline data, four receives, and their completions.
	queueBytesPerRequest = 1024
)

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func (l Layout) sourceBytes() int  { return roundUp(l.MaxBytes, pageBytes) + pageBytes }
func (l Layout) targetOffset() int { return sourceOffset + l.sourceBytes() }
func (l Layout) targetBytes() int  { return roundUp(max(l.TargetBytes, l.MaxBytes), pageBytes) }
func (l Layout) bytes() int        { return l.targetOffset() + l.targetBytes() }

func (l Layout) sendDepth() int    { return min(maxSendDepth, maxLinkDepth/l.MaxQPs) }
func (l Layout) receiveDepth() int { return 4 * l.sendDepth() }

// LockedBytes estimates the memory that one end pins.
func (l Layout) LockedBytes() int {
	return l.bytes() + (l.MaxQPs+1)*l.sendDepth()*queueBytesPerRequest
}

// pattern returns the source's bytes. They are random, and none is zero, so a byte that never arrives is wrong.
func (l Layout) pattern() []byte {
	random := rand.NewPCG(1, 2)
	pattern := make([]byte, l.sourceBytes())
	for i := 0; i < len(pattern); i += 8 {
		binary.LittleEndian.PutUint64(pattern[i:], withoutZeroBytes(random.Uint64()))
	}
	return pattern
}

// withoutZeroBytes sets the top bit of each zero byte, and perhaps of a byte that is 1.
func withoutZeroBytes(word uint64) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	return word | (word-ones)&^word&tops
}

// A slotSet divides the target among messages of one size. Each slot always receives the same bytes, so the order of arrival does not
// matter.
type slotSet struct {
	stride, count int
	// shifted says that neighbouring slots receive different bytes. It is false for sends, since the sender cannot know which slot a
	// send will land in.
	shifted bool
}

// rdmaSlots returns the slots for writes or reads of that size.
func (l Layout) rdmaSlots(bytes int) slotSet {
	stride := roundUp(bytes, lineBytes)
	return slotSet{stride: stride, count: min(l.targetBytes()/stride, maxSlots), shifted: true}
}

// receiveSlots returns the ring of slots that posted receives use. Receives stay posted from one test to the next, so each slot can
// hold the largest send.
func (l Layout) receiveSlots(maxSend int) slotSet {
	// A larger ring would not stay in the CPU's cache.
	const ringBytes = 8 << 20
	stride := roundUp(min(l.MaxBytes, maxSend), lineBytes)
	count := min(l.targetBytes(), ringBytes) / stride
	return slotSet{stride: stride, count: min(max(count, 1), l.receiveDepth())}
}

// shift returns where in the source a slot's bytes start.
func (s slotSet) shift(slot int) int {
	if !s.shifted {
		return 0
	}
	return slot % shifts * lineBytes
}

// A slotPicker chooses the slot of each write or read. While used is under allowed, a message gets a new slot, and so is verified. The
// other messages take turns in the first shared slots, which stay in the CPU's cache as perftest's buffers do.
type slotPicker struct {
	used, allowed int
	shared, turn  int
}

func newSlotPicker(slots slotSet) slotPicker {
	const sharedBytes = 256 << 10
	shared := min(max(sharedBytes/slots.stride, 1), shifts, slots.count)
	return slotPicker{allowed: slots.count, shared: shared}
}

func (p *slotPicker) next() int {
	if p.used < p.allowed {
		p.used++
		return p.used - 1
	}
	p.turn++
	if p.turn == p.shared {
		p.turn = 0
	}
	return p.turn
}
