package collective

import "ridgeline/internal/op"

const (
	// bruckChunk is the largest chunk that is worth sending log₂ n times over, to save steps.
	bruckChunk = 256
	// From streamedBytes on, results would only pass through a core's caches on their way out.
	streamedBytes = 4 << 20
)

// Choose gives every rank of the circle the same answer. bytes is the size of the larger buffer.
func (c *Circle) Choose(operation op.Operation, bytes int) Algorithm {
	if c.n == 1 {
		return Algorithm{"copy", func(_ *Circle, call *Call) { move(call.Receive, call.Send) }}
	}
	small := bytes <= smallBytes
	switch operation {
	case op.AllReduce:
		// Between two ranks one exchange moves no more than a ring's two.
		small = small || c.n == 2
	case op.AllToAll:
		small = small && c.n > 4 && bytes/c.n <= bruckChunk
	case op.ReduceScatter, op.AllGather, op.Gather, op.Scatter:
		small = small && c.n > 3
	}
	if small {
		return algorithms[operation].small
	}
	return algorithms[operation].large
}

// StreamsResults says whether a reduction writes many results, to memory that it does not otherwise touch.
// Among more than two ranks, most of what one combines is sent on.
func (c *Circle) StreamsResults(operation op.Operation, call *Call) bool {
	return operation == op.AllReduce && c.n == 2 && len(call.Send) >= streamedBytes && &call.Send[0] != &call.Receive[0]
}

var algorithms = map[op.Operation]struct{ small, large Algorithm }{
	op.AllReduce:     {Algorithm{"doubling", (*Circle).allReduceByDoubling}, Algorithm{"ring", (*Circle).allReduceByRing}},
	op.ReduceScatter: {Algorithm{"doubling", (*Circle).reduceScatterByDoubling}, Algorithm{"ring", (*Circle).reduceScatterByRing}},
	op.AllGather:     {Algorithm{"bruck", (*Circle).allGatherByBruck}, Algorithm{"ring", (*Circle).allGatherByRing}},
	op.Broadcast:     {Algorithm{"tree", (*Circle).broadcastByTree}, Algorithm{"chain", (*Circle).broadcastByChain}},
	op.Reduce:        {Algorithm{"tree", (*Circle).reduceByTree}, Algorithm{"chain", (*Circle).reduceByChain}},
	op.Gather:        {Algorithm{"tree", (*Circle).gatherByTree}, Algorithm{"direct", (*Circle).gatherDirectly}},
	op.Scatter:       {Algorithm{"tree", (*Circle).scatterByTree}, Algorithm{"direct", (*Circle).scatterDirectly}},
	op.AllToAll:      {Algorithm{"bruck", (*Circle).allToAllByBruck}, Algorithm{"direct", (*Circle).allToAllDirectly}},
	op.SendRecv:      {Algorithm{"direct", (*Circle).shift}, Algorithm{"direct", (*Circle).shift}},
}
