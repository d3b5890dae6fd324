package collective

import "ridgeline/internal/device"

// This file says what each rank's buffers hold before a collective, and what they must hold after it.
// A pattern generates the values of a buffer from a key and a table, so that nothing has to be stored or sent to check them.

// guardBytes follow the output, to catch a call that writes past its end.
const guardBytes = 128

const resultName = "the result"

// A span is a region of a buffer and the pattern that it holds.
type span struct {
	device.Region
	device.Pattern
	// what names the buffer, and index is where in it the span starts.
	what  string
	index int64
}

// A memoryPlan is what one rank's buffers hold before a call, to be filled in order, and what they must hold after it.
type memoryPlan struct{ before, after []span }

// planMemory returns what a rank's buffers hold before and after a call. It is the reference for what each operation means,
// and shares no code with the backends. partner is the rank's partner in a Swap, and key selects the data.
func (t valueTables) planMemory(c device.Collective, self device.Rank, partner int, key uint64) (plan memoryPlan) {
	send, receive := c.Regions(self)
	count := c.Count(self.GroupSize)
	me := self.GroupRank
	ranks := self.GroupSize
	ownChunk := int64(me) * count
	if c.Operation == device.Swap {
		me = self.ID
	} else {
		key = device.Hash(key, uint64(self.Group))
	}
	// Data that is only moved differs between ranks by its key, and data that is reduced by its table.
	inputOf := func(rank int, first int64) device.Pattern {
		return t.moved.pattern(device.Hash(key, uint64(rank)), first)
	}
	input := span{Region: send, Pattern: inputOf(me, 0), what: "the input"}
	expected := t.moved
	if c.Operation.Reduces() {
		input.Pattern = t.contribution.pattern(key, 0)
		expected = t.reduced
	}

	var outputs []span
	expectWhole := func(p device.Pattern) { outputs = append(outputs, span{Region: receive, Pattern: p, what: resultName}) }
	expectChunkFromEach := func(first int64) {
		for rank := range ranks {
			offset := int64(rank) * count
			chunk := span{Region: receive.Part(offset, count), Pattern: inputOf(rank, first), what: resultName, index: offset}
			outputs = append(outputs, chunk)
		}
	}
	onlyRootReceives := c.Operation == device.Reduce || c.Operation == device.Gather
	sitsOut := c.Operation == device.Swap && partner == me
	receivesNothing := onlyRootReceives && me != c.Root || sitsOut
	if !receivesNothing {
		switch c.Operation {
		case device.AllReduce, device.Reduce:
			expectWhole(expected.pattern(key, 0))
		case device.ReduceScatter:
			expectWhole(expected.pattern(key, ownChunk))
		case device.AllGather, device.Gather:
			expectChunkFromEach(0)
		case device.AllToAll:
			expectChunkFromEach(ownChunk)
		case device.Broadcast:
			expectWhole(inputOf(c.Root, 0))
		case device.Scatter:
			expectWhole(inputOf(c.Root, ownChunk))
		case device.SendRecv:
			expectWhole(inputOf((me+ranks-1)%ranks, 0))
		case device.Swap:
			expectWhole(inputOf(partner, 0))
		}
	}
	for _, poisoned := range outputs {
		poisoned.Low = expected.poison
		poisoned.High = expected.poison
		plan.before = append(plan.before, poisoned)
	}

	// The parts of the output that the call must not write get a pattern that belongs to no rank.
	var unchanged []span
	expectUnchanged := func(what string, offset, end int64) {
		region := device.Region{Buffer: device.Output, DType: c.DType, Offset: offset, Len: end - offset}
		unchanged = append(unchanged, span{Region: region, Pattern: inputOf(-1, offset), what: what, index: offset - c.SlotOffset()})
	}
	const rootOnly = "the output, which only the root may write,"
	start := c.SlotOffset()
	end := start + receive.Len
	switch {
	case c.InPlace && receivesNothing:
		expectUnchanged(rootOnly, start, send.Offset)
		expectUnchanged(rootOnly, send.Offset+send.Len, end)
	case c.InPlace:
		end = max(end, start+send.Len)
	case receivesNothing:
		expectUnchanged(rootOnly, start, end)
	}
	expectUnchanged("the output, past its end,", end, end+guardBytes/c.DType.Size())

	plan.before = append(plan.before, unchanged...)
	plan.before = append(plan.before, input)
	plan.after = append(outputs, unchanged...)
	// The reference assumes that the input is unchanged, so that is checked wherever the call may not overwrite it.
	if !c.InPlace || receivesNothing {
		plan.after = append(plan.after, input)
	}
	return plan
}
