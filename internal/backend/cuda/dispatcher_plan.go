package cuda

import (
	"math"
	"unsafe"

	"ridgeline/internal/device"
)

const (
	// moeBlocksPerSM is how many blocks of the dispatch and combine kernels they are compiled for an SM to hold.
	moeBlocksPerSM = 4
	// moeSharedBytes is the most shared memory that a block takes: 16 bytes for each thread, and the driver's kilobyte.
	moeSharedBytes = 16*blockThreads + 1<<10
	// stripElements is how much of a token a warp combines at once.
	stripElements = 256
)

// residentMoEBlocks is how many blocks of the dispatch and combine kernels the GPU holds at once.
func (gpu properties) residentMoEBlocks() int64 { return gpu.sms * moeBlocksPerSM }

// The next four types mirror the structs in kernels/moe/arguments.cuh, which explains their fields.

// A dispatchState is what a rank's kernels keep between launches.
type dispatchState struct {
	// overflow has the rows that an expert had no room for in its high half, and that expert's local number in its low half.
	overflow uint64
	// Only the kernels use these: the time of the last release, and the counts of rounds, barriers and finished blocks.
	_ uint64
	_ [3]uint32
	// timedOutRank is one more than the rank that a kernel timed out on, or 0.
	timedOutRank uint32
}

// A jobArgument is the first argument of every MoE kernel.
type jobArgument struct {
	rankMemory, localMemory uintptr

	// These are offsets into any rank's memory.
	counts, expertTokens, expertScales, expertOutputs int64
	state, flags, reserved, slots, origins            int64

	timeoutNS int64

	rank, ranks, replicas, localExperts, topK    int32
	hidden, tokens, capacity, tokenBytes, scales int32
	anyInterNode, systemScope                    int32
}

// A batchArgument has the addresses of one batch's tensors.
type batchArgument struct{ live, tokens, scales, indices, weights, combined uintptr }

// A recordBufferArgument is a buffer of the records that go to inter-node ranks, or have come from them.
type recordBufferArgument struct {
	start                uintptr
	recordBytes, records int64
}

// A dispatchPlan lays out a rank's memory: a layer's tensors, and after them the kernels' own bookkeeping.
type dispatchPlan struct {
	device.DispatchShape
	device.Tensors
	state, flags, reserved, slots, origins device.Span
	// rankMemory is a table of where every rank's memory is, with 0 for an inter-node one.
	rankMemory device.Span
}

func planDispatch(l device.DispatchShape, hasInterNodeRanks bool) (dispatchPlan, error) {
	const (
		addressBytes = 8
		flagKinds    = 3
	)
	tokens := int64(l.Tokens)
	slots := tokens * int64(l.TopK)
	rows := int64(l.LocalExperts()) * int64(l.Capacity)
	strips := tokens * ceilDiv(int64(l.Hidden), stripElements)
	aligned := l.TokenBytes()%device.RowAlign == 0 && l.CombinedBytes()%device.RowAlign == 0
	fitsInt32 := max(rows, slots, strips, wordBytes*int64(l.Hidden)) <= math.MaxInt32
	if l.TopK > device.MaxTopK || !aligned || !fitsInt32 {
		return dispatchPlan{}, device.Unsupportedf("the kernels cannot take %d tokens of %d elements, each for %d experts",
			l.Tokens, l.Hidden, l.TopK)
	}
	p := dispatchPlan{DispatchShape: l, Tensors: l.Tensors()}
	p.state = p.Add(int64(unsafe.Sizeof(dispatchState{})))
	p.flags = p.Add(flagKinds * int64(l.Ranks) * wordBytes)
	p.reserved = p.Add(int64(l.LocalExperts()) * wordBytes)
	p.slots = p.Add(2 * slots * wordBytes)
	p.rankMemory = p.Add(int64(l.Ranks) * addressBytes)
	if hasInterNodeRanks {
		p.origins = p.Add(rows * 2 * wordBytes)
	}
	return p, nil
}

// jobArgument returns the argument of a rank whose memory starts at an address. Join adds what depends on the other ranks.
func (p dispatchPlan) jobArgument(rank int, memory uintptr) *jobArgument {
	return &jobArgument{
		rankMemory:    memory + uintptr(p.rankMemory.Offset),
		localMemory:   memory,
		counts:        p.Counts.Offset,
		expertTokens:  p.ExpertTokens.Offset,
		expertScales:  p.ExpertScales.Offset,
		expertOutputs: p.ExpertOutputs.Offset,
		state:         p.state.Offset,
		flags:         p.flags.Offset,
		reserved:      p.reserved.Offset,
		slots:         p.slots.Offset,
		origins:       p.origins.Offset,
		rank:          int32(rank),
		ranks:         int32(p.Ranks),
		replicas:      int32(p.Replicas()),
		localExperts:  int32(p.LocalExperts()),
		topK:          int32(p.TopK),
		hidden:        int32(p.Hidden),
		tokens:        int32(p.Tokens),
		capacity:      int32(p.Capacity),
		tokenBytes:    int32(p.TokenBytes()),
		scales:        int32(p.Scales()),
	}
}

func (p dispatchPlan) batchArgument(index int, memory uintptr) *batchArgument {
	batch := p.Tensors.Batches[index]
	return &batchArgument{
		live:     memory + uintptr(batch.Live.Offset),
		tokens:   memory + uintptr(batch.Tokens.Offset),
		scales:   memory + uintptr(batch.Scales.Offset),
		indices:  memory + uintptr(batch.Indices.Offset),
		weights:  memory + uintptr(batch.Weights.Offset),
		combined: memory + uintptr(batch.Combined.Offset),
	}
}

// sentTokens is the most tokens that one rank dispatches.
func (p dispatchPlan) sentTokens() int64 { return ceilDiv(int64(p.Tokens), int64(p.Replicas())) }

// combineBlocks is enough blocks to give each strip of each token a warp.
func (p dispatchPlan) combineBlocks() int64 {
	strips := int64(p.Tokens) * ceilDiv(int64(p.Hidden), stripElements)
	return ceilDiv(strips, blockThreads/warpSize)
}
