package collective

import "ridgeline/internal/device"

// guardBytes follow the output, to catch a call that writes past its end.
const guardBytes = 128

const theResult = "the result"

// A span is a region and what it holds.
type span struct {
	device.Region
	device.Pattern
	// what names the buffer, and index is where in it the span starts.
	what  string
	index int64
}

// A scene is one rank's memory before a call, to be filled in order, and after it.
type scene struct{ before, after []span }

// stage says what the operations mean. It shares no code with the backends that do them.
func (t tables) stage(c device.Collective, seat device.Rank, partner int, key uint64) (s scene) {
	send, receive := c.Regions(seat)
	count, me, ranks := c.Count(seat.GroupSize), seat.GroupRank, seat.GroupSize
	ownChunk := int64(me) * count
	if c.Operation == device.Swap {
		me = seat.ID
	} else {
		key = device.Hash(key, uint64(seat.Group))
	}
	// Data that is only moved differs between ranks by its key, and data that is reduced by its table.
	inputOf := func(rank int, first int64) device.Pattern {
		return t.noise.pattern(device.Hash(key, uint64(rank)), first)
	}
	input, right := span{Region: send, Pattern: inputOf(me, 0), what: "the input"}, t.noise
	if c.Operation.Reduces() {
		input.Pattern, right = t.held.pattern(key, 0), t.reduced
	}

	var results []span
	whole := func(p device.Pattern) { results = append(results, span{receive, p, theResult, 0}) }
	fromEach := func(first int64) {
		for rank := range ranks {
			offset := int64(rank) * count
			results = append(results, span{receive.Part(offset, count), inputOf(rank, first), theResult, offset})
		}
	}
	bystander := (c.Operation == device.Reduce || c.Operation == device.Gather) && me != c.Root || c.Operation == device.Swap && partner == me
	switch operation := c.Operation; {
	case bystander:
	case operation == device.AllReduce, operation == device.Reduce:
		whole(right.pattern(key, 0))
	case operation == device.ReduceScatter:
		whole(right.pattern(key, ownChunk))
	case operation == device.AllGather, operation == device.Gather:
		fromEach(0)
	case operation == device.AllToAll:
		fromEach(ownChunk)
	case operation == device.Broadcast:
		whole(inputOf(c.Root, 0))
	case operation == device.Scatter:
		whole(inputOf(c.Root, ownChunk))
	case operation == device.SendRecv:
		whole(inputOf((me+ranks-1)%ranks, 0))
	case operation == device.Swap:
		whole(inputOf(partner, 0))
	}
	for _, r := range results {
		r.Low, r.High = right.poison, right.poison
		s.before = append(s.before, r)
	}

	var kept []span
	keep := func(what string, offset, end int64) {
		kept = append(kept, span{device.Region{Buffer: device.Output, DType: c.DType, Offset: offset, Len: end - offset}, inputOf(-1, offset), what, offset})
	}
	const untouched = "the output, which only the root may write,"
	end := receive.Len
	switch {
	case c.InPlace && bystander:
		keep(untouched, 0, send.Offset)
		keep(untouched, send.Offset+send.Len, end)
	case c.InPlace:
		end = max(end, send.Len)
	case bystander:
		keep(untouched, 0, end)
	}
	keep("the output, past its end,", end, end+guardBytes/c.DType.Size())
	s.before, s.after = append(append(s.before, kept...), input), append(results, kept...)
	// The reference is of what the ranks really held only if they still hold it.
	if !c.InPlace || bystander {
		s.after = append(s.after, input)
	}
	return s
}
