package cuda

import (
	"fmt"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// An ncclTransport carries one rank's tokens and output rows to and from the inter-node ranks.
// A dispatch sends each of them its counts and then at most one message, and a combine at most one message.
type ncclTransport struct {
	*dispatcher
	rank *dispatchRank
	// sideStream carries the messages, so that the stores to intra-node ranks, and any work between an op's halves, overlap them.
	// It waits for the rank's stream at a send half, and the rank's stream for it at a receive half, through the event.
	sideStream driver.Stream
	event      driver.Event
	// counters has the sections listed below, and hostCounters is its copy in pinned memory.
	counters     *buffer
	hostCounters []uint32
	// sendPlan, like the buffers' contents, is that of the latest dispatch.
	sendPlan
	sendBuffer, recvBuffer *buffer
	dispatched, combined   device.WireCounts
}

// Where each section of the counters starts, in 32-bit words for each rank of the job.
const (
	// sentCounts and receivedCounts are a transferCounts for each rank.
	sentCounts     = 0
	receivedCounts = 2
	// nextTokens and nextRows are where the pack kernels put each rank's next record in the send buffer.
	nextTokens  = 4
	nextRows    = 5
	countersEnd = 6
)

func (d *dispatcher) openNCCLTransport() (t *ncclTransport, err error) {
	t = &ncclTransport{dispatcher: d, rank: d.ranks[0], sendBuffer: new(buffer), recvBuffer: new(buffer)}
	if t.sideStream, err = d.newStream(); err != nil {
		return nil, err
	}
	if t.event, err = d.newEvent(driver.EventDisableTiming); err != nil {
		return nil, err
	}
	if t.counters, err = d.alloc(device.U32, countersEnd*int64(d.Ranks)); err != nil {
		return nil, err
	}
	d.onClose(t.counters.Free)
	host, err := d.context.MemHostAlloc(t.counters.bytes(), driver.MemHostAllocDefault)
	if err != nil {
		return nil, err
	}
	d.onClose(func() { _ = d.context.MemFreeHost(host) })
	t.hostCounters = unsafe.Slice((*uint32)(host), t.counters.length)
	return t, nil
}

// sectionBytes is the size of the counters from the start of one section to the start of another.
func (t *ncclTransport) sectionBytes(first, end int) int64 { return int64(4 * (end - first) * t.Ranks) }

func (t *ncclTransport) deviceSection(section int) uintptr {
	return t.counters.address + uintptr(t.sectionBytes(0, section))
}

func (t *ncclTransport) hostSection(section int) unsafe.Pointer {
	return unsafe.Pointer(&t.hostCounters[section*t.Ranks])
}

// queueStep queues one half of an op, or an op that has no halves, for both the inter-node and the intra-node ranks.
func (t *ncclTransport) queueStep(op device.Op) error {
	batch := unsafe.Pointer(t.plan.batchArgument(op.Batch, t.rank.memory.address))
	switch op.Kind {
	case device.DispatchSend:
		return t.dispatchSend(op, batch)
	case device.DispatchReceive:
		return t.dispatchReceive()
	case device.CombineSend:
		return t.combineSend()
	case device.CombineReceive:
		return t.combineReceive(batch)
	case barrierArrive:
		if err := t.barrier(); err != nil {
			return err
		}
	}
	return t.queueIntraNodeStep(t.rank, op)
}

// launch queues a MoE kernel, whose first argument is the rank's jobArgument, with up to so many blocks.
func (t *ncclTransport) launch(stream driver.Stream, file, name string, blocks int64, args ...any) error {
	return t.launchOnce(stream, file, name, t.rankGrid(blocks), append([]any{unsafe.Pointer(t.rank.job)}, args...)...)
}

// dispatchSend counts the tokens for each inter-node rank and exchanges the counts. Then it packs the tokens, and exchanges them.
func (t *ncclTransport) dispatchSend(op device.Op, batch unsafe.Pointer) error {
	if err := t.streamWait(t.sideStream, t.rank.stream); err != nil {
		return err
	}
	if err := t.context.MemsetD8Async(t.deviceSection(sentCounts), 0, t.sectionBytes(sentCounts, nextTokens), t.sideStream); err != nil {
		return err
	}
	countBlocks := ceilDiv(int64(t.plan.Tokens)*int64(t.plan.TopK), blockThreads)
	if err := t.launch(t.sideStream, "moe_dispatch", "dispatch_count", countBlocks, batch, t.deviceSection(sentCounts)); err != nil {
		return err
	}
	if err := t.exchangeCounts(); err != nil {
		return err
	}
	if err := t.queueIntraNodeStep(t.rank, op); err != nil {
		return err
	}
	if err := t.planMessages(); err != nil {
		return err
	}
	err := t.launch(t.sideStream, "moe_dispatch", "dispatch_pack", t.plan.sentTokens(),
		batch, t.tokensOut.argument(t.sendBuffer), t.deviceSection(nextTokens))
	if err != nil {
		return err
	}
	return t.exchangeRecords(t.tokensOut, t.tokensIn, &t.dispatched)
}

func (t *ncclTransport) dispatchReceive() error {
	if err := t.streamWait(t.rank.stream, t.sideStream); err != nil {
		return err
	}
	return t.launch(t.rank.stream, "moe_dispatch", "dispatch_receive", t.tokensIn.records, t.tokensIn.argument(t.recvBuffer))
}

// combineSend packs the rows that the inter-node ranks want back, exchanges them, and indexes those that arrive.
func (t *ncclTransport) combineSend() error {
	rowBytes := t.plan.OutputBytes()
	err := t.launch(t.rank.stream, "moe_combine", "combine_pack", t.rowsOut.records,
		rowBytes, t.rowsOut.argument(t.sendBuffer), t.deviceSection(nextRows))
	if err != nil {
		return err
	}
	if err := t.streamWait(t.sideStream, t.rank.stream); err != nil {
		return err
	}
	t.combined = device.WireCounts{}
	if err := t.exchangeRecords(t.rowsOut, t.rowsIn, &t.combined); err != nil {
		return err
	}
	indexBlocks := ceilDiv(t.rowsIn.records, blockThreads)
	return t.launch(t.sideStream, "moe_combine", "combine_index", indexBlocks, rowBytes, t.rowsIn.argument(t.recvBuffer))
}

func (t *ncclTransport) combineReceive(batch unsafe.Pointer) error {
	if err := t.streamWait(t.rank.stream, t.sideStream); err != nil {
		return err
	}
	const alsoSend = 0
	return t.launch(t.rank.stream, "moe_combine", t.combineKernel(), t.plan.combineBlocks(), batch, t.rowsIn.argument(t.recvBuffer), alsoSend)
}

// barrier queues an all-reduce of one word, which no rank finishes before all have started it.
func (t *ncclTransport) barrier() error {
	r := t.comm.ranks[0]
	word := r.scalar.address
	return t.context.Do(func() error {
		return r.world.AllReduce(word, word, 1, ncclType(device.U32), ncclRedOp(device.Sum), t.rank.stream)
	})
}

// streamWait makes a stream wait for all that another has been given so far.
func (t *ncclTransport) streamWait(waiter, awaited driver.Stream) error {
	if err := t.context.EventRecord(t.event, awaited); err != nil {
		return err
	}
	return t.context.StreamWaitEvent(waiter, t.event)
}

// exchangeRecords sends the records in the send buffer, and receives into the receive buffer.
func (t *ncclTransport) exchangeRecords(out, in recordLayout, sent *device.WireCounts) error {
	return t.exchange(t.sideStream, out.messages(t.sendBuffer.address), in.messages(t.recvBuffer.address), sent)
}

// exchangeCounts swaps a transferCounts with each inter-node rank, and copies them all to the host.
func (t *ncclTransport) exchangeCounts() error {
	const size = unsafe.Sizeof(transferCounts{})
	var sends, recvs []message
	for rank, intraNode := range t.intraNode {
		if intraNode {
			continue
		}
		offset := uintptr(rank) * size
		sends = append(sends, message{peer: rank, address: t.deviceSection(sentCounts) + offset, bytes: int64(size)})
		recvs = append(recvs, message{peer: rank, address: t.deviceSection(receivedCounts) + offset, bytes: int64(size)})
	}
	t.dispatched = device.WireCounts{}
	if err := t.exchange(t.sideStream, sends, recvs, &t.dispatched); err != nil {
		return err
	}
	bytes := t.sectionBytes(sentCounts, nextTokens)
	return t.context.MemcpyDtoHAsync(t.hostSection(sentCounts), t.deviceSection(sentCounts), bytes, t.sideStream)
}

// planMessages is a dispatch's round trip through the host. It waits for the counts, makes room for the messages,
// and gives the pack kernels the place of each rank's first record.
func (t *ncclTransport) planMessages() (err error) {
	if err := t.waitForStream(t.sideStream); err != nil {
		return err
	}
	sent := unsafe.Slice((*transferCounts)(t.hostSection(sentCounts)), t.Ranks)
	received := unsafe.Slice((*transferCounts)(t.hostSection(receivedCounts)), t.Ranks)
	for rank, counts := range received {
		if int(counts.tokens) > t.plan.Tokens || int(counts.rows) > t.plan.Tokens*t.plan.TopK {
			return fmt.Errorf("rank %d announced %d tokens for %d rows, more than it can have", rank, counts.tokens, counts.rows)
		}
	}
	t.sendPlan = t.plan.planSends(sent, received)
	if t.sendBuffer, err = t.grow(t.sendBuffer, max(t.tokensOut.bytes(), t.rowsOut.bytes())); err != nil {
		return err
	}
	if t.recvBuffer, err = t.grow(t.recvBuffer, max(t.tokensIn.bytes(), t.rowsIn.bytes())); err != nil {
		return err
	}
	copy(t.hostCounters[nextTokens*t.Ranks:], t.tokensOut.firsts)
	copy(t.hostCounters[nextRows*t.Ranks:], t.rowsOut.firsts)
	bytes := t.sectionBytes(nextTokens, countersEnd)
	return t.context.MemcpyHtoDAsync(t.deviceSection(nextTokens), t.hostSection(nextTokens), bytes, t.sideStream)
}

// grow returns b if it holds so many bytes, and otherwise frees it for a larger one. With an error it returns an empty buffer.
// It takes an eighth more than is needed, so that the next routing seldom has to grow it.
func (t *ncclTransport) grow(b *buffer, bytes int64) (*buffer, error) {
	if bytes <= b.length {
		return b, nil
	}
	b.Free()
	grown, err := t.alloc(device.U8, bytes+bytes/8)
	if err != nil {
		return new(buffer), err
	}
	return grown, nil
}

func (t *ncclTransport) freeBuffers() {
	t.sendBuffer.Free()
	t.sendBuffer = new(buffer)
	t.recvBuffer.Free()
	t.recvBuffer = new(buffer)
	t.sendPlan = sendPlan{}
}

// describe adds what the latest dispatch and combine sent to a result.
func (t *ncclTransport) describe(result *device.RankResult) {
	result.Variant = "packed"
	result.Dispatched = t.dispatched
	result.Combined = t.combined
	result.StagingBytes = t.sendBuffer.length + t.recvBuffer.length
}
