package cuda

import (
	"math"
	"unsafe"

	"ridgeline/internal/device"
)

// The kernels of dispatch and combine are compiled so that an SM holds this many of their blocks.
const shuttleBlocksPerSM = 4

// shuttleSharedBytes is the most that a block takes: a Target for each thread, and the driver's kilobyte.
const shuttleSharedBytes = 16*blockThreads + 1<<10

// These are twins of the structs in kernels/moe/layer.cuh and moe_dispatch.cu.
type (
	layerState struct {
		overflow, releasedNS               uint64
		round, barriers, finished, stalled uint32
	}
	layerArgument struct {
		memories, own                                                                             uintptr
		counts, expertTokens, expertScales, expertOutputs, state, flags, reserved, slots, origins int64
		patienceNS                                                                                int64
		rank, ranks, siblings, localExperts, topK, hidden, tokens, capacity, tokenBytes, scales   int32
		anyFar, apart                                                                             int32
	}
	batchArgument struct{ live, tokens, scales, indices, weights, combined uintptr }
	boxArgument   struct {
		start                uintptr
		recordBytes, records int64
	}
	// A farTally is what one rank tells another: the tokens that it will send, and the rows that it wants back.
	farTally struct{ tokens, rows uint32 }
)

// A layerPlan is a layer's tensors, and after them the kernels' own words.
type layerPlan struct {
	device.Layer
	device.Tensors
	state, flags, reserved, slots, origins device.Span
	// memories is a table of every rank's address.
	memories device.Span
}

// stripElements is how much of a token a warp combines at once.
const stripElements = 256

func planLayer(l device.Layer, anyFar bool) (p layerPlan, err error) {
	tokens, rows := int64(l.Tokens), int64(l.LocalExperts())*int64(l.Capacity)
	if l.TopK > device.MaxTopK || l.TokenBytes()%device.RowAlign != 0 || l.CombinedBytes()%device.RowAlign != 0 ||
		max(rows, tokens*int64(l.TopK), tokens*ceilDiv(int64(l.Hidden), stripElements), 4*int64(l.Hidden)) > math.MaxInt32 {
		return p, device.Unsupportedf("the kernels cannot take %d tokens of %d elements, each for %d experts", l.Tokens, l.Hidden, l.TopK)
	}
	const word, flagKinds = 4, 3
	p = layerPlan{Layer: l, Tensors: l.Tensors()}
	p.state = p.Add(int64(unsafe.Sizeof(layerState{})))
	p.flags = p.Add(flagKinds * int64(l.Ranks) * word)
	p.reserved = p.Add(int64(l.LocalExperts()) * word)
	p.slots = p.Add(2 * tokens * int64(l.TopK) * word)
	p.memories = p.Add(int64(l.Ranks) * 8)
	if anyFar {
		p.origins = p.Add(rows * 2 * word)
	}
	return p, nil
}

// argument leaves out what depends on the other ranks.
func (p layerPlan) argument(rank int, own uintptr) layerArgument {
	return layerArgument{
		memories: own + uintptr(p.memories.Offset), own: own,
		counts: p.Counts.Offset, expertTokens: p.ExpertTokens.Offset, expertScales: p.ExpertScales.Offset, expertOutputs: p.ExpertOutputs.Offset,
		state: p.state.Offset, flags: p.flags.Offset, reserved: p.reserved.Offset, slots: p.slots.Offset, origins: p.origins.Offset,
		rank: int32(rank), ranks: int32(p.Ranks), siblings: int32(p.Siblings()), localExperts: int32(p.LocalExperts()), topK: int32(p.TopK),
		hidden: int32(p.Hidden), tokens: int32(p.Tokens), capacity: int32(p.Capacity), tokenBytes: int32(p.TokenBytes()), scales: int32(p.Scales()),
	}
}

func (p layerPlan) batch(index int, own uintptr) *batchArgument {
	b, at := p.Tensors.Batches[index], func(s device.Span) uintptr { return own + uintptr(s.Offset) }
	return &batchArgument{at(b.Live), at(b.Tokens), at(b.Scales), at(b.Indices), at(b.Weights), at(b.Combined)}
}

// sentTokens is the most that one rank dispatches.
func (p layerPlan) sentTokens() int64 { return ceilDiv(int64(p.Tokens), int64(p.Siblings())) }

func (p layerPlan) combineBlocks() int64 {
	return ceilDiv(int64(p.Tokens)*ceilDiv(int64(p.Hidden), stripElements), blockThreads/warp)
}

// A token's record has its row, its scales, two words of origin and its slots' experts. An output's has its row and one word.
func (p layerPlan) tokenRecordBytes() int64 {
	return wholePacks(p.TokenBytes() + 4*(p.Scales()+2+int64(p.TopK)))
}
func (p layerPlan) outputRecordBytes() int64 { return wholePacks(p.OutputBytes() + 4) }

func wholePacks(bytes int64) int64 { return ceilDiv(bytes, packBytes) * packBytes }

// A manifest says where each rank's records are in a box.
type manifest struct {
	// firsts and counts are by rank.
	firsts, counts       []uint32
	records, recordBytes int64
}

func newManifest(tallies []farTally, count func(farTally) uint32, recordBytes int64) manifest {
	m := manifest{recordBytes: recordBytes}
	for _, t := range tallies {
		m.firsts, m.counts = append(m.firsts, uint32(m.records)), append(m.counts, count(t))
		m.records += int64(count(t))
	}
	return m
}

func (m manifest) bytes() int64 { return m.records * m.recordBytes }

// parcels has a message for each rank that has any records.
func (m manifest) parcels(box uintptr) (parcels []parcel) {
	for rank, count := range m.counts {
		if count > 0 {
			parcels = append(parcels, parcel{rank, box + uintptr(int64(m.firsts[rank])*m.recordBytes), int64(count) * m.recordBytes})
		}
	}
	return parcels
}

// A cargo is all that goes to and from the far ranks in one round.
type cargo struct{ tokensOut, tokensIn, rowsOut, rowsIn manifest }

// planCargo takes, by rank, the tallies that were sent and those that came.
func (p layerPlan) planCargo(told, heard []farTally) cargo {
	tokens, rows := func(t farTally) uint32 { return t.tokens }, func(t farTally) uint32 { return t.rows }
	return cargo{
		tokensOut: newManifest(told, tokens, p.tokenRecordBytes()), tokensIn: newManifest(heard, tokens, p.tokenRecordBytes()),
		rowsOut: newManifest(heard, rows, p.outputRecordBytes()), rowsIn: newManifest(told, rows, p.outputRecordBytes()),
	}
}

// scenes cuts a script before barriers, into parts that are short enough to be queued whole behind a gate.
func scenes(moves []device.Op) (parts [][]device.Op) {
	const usual, longest = 24, 96
	start := 0
	for i, m := range moves {
		if i-start >= longest || i-start >= usual && m.Kind == device.Barrier {
			parts, start = append(parts, moves[start:i]), i
		}
	}
	return append(parts, moves[start:])
}

// reels cuts a script after combines, into parts that can each be replayed. The launch of a long graph may wait
// for room in its queue, while its kernels wait for a graph that has yet to be launched.
func reels(moves []device.Op) (parts [][]device.Op) {
	const usual = 60
	start := 0
	for i, m := range moves {
		if i == len(moves)-1 || i+1-start >= usual && (m.Kind == device.Combine || m.Kind == device.CombineReceive) {
			parts, start = append(parts, moves[start:i+1]), i+1
		}
	}
	return parts
}
