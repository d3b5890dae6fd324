package collective

// In these algorithms each chunk goes straight to the rank that wants it.

func (c *Circle) gatherDirectly(call *Call) {
	if c.me != call.Root {
		c.send(call.Root, call.Send)
		return
	}
	move(c.chunk(call.Receive, c.me), call.Send)
	// A segment from each in turn, so that all the links work at once.
	for offset := 0; offset < len(call.Send); offset += c.segment {
		for step := 1; step < c.n; step++ {
			c.receive(c.me+step, c.piece(c.chunk(call.Receive, c.me+step), offset))
		}
	}
}

func (c *Circle) scatterDirectly(call *Call) {
	if c.me != call.Root {
		c.receive(call.Root, call.Receive)
		return
	}
	for offset := 0; offset < len(call.Receive); offset += c.segment {
		for step := 1; step < c.n; step++ {
			c.send(c.me+step, c.piece(c.chunk(call.Send, c.me+step), offset))
		}
	}
	move(call.Receive, c.chunk(call.Send, c.me))
}

// allToAllDirectly pairs the ranks off in each step. Partners trade the same chunk, so it works in place.
func (c *Circle) allToAllDirectly(call *Call) {
	move(c.chunk(call.Receive, c.me), c.chunk(call.Send, c.me))
	for step := range c.n {
		if partner := c.place(step - c.me); partner != c.me {
			c.exchange(partner, c.chunk(call.Send, partner), partner, c.chunk(call.Receive, partner), nil, nil)
		}
	}
}

func (c *Circle) shift(call *Call) { c.pass(call.Send, call.Receive, nil, nil) }
