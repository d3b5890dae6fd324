package collective

import "ridgeline/internal/backend/cpu/simd"

// This file has the ring and chain algorithms, in which each rank talks only to its neighbours, one segment at a time.

// allReduceByRing works in blocks of one segment for each rank. It does a ring reduce-scatter and all-gather on each block.
func (g *Group) allReduceByRing(call *Call) {
	for start := 0; start < len(call.Send); start += g.size * g.segment {
		block := min(g.size*g.segment, len(call.Send)-start)
		grains := (block + simd.ReduceGrain - 1) / simd.ReduceGrain
		// part returns rank i's share of the block. The shares end at multiples of simd.ReduceGrain.
		part := func(buffer []byte, i int) []byte {
			edge := func(i int) int { return start + min(block, i*grains/g.size*simd.ReduceGrain) }
			return buffer[edge(g.wrap(i)):edge(g.wrap(i)+1)]
		}
		partial := call.Send
		for step := range g.size - 1 {
			arriving := g.rank - step - 1
			g.ringStep(part(partial, g.rank-step), part(call.Receive, arriving), part(call.Send, arriving), call.Reduce)
			partial = call.Receive
		}
		for step := range g.size - 1 {
			g.ringStep(part(call.Receive, g.rank+1-step), part(call.Receive, g.rank-step), nil, nil)
		}
	}
}

func (g *Group) reduceScatterByRing(call *Call) {
	for offset := 0; offset < len(call.Receive); offset += g.segment {
		partial := g.segmentAt(g.chunk(call.Send, g.rank-1), offset)
		for step := 2; step <= g.size; step++ {
			into := g.scratch[:len(partial)]
			if step == g.size {
				into = g.segmentAt(call.Receive, offset)
			}
			g.ringStep(partial, into, g.segmentAt(g.chunk(call.Send, g.rank-step), offset), call.Reduce)
			partial = into
		}
	}
}

func (g *Group) allGatherByRing(call *Call) {
	for offset := 0; offset < len(call.Send); offset += g.segment {
		passing := g.segmentAt(call.Send, offset)
		copyUnlessInPlace(g.segmentAt(g.chunk(call.Receive, g.rank), offset), passing)
		for step := 1; step < g.size; step++ {
			arriving := g.segmentAt(g.chunk(call.Receive, g.rank-step), offset)
			g.ringStep(passing, arriving, nil, nil)
			passing = arriving
		}
	}
}

// broadcastByChain passes one segment on while the next arrives.
func (g *Group) broadcastByChain(call *Call) {
	for offset := 0; offset < len(call.Receive)+g.segment; offset += g.segment {
		arriving := g.segmentAt(call.Receive, offset)
		switch call.Root {
		case g.rank:
			g.send(g.rank+1, g.segmentAt(call.Send, offset))
			copyUnlessInPlace(arriving, g.segmentAt(call.Send, offset))
		case g.wrap(g.rank + 1):
			g.receive(g.rank-1, arriving)
		default:
			g.ringStep(g.segmentAt(call.Receive, offset-g.segment), arriving, nil, nil)
		}
	}
}

// reduceByChain passes partial results along the ring, from the rank after the root to the root.
func (g *Group) reduceByChain(call *Call) {
	var partial []byte
	for offset := 0; offset < len(call.Send)+g.segment; offset += g.segment {
		local := g.segmentAt(call.Send, offset)
		switch call.Root {
		case g.wrap(g.rank - 1):
			g.send(g.rank+1, local)
		case g.rank:
			g.ringStep(nil, g.segmentAt(call.Receive, offset), local, call.Reduce)
		default:
			g.ringStep(partial, g.scratch[:len(local)], local, call.Reduce)
			partial = g.scratch[:len(local)]
		}
	}
}
