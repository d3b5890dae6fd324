package moe

import "ridgeline/internal/device"

// This file lays out the memory that an MoE rank shares with the others of its node: the layer's tensors, and then the control words
// by which they coordinate. A slot is one of a token's TopK choices of expert, and a row is a token's place in an expert's buffer.

// noRow stands for a row that its expert had no room for.
const noRow = ^uint32(0)

// counterStride gives each counter a cache line.
const counterStride = 16

// An origin is where a row came from. Slots are numbered token × TopK + the slot within the token.
type origin struct{ group, slot uint32 }

// A shape is a layer with its sizes precomputed, and the layout of the control words that follow its tensors.
type shape struct {
	device.DispatchShape
	tensors                                            device.Tensors
	tokenBytes, scaleBytes, outputBytes, combinedBytes int
	localExperts, replicas, slots                      int
	control                                            struct{ sent, counters, origins, slotRows device.Span }
	bytes                                              int64
}

func newShape(l device.DispatchShape) shape {
	s := shape{
		DispatchShape: l,
		tensors:       l.Tensors(),
		localExperts:  l.LocalExperts(),
		replicas:      l.Replicas(),
		slots:         l.Tokens * l.TopK,
		tokenBytes:    int(l.TokenBytes()),
		scaleBytes:    int(4 * l.Scales()),
		outputBytes:   int(l.OutputBytes()),
		combinedBytes: int(l.CombinedBytes()),
	}
	all := s.tensors
	experts := int64(s.localExperts)
	s.control.sent = all.Add(8)
	s.control.counters = all.Add(experts * counterStride * 4)
	s.control.origins = all.Add(experts * int64(l.Capacity) * 8)
	s.control.slotRows = all.Add(2 * int64(s.slots) * 4)
	s.bytes = all.Bytes
	return s
}

// A rankMemory is a typed view of one rank's window. Its rows are numbered local expert × Capacity + the row within the expert.
type rankMemory struct {
	batches                 []batchView
	counts                  []int32
	tokens, scales, outputs []byte
	// sent is the number of the last call whose send half the rank has made.
	sent *uint64
	// counters has the rows that each expert has been sent so far.
	counters []uint32
	origins  []origin
	// slotRows has, for each slot whose expert is intra-node, its row there. Rounds alternate between the two tables,
	// since a quick rank dispatches while a slow one still combines.
	slotRows [2][]uint32
}

// A batchView is a typed view of a device.Batch.
type batchView struct {
	liveCount *uint32
	// live is the value of liveCount when the current call began.
	live                     int
	tokens, scales, combined []byte
	indices                  []uint32
	weights                  []float32
}

func (s *shape) memoryView(window []byte) *rankMemory {
	at := func(span device.Span) []byte { return window[span.Offset:][:span.Bytes] }
	t := s.tensors
	slotRows := device.View[uint32](at(s.control.slotRows))
	memory := &rankMemory{
		counts:   device.View[int32](at(t.Counts)),
		tokens:   at(t.ExpertTokens),
		scales:   at(t.ExpertScales),
		outputs:  at(t.ExpertOutputs),
		sent:     &device.View[uint64](at(s.control.sent))[0],
		counters: device.View[uint32](at(s.control.counters)),
		origins:  viewAs[origin](at(s.control.origins)),
		slotRows: [2][]uint32{slotRows[:s.slots], slotRows[s.slots:]},
	}
	for _, b := range t.Batches {
		memory.batches = append(memory.batches, batchView{
			liveCount: &device.View[uint32](at(b.Live))[0],
			tokens:    at(b.Tokens),
			scales:    at(b.Scales),
			combined:  at(b.Combined),
			indices:   device.View[uint32](at(b.Indices)),
			weights:   device.View[float32](at(b.Weights)),
		})
	}
	return memory
}

// slotRowsOf returns a rank's table for the current round, which is a dispatch and its combine.
func (r *Rank) slotRowsOf(memory *rankMemory) []uint32 {
	round := (r.calls + 1) / 2
	return memory.slotRows[round%2]
}

func rowOf(tensor []byte, row, bytes int) []byte { return tensor[row*bytes:][:bytes] }
