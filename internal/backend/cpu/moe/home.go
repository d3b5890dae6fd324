package moe

import "ridgeline/internal/device"

// noRow stands for a row that its expert had no room for.
const noRow = ^uint32(0)

// counterStride gives each counter a cache line.
const counterStride = 16

// An origin is where a row came from. Slots are numbered token × TopK + the slot within the token.
type origin struct{ group, slot uint32 }

// A shape is a layer, with its sizes worked out and room made for the ranks' own words.
type shape struct {
	device.Layer
	tensors                                            device.Tensors
	tokenBytes, scaleBytes, outputBytes, combinedBytes int
	localExperts, siblings, slots                      int
	words                                              struct{ sent, counters, origins, placed device.Span }
	bytes                                              int64
}

func newShape(l device.Layer) shape {
	s := shape{
		Layer: l, tensors: l.Tensors(), localExperts: l.LocalExperts(), siblings: l.Siblings(), slots: l.Tokens * l.TopK,
		tokenBytes: int(l.TokenBytes()), scaleBytes: int(4 * l.Scales()), outputBytes: int(l.OutputBytes()), combinedBytes: int(l.CombinedBytes()),
	}
	all, experts := s.tensors, int64(s.localExperts)
	s.words.sent, s.words.counters = all.Add(8), all.Add(experts*counterStride*4)
	s.words.origins, s.words.placed = all.Add(experts*int64(l.Capacity)*8), all.Add(2*int64(s.slots)*4)
	s.bytes = all.Bytes
	return s
}

// A home is one rank's memory. Its rows are numbered local expert × Capacity + the row within the expert.
type home struct {
	batches                 []inputs
	counts                  []int32
	tokens, scales, outputs []byte
	// sent is the number of the last call whose send half the rank has made.
	sent *uint64
	// counters has the rows that each expert has been sent so far.
	counters []uint32
	origins  []origin
	// placed has, for each slot whose expert is near, its row there. Rounds take turns with the two, as a quick rank
	// dispatches while a slow one still combines.
	placed [2][]uint32
}

// inputs are an device.Batch.
type inputs struct {
	bound *uint32
	// live is the bound as a call found it.
	live                     int
	tokens, scales, combined []byte
	indices                  []uint32
	weights                  []float32
}

func (s *shape) homeIn(memory []byte) *home {
	at := func(span device.Span) []byte { return memory[span.Offset:][:span.Bytes] }
	t, placed := s.tensors, device.View[uint32](at(s.words.placed))
	h := &home{
		counts: device.View[int32](at(t.Counts)), tokens: at(t.ExpertTokens), scales: at(t.ExpertScales), outputs: at(t.ExpertOutputs),
		sent: &device.View[uint64](at(s.words.sent))[0], counters: device.View[uint32](at(s.words.counters)),
		origins: recordsIn[origin](at(s.words.origins)), placed: [2][]uint32{placed[:s.slots], placed[s.slots:]},
	}
	for _, b := range t.Batches {
		h.batches = append(h.batches, inputs{
			bound: &device.View[uint32](at(b.Live))[0], tokens: at(b.Tokens), scales: at(b.Scales), combined: at(b.Combined),
			indices: device.View[uint32](at(b.Indices)), weights: device.View[float32](at(b.Weights)),
		})
	}
	return h
}

// placedIn is a home's table for the round under way.
func (r *Rank) placedIn(h *home) []uint32 { return h.placed[(r.calls+1)/2%2] }

func rowOf(tensor []byte, row, bytes int) []byte { return tensor[row*bytes:][:bytes] }
