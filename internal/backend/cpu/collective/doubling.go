package collective

import "math/bits"

// This file has the algorithms that double the distance between partners at each step, and so take about log₂ n steps.

// allReduceByDoubling is recursive doubling: in step i, ranks that differ in bit i exchange and reduce their partial results.
func (g *Group) allReduceByDoubling(call *Call) {
	// The ranks beyond the largest power of two send their data to a partner, and get the result from it.
	powerOfTwo := 1 << (bits.Len(uint(g.size)) - 1)
	if g.rank >= powerOfTwo {
		g.send(g.rank-powerOfTwo, call.Send)
		g.receive(g.rank-powerOfTwo, call.Receive)
		return
	}
	partial := call.Send
	hasExtraRank := g.rank+powerOfTwo < g.size
	if hasExtraRank {
		g.exchange(g.rank, nil, g.rank+powerOfTwo, call.Receive, partial, call.Reduce)
		partial = call.Receive
	}
	for stride := 1; stride < powerOfTwo; stride *= 2 {
		g.exchange(g.rank^stride, partial, g.rank^stride, call.Receive, partial, call.Reduce)
		partial = call.Receive
	}
	if hasExtraRank {
		g.send(g.rank+powerOfTwo, call.Receive)
	}
}

func (g *Group) reduceScatterByDoubling(call *Call) {
	whole := Call{Send: call.Send, Receive: g.scratch[:len(call.Send)], Reduce: call.Reduce}
	g.allReduceByDoubling(&whole)
	copy(call.Receive, g.chunk(whole.Receive, g.rank))
}

// allGatherByBruck collects the chunks in order from this rank's own, and rotates them into place at the end.
func (g *Group) allGatherByBruck(call *Call) {
	size := len(call.Send)
	gathered := g.scratch[:len(call.Receive)]
	copy(gathered, call.Send)
	for stride := 1; stride < g.size; stride *= 2 {
		more := min(stride, g.size-stride) * size
		g.exchange(g.rank-stride, gathered[:more], g.rank+stride, gathered[stride*size:][:more], nil, nil)
	}
	rotate(call.Receive, gathered, (g.size-g.rank)*size)
}

// allToAllByBruck is Bruck's algorithm: step i forwards the chunks whose distance to their destination has bit i set.
func (g *Group) allToAllByBruck(call *Call) {
	gathered := g.scratch[:len(call.Send)]
	message := g.scratch[len(call.Send):]
	rotate(gathered, call.Send, g.rank*len(gathered)/g.size)
	for stride := 1; stride < g.size; stride *= 2 {
		message = message[:0]
		for distance := stride; distance < g.size; distance = (distance + 1) | stride {
			message = append(message, g.chunk(gathered, distance)...)
		}
		g.exchange(g.rank+stride, message, g.rank-stride, message, nil, nil)
		for distance, rest := stride, message; distance < g.size; distance = (distance + 1) | stride {
			rest = rest[copy(g.chunk(gathered, distance), rest):]
		}
	}
	for distance := range g.size {
		copy(g.chunk(call.Receive, g.rank-distance), g.chunk(gathered, distance))
	}
}

// rotate copies src from start on, and then what comes before that.
func rotate(dst, src []byte, start int) {
	copied := copy(dst, src[start:])
	copy(dst[copied:], src[:start])
}
