package collective

import "ridgeline/internal/backend/cpu/simd"

// In these algorithms each rank talks only to its neighbours, a segment at a time.

// allReduceByRing takes a block of a segment for each rank, reduces it around the ring, and passes the results around.
func (c *Circle) allReduceByRing(call *Call) {
	for start := 0; start < len(call.Send); start += c.n * c.segment {
		block := min(c.n*c.segment, len(call.Send)-start)
		grains := (block + simd.CombineGrain - 1) / simd.CombineGrain
		part := func(buffer []byte, i int) []byte {
			edge := func(i int) int { return start + min(block, i*grains/c.n*simd.CombineGrain) }
			return buffer[edge(c.place(i)):edge(c.place(i)+1)]
		}
		partial := call.Send
		for step := range c.n - 1 {
			arriving := c.me - step - 1
			c.pass(part(partial, c.me-step), part(call.Receive, arriving), part(call.Send, arriving), call.Combine)
			partial = call.Receive
		}
		for step := range c.n - 1 {
			c.pass(part(call.Receive, c.me+1-step), part(call.Receive, c.me-step), nil, nil)
		}
	}
}

func (c *Circle) reduceScatterByRing(call *Call) {
	for offset := 0; offset < len(call.Receive); offset += c.segment {
		partial := c.piece(c.chunk(call.Send, c.me-1), offset)
		for step := 2; step <= c.n; step++ {
			into := c.scratch[:len(partial)]
			if step == c.n {
				into = c.piece(call.Receive, offset)
			}
			c.pass(partial, into, c.piece(c.chunk(call.Send, c.me-step), offset), call.Combine)
			partial = into
		}
	}
}

func (c *Circle) allGatherByRing(call *Call) {
	for offset := 0; offset < len(call.Send); offset += c.segment {
		passing := c.piece(call.Send, offset)
		move(c.piece(c.chunk(call.Receive, c.me), offset), passing)
		for step := 1; step < c.n; step++ {
			arriving := c.piece(c.chunk(call.Receive, c.me-step), offset)
			c.pass(passing, arriving, nil, nil)
			passing = arriving
		}
	}
}

// broadcastByChain passes one segment on while the next arrives.
func (c *Circle) broadcastByChain(call *Call) {
	for offset := 0; offset < len(call.Receive)+c.segment; offset += c.segment {
		arriving := c.piece(call.Receive, offset)
		switch call.Root {
		case c.me:
			c.send(c.me+1, c.piece(call.Send, offset))
			move(arriving, c.piece(call.Send, offset))
		case c.place(c.me + 1):
			c.receive(c.me-1, arriving)
		default:
			c.pass(c.piece(call.Receive, offset-c.segment), arriving, nil, nil)
		}
	}
}

// reduceByChain starts at the rank after the root.
func (c *Circle) reduceByChain(call *Call) {
	var partial []byte
	for offset := 0; offset < len(call.Send)+c.segment; offset += c.segment {
		mine := c.piece(call.Send, offset)
		switch call.Root {
		case c.place(c.me - 1):
			c.send(c.me+1, mine)
		case c.me:
			c.pass(nil, c.piece(call.Receive, offset), mine, call.Combine)
		default:
			c.pass(partial, c.scratch[:len(mine)], mine, call.Combine)
			partial = c.scratch[:len(mine)]
		}
	}
}
