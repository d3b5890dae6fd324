package collective

// A branch is a rank's part of a binomial tree. Its subtree is itself and the next ranks around the circle.
type branch struct {
	// size counts the subtree. The children are 1, 2, 4 and so on ranks ahead, as far as that reaches.
	size int
	// up is how far back the parent is, and 0 at the root.
	up int
}

func (c *Circle) branch(root int) branch {
	depth := c.place(c.me - root)
	if depth == 0 {
		return branch{size: c.n}
	}
	up := depth & -depth
	return branch{min(up, c.n-depth), up}
}

// farthestChild is 0 for a leaf.
func (b branch) farthestChild() (reach int) {
	for next := 1; next < b.size; next *= 2 {
		reach = next
	}
	return reach
}

// share is the part of the subtree's chunks that belongs to a child's subtree.
func (b branch) share(held []byte, reach int) []byte {
	size := len(held) / b.size
	return held[reach*size : min(2*reach, b.size)*size]
}

func (c *Circle) broadcastByTree(call *Call) {
	b := c.branch(call.Root)
	if b.up == 0 {
		move(call.Receive, call.Send)
	} else {
		c.receive(c.me-b.up, call.Receive)
	}
	for reach := b.farthestChild(); reach > 0; reach /= 2 {
		c.send(c.me+reach, call.Receive)
	}
}

func (c *Circle) reduceByTree(call *Call) {
	b, partial, into := c.branch(call.Root), call.Send, c.scratch[:len(call.Send)]
	if b.up == 0 {
		into = call.Receive
	}
	for reach := 1; reach < b.size; reach *= 2 {
		c.exchange(c.me, nil, c.me+reach, into, partial, call.Combine)
		partial = into
	}
	if b.up != 0 {
		c.send(c.me-b.up, partial)
	}
}

func (c *Circle) gatherByTree(call *Call) {
	b := c.branch(call.Root)
	held := c.scratch[:b.size*len(call.Send)]
	copy(held, call.Send)
	for reach := 1; reach < b.size; reach *= 2 {
		c.receive(c.me+reach, b.share(held, reach))
	}
	if b.up == 0 {
		rotate(call.Receive, held, (c.n-c.me)*len(call.Send))
	} else {
		c.send(c.me-b.up, held)
	}
}

func (c *Circle) scatterByTree(call *Call) {
	b := c.branch(call.Root)
	held := c.scratch[:b.size*len(call.Receive)]
	if b.up == 0 {
		rotate(held, call.Send, c.me*len(call.Receive))
	} else {
		c.receive(c.me-b.up, held)
	}
	for reach := b.farthestChild(); reach > 0; reach /= 2 {
		c.send(c.me+reach, b.share(held, reach))
	}
	copy(call.Receive, held)
}
