package cuda

import (
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// A message is device memory to send to a rank, or to receive from it.
type message struct {
	peer    int
	address uintptr
	bytes   int64
}

// exchange queues the messages as one NCCL group call, and adds those that it sends to sent.
func (d *dispatcher) exchange(stream driver.Stream, sends, recvs []message, sent *device.WireCounts) error {
	for _, m := range sends {
		sent.Messages++
		sent.Bytes += m.bytes
	}
	dtype := ncclType(device.U8)
	return d.comm.inGroupCall(func(r *ncclRank) error {
		for _, m := range sends {
			if err := r.world.Send(m.address, m.bytes, dtype, m.peer, stream); err != nil {
				return err
			}
		}
		for _, m := range recvs {
			if err := r.world.Recv(m.address, m.bytes, dtype, m.peer, stream); err != nil {
				return err
			}
		}
		return nil
	})
}

// transferCounts are what one rank announces to another before a dispatch: the tokens that it will send,
// and the output rows that it wants back. It mirrors TransferCounts in moe_dispatch.cu.
type transferCounts struct{ tokens, rows uint32 }

// A recordLayout says where each rank's records are in a send or a receive buffer. A record is one token or one output row.
type recordLayout struct {
	// firsts and counts are indexed by rank.
	firsts, counts []uint32
	records        int64
	recordBytes    int64
}

// add gives the next rank so many records.
func (l *recordLayout) add(count uint32) {
	l.firsts = append(l.firsts, uint32(l.records))
	l.counts = append(l.counts, count)
	l.records += int64(count)
}

func (l recordLayout) bytes() int64 { return l.records * l.recordBytes }

// messages returns one for each rank that has any records in the buffer that starts at an address.
func (l recordLayout) messages(start uintptr) []message {
	var messages []message
	for rank, count := range l.counts {
		if count > 0 {
			offset := int64(l.firsts[rank]) * l.recordBytes
			messages = append(messages, message{peer: rank, address: start + uintptr(offset), bytes: int64(count) * l.recordBytes})
		}
	}
	return messages
}

// argument returns a buffer of this layout as the kernels take it.
func (l recordLayout) argument(b *buffer) unsafe.Pointer {
	return unsafe.Pointer(&recordBufferArgument{start: b.address, recordBytes: l.recordBytes, records: l.records})
}

// A sendPlan lays out all that goes to and comes from the inter-node ranks in one dispatch and its combine.
type sendPlan struct{ tokensOut, tokensIn, rowsOut, rowsIn recordLayout }

// planSends takes, by rank, the counts that were sent and those that were received.
func (p dispatchPlan) planSends(sent, received []transferCounts) sendPlan {
	tokens := recordLayout{recordBytes: p.tokenRecordBytes()}
	rows := recordLayout{recordBytes: p.outputRecordBytes()}
	plan := sendPlan{tokensOut: tokens, tokensIn: tokens, rowsOut: rows, rowsIn: rows}
	for _, counts := range sent {
		plan.tokensOut.add(counts.tokens)
		plan.rowsIn.add(counts.rows)
	}
	for _, counts := range received {
		plan.tokensIn.add(counts.tokens)
		plan.rowsOut.add(counts.rows)
	}
	return plan
}

// tokenRecordBytes holds a token, its scales, two words that say where it came from, and its top-k experts.
func (p dispatchPlan) tokenRecordBytes() int64 {
	return roundUp(p.TokenBytes()+4*(p.Scales()+2+int64(p.TopK)), packBytes)
}

// outputRecordBytes holds an expert's output row and one word.
func (p dispatchPlan) outputRecordBytes() int64 { return roundUp(p.OutputBytes()+4, packBytes) }
