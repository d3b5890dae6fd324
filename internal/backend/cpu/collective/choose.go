package collective

import "ridgeline/internal/device"

const (
	// bruckChunk is the largest chunk for which an all-to-all uses Bruck's algorithm. That takes only log₂ n steps, but sends each
	// chunk up to log₂ n times.
	bruckChunk = 256
	// streamedBytes is the size from which results do not fit in a core's caches, so that non-temporal stores are faster.
	streamedBytes = 4 << 20
)

// Choose picks an operation's algorithm, the same on every rank of the group. bytes is the size of the larger buffer.
func (g *Group) Choose(operation device.Operation, bytes int) Algorithm {
	if g.size == 1 {
		return Algorithm{"copy", func(_ *Group, call *Call) { copyUnlessInPlace(call.Receive, call.Send) }}
	}
	small := bytes <= smallBytes
	switch operation {
	case device.AllReduce:
		// With two ranks, recursive doubling moves no more bytes than a ring, in one step and not two.
		small = small || g.size == 2
	case device.AllToAll:
		small = small && g.size > 4 && bytes/g.size <= bruckChunk
	case device.ReduceScatter, device.AllGather, device.Gather, device.Scatter:
		small = small && g.size > 3
	}
	if small {
		return algorithms[operation].small
	}
	return algorithms[operation].large
}

// WantsNonTemporal reports whether a reduction should use non-temporal stores: it writes many results, to memory that it does not
// read. That holds only for two ranks. With more, a rank reads most of its partial results again to send them on.
func (g *Group) WantsNonTemporal(operation device.Operation, call *Call) bool {
	return operation == device.AllReduce && g.size == 2 && len(call.Send) >= streamedBytes && &call.Send[0] != &call.Receive[0]
}

// algorithms has each operation's algorithm for small messages and for large ones.
var algorithms = map[device.Operation]struct{ small, large Algorithm }{
	device.AllReduce: {
		small: Algorithm{"doubling", (*Group).allReduceByDoubling},
		large: Algorithm{"ring", (*Group).allReduceByRing},
	},
	device.ReduceScatter: {
		small: Algorithm{"doubling", (*Group).reduceScatterByDoubling},
		large: Algorithm{"ring", (*Group).reduceScatterByRing},
	},
	device.AllGather: {
		small: Algorithm{"bruck", (*Group).allGatherByBruck},
		large: Algorithm{"ring", (*Group).allGatherByRing},
	},
	device.Broadcast: {
		small: Algorithm{"tree", (*Group).broadcastByTree},
		large: Algorithm{"chain", (*Group).broadcastByChain},
	},
	device.Reduce: {
		small: Algorithm{"tree", (*Group).reduceByTree},
		large: Algorithm{"chain", (*Group).reduceByChain},
	},
	device.Gather: {
		small: Algorithm{"tree", (*Group).gatherByTree},
		large: Algorithm{"direct", (*Group).gatherDirectly},
	},
	device.Scatter: {
		small: Algorithm{"tree", (*Group).scatterByTree},
		large: Algorithm{"direct", (*Group).scatterDirectly},
	},
	device.AllToAll: {
		small: Algorithm{"bruck", (*Group).allToAllByBruck},
		large: Algorithm{"direct", (*Group).allToAllDirectly},
	},
	device.SendRecv: {
		small: Algorithm{"direct", (*Group).sendRecv},
		large: Algorithm{"direct", (*Group).sendRecv},
	},
}
