package collective

import "math/bits"

// These algorithms double their reach at each step, so every rank is done in about log₂ n of them.

func (c *Circle) allReduceByDoubling(call *Call) {
	// The ranks beyond a power of two leave their data with a partner, and get the answer from it.
	core := 1 << (bits.Len(uint(c.n)) - 1)
	if c.me >= core {
		c.send(c.me-core, call.Send)
		c.receive(c.me-core, call.Receive)
		return
	}
	partial, hasGuest := call.Send, c.me+core < c.n
	if hasGuest {
		c.exchange(c.me, nil, c.me+core, call.Receive, partial, call.Combine)
		partial = call.Receive
	}
	for reach := 1; reach < core; reach *= 2 {
		c.exchange(c.me^reach, partial, c.me^reach, call.Receive, partial, call.Combine)
		partial = call.Receive
	}
	if hasGuest {
		c.send(c.me+core, call.Receive)
	}
}

func (c *Circle) reduceScatterByDoubling(call *Call) {
	whole := Call{Send: call.Send, Receive: c.scratch[:len(call.Send)], Combine: call.Combine}
	c.allReduceByDoubling(&whole)
	copy(call.Receive, c.chunk(whole.Receive, c.me))
}

// allGatherByBruck collects the chunks in order from this rank's own, and turns them at the end.
func (c *Circle) allGatherByBruck(call *Call) {
	size, held := len(call.Send), c.scratch[:len(call.Receive)]
	copy(held, call.Send)
	for reach := 1; reach < c.n; reach *= 2 {
		more := min(reach, c.n-reach) * size
		c.exchange(c.me-reach, held[:more], c.me+reach, held[reach*size:][:more], nil, nil)
	}
	rotate(call.Receive, held, (c.n-c.me)*size)
}

// allToAllByBruck moves each chunk by the binary digits of the distance that it has to go.
func (c *Circle) allToAllByBruck(call *Call) {
	held, parcel := c.scratch[:len(call.Send)], c.scratch[len(call.Send):]
	rotate(held, call.Send, c.me*len(held)/c.n)
	for reach := 1; reach < c.n; reach *= 2 {
		parcel = parcel[:0]
		for distance := reach; distance < c.n; distance = (distance + 1) | reach {
			parcel = append(parcel, c.chunk(held, distance)...)
		}
		c.exchange(c.me+reach, parcel, c.me-reach, parcel, nil, nil)
		for distance, rest := reach, parcel; distance < c.n; distance = (distance + 1) | reach {
			rest = rest[copy(c.chunk(held, distance), rest):]
		}
	}
	for distance := range c.n {
		copy(c.chunk(call.Receive, c.me-distance), c.chunk(held, distance))
	}
}

// rotate copies src from start on, and then what comes before that.
func rotate(dst, src []byte, start int) { copy(dst[copy(dst, src[start:]):], src[:start]) }
