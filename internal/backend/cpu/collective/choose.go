package collective

import "ridgeline/internal/device"

const (
	// bruckChunk is the largest chunk that is worth sending log₂ n times over, to save steps.
	bruckChunk = 256
	// From streamedBytes on, results would only pass through a core's caches on their way out.
	streamedBytes = 4 << 20
)

// Choose gives every rank of the circle the same answer. bytes is the size of the larger buffer.
func (c *Circle) Choose(operation device.Operation, bytes int) Algorithm {
	if c.n == 1 {
		return Algorithm{"copy", func(_ *Circle, call *Call) { move(call.Receive, call.Send) }}
	}
	small := bytes <= smallBytes
	switch operation {
	case device.AllReduce:
		// Between two ranks one exchange moves no more than a ring's two.
		small = small || c.n == 2
	case device.AllToAll:
		small = small && c.n > 4 && bytes/c.n <= bruckChunk
	case device.ReduceScatter, device.AllGather, device.Gather, device.Scatter:
		small = small && c.n > 3
	}
	if small {
		return algorithms[operation].small
	}
	return algorithms[operation].large
}

// StreamsResults says whether a reduction writes many results, to memory that it does not otherwise touch.
// Among more than two ranks, most of what one combines is sent on.
func (c *Circle) StreamsResults(operation device.Operation, call *Call) bool {
	return operation == device.AllReduce && c.n == 2 && len(call.Send) >= streamedBytes && &call.Send[0] != &call.Receive[0]
}

var algorithms = map[device.Operation]struct{ small, large Algorithm }{
	device.AllReduce:     {Algorithm{"doubling", (*Circle).allReduceByDoubling}, Algorithm{"ring", (*Circle).allReduceByRing}},
	device.ReduceScatter: {Algorithm{"doubling", (*Circle).reduceScatterByDoubling}, Algorithm{"ring", (*Circle).reduceScatterByRing}},
	device.AllGather:     {Algorithm{"bruck", (*Circle).allGatherByBruck}, Algorithm{"ring", (*Circle).allGatherByRing}},
	device.Broadcast:     {Algorithm{"tree", (*Circle).broadcastByTree}, Algorithm{"chain", (*Circle).broadcastByChain}},
	device.Reduce:        {Algorithm{"tree", (*Circle).reduceByTree}, Algorithm{"chain", (*Circle).reduceByChain}},
	device.Gather:        {Algorithm{"tree", (*Circle).gatherByTree}, Algorithm{"direct", (*Circle).gatherDirectly}},
	device.Scatter:       {Algorithm{"tree", (*Circle).scatterByTree}, Algorithm{"direct", (*Circle).scatterDirectly}},
	device.AllToAll:      {Algorithm{"bruck", (*Circle).allToAllByBruck}, Algorithm{"direct", (*Circle).allToAllDirectly}},
	device.SendRecv:      {Algorithm{"direct", (*Circle).shift}, Algorithm{"direct", (*Circle).shift}},
}
