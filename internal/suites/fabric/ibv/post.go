package ibv

import (
	"fmt"
	"syscall"
	"unsafe"
)

// MaxBatch is the most requests that one call posts, and the most completions that one call returns.
const MaxBatch = 32

// A CQ is a completion queue. It and its queue pairs are for one goroutine at a time, and allocate nothing until they fail.
type CQ struct {
	handle uintptr
	ops    cContext
	stack  cStack

	// The provider reads and writes these during a call.
	completions [MaxBatch]Completion
	sends       [MaxBatch]cSendWR
	receives    [MaxBatch]cRecvWR
	segments    [MaxBatch]cSGE
	badRequest  uintptr
}

// CreateCQ makes a completion queue. The caller must Close it, after its queue pairs.
func (p *Port) CreateCQ(entries int) (*CQ, error) {
	const noContext, noChannel, firstVector = 0, 0, 0
	handle, err := libibverbs.create("ibv_create_cq", p.context, uintptr(entries), noContext, noChannel, firstVector)
	if err != nil {
		return nil, err
	}
	cq := &CQ{handle: handle, ops: *pointerTo[cContext](p.context)}
	if cq.stack, err = newCStack(); err != nil {
		cq.Close()
		return nil, err
	}
	return cq, nil
}

// Close destroys the queue.
func (cq *CQ) Close() {
	destroy("ibv_destroy_cq", cq.handle)
	cq.stack.free()
}

func addressOf[T any](field *T) uintptr { return uintptr(unsafe.Pointer(field)) }

// Poll returns the completions that are ready, which stay valid until the next Poll.
func (cq *CQ) Poll() ([]Completion, error) {
	count := callOn(cq.stack.top, cq.ops.pollCQ, cq.handle, MaxBatch, addressOf(&cq.completions), 0)
	if count < 0 {
		return nil, fmt.Errorf("ibv_poll_cq returned %d", count)
	}
	return cq.completions[:count], nil
}

// A Request is one message to send, write or read.
type Request struct {
	// Local is in the queue pair's own region, and Remote in its peer's.
	Local, Remote uint64
	Bytes         uint32
	Opcode        Opcode
	Immediate     uint32
	// Inline copies the bytes into the request. They must be in host memory, and at most MaxInline.
	Inline bool
}

// Post posts from 1 to MaxBatch requests. The ID of a completion is id plus the number of requests that it stands for.
// RC completes them together, and SRD one by one and in any order.
func (q *QP) Post(id uint64, requests []Request) error {
	if q.extended != 0 {
		return q.postSRD(id, requests)
	}
	cq := q.cq
	last := len(requests) - 1
	for i := range requests {
		r := &requests[i]
		cq.segments[i] = cSGE{addr: r.Local, length: r.Bytes, lkey: q.localKey}
		wr := &cq.sends[i]
		// Only the last request's ID is seen, unless one fails.
		wr.wrID = id + uint64(len(requests))
		wr.sgList = addressOf(&cq.segments[i])
		wr.numSGE = 1
		wr.opcode = r.Opcode
		wr.immData = r.Immediate
		wr.remoteAddr = r.Remote
		wr.rkey = q.remoteKey
		wr.sendFlags = 0
		if r.Inline {
			wr.sendFlags = sendInline
		}
		wr.next = addressOf(wr) + unsafe.Sizeof(*wr)
	}
	cq.sends[last].next = 0
	cq.sends[last].sendFlags |= sendSignaled
	return postError("ibv_post_send", callOn(cq.stack.top, cq.ops.postSend, q.handle, addressOf(&cq.sends), addressOf(&cq.badRequest), 0))
}

// postSRD posts through the ibv_wr_* calls, which are EFA's only way to read and write. EFA requires every request to be signaled.
func (q *QP) postSRD(id uint64, requests []Request) error {
	ex := pointerTo[cQPEx](q.extended)
	call := func(function, a, b, c uintptr) int32 { return callOn(q.cq.stack.top, function, q.extended, a, b, c) }
	call(ex.wrStart, 0, 0, 0)
	for i := range requests {
		r := &requests[i]
		ex.wrID = id + 1
		ex.wrFlags = sendSignaled
		switch r.Opcode {
		case Write:
			call(ex.wrRDMAWrite, uintptr(q.remoteKey), uintptr(r.Remote), 0)
		case WriteImmediate:
			call(ex.wrRDMAWriteImm, uintptr(q.remoteKey), uintptr(r.Remote), uintptr(r.Immediate))
		case Send:
			call(ex.wrSend, 0, 0, 0)
		case SendImmediate:
			call(ex.wrSendImm, uintptr(r.Immediate), 0, 0)
		case Read:
			call(ex.wrRDMARead, uintptr(q.remoteKey), uintptr(r.Remote), 0)
		}
		// Most generations of EFA can only send inline, and not write.
		if r.Inline && r.Opcode == Send {
			call(ex.wrSetInlineData, uintptr(r.Local), uintptr(r.Bytes), 0)
		} else {
			call(ex.wrSetSGE, uintptr(q.localKey), uintptr(r.Local), uintptr(r.Bytes))
		}
		call(ex.wrSetUDAddr, q.addressHandle, uintptr(q.remoteNumber), srdQKey)
	}
	return postError("ibv_wr_complete", call(ex.wrComplete, 0, 0, 0))
}

// A Receive is a buffer for one message, in the queue pair's own region.
type Receive struct {
	ID, Local uint64
	Bytes     uint32
}

// PostReceives posts from 1 to MaxBatch buffers.
func (q *QP) PostReceives(receives []Receive) error {
	cq := q.cq
	for i, r := range receives {
		cq.segments[i] = cSGE{addr: r.Local, length: r.Bytes, lkey: q.localKey}
		wr := &cq.receives[i]
		*wr = cRecvWR{wrID: r.ID, next: addressOf(wr) + unsafe.Sizeof(*wr), sgList: addressOf(&cq.segments[i]), numSGE: 1}
	}
	cq.receives[len(receives)-1].next = 0
	return postError("ibv_post_recv", callOn(cq.stack.top, cq.ops.postRecv, q.handle, addressOf(&cq.receives), addressOf(&cq.badRequest), 0))
}

// postError takes an errno of either sign, since providers differ.
func postError(function string, status int32) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", function, syscall.Errno(max(status, -status)))
}
