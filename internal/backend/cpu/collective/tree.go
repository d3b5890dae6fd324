package collective

// This file has the binomial-tree algorithms, for small messages in the operations that have a root.

// A subtree is a rank's part of a binomial tree: the rank itself and those that follow it, wrapping around.
type subtree struct {
	// size counts the subtree. The children are 1, 2, 4 and so on ranks ahead, as far as that reaches.
	size int
	// parentDistance is how many ranks back the parent is, and 0 at the root.
	parentDistance int
}

func (g *Group) subtree(root int) subtree {
	depth := g.wrap(g.rank - root)
	if depth == 0 {
		return subtree{size: g.size}
	}
	parentDistance := depth & -depth
	return subtree{min(parentDistance, g.size-depth), parentDistance}
}

// farthestChild returns the distance to the last child, or 0 for a leaf.
func (b subtree) farthestChild() (stride int) {
	for next := 1; next < b.size; next *= 2 {
		stride = next
	}
	return stride
}

// childChunks returns the part of the subtree's chunks that belongs to the child at distance stride.
func (b subtree) childChunks(gathered []byte, stride int) []byte {
	size := len(gathered) / b.size
	return gathered[stride*size : min(2*stride, b.size)*size]
}

func (g *Group) broadcastByTree(call *Call) {
	b := g.subtree(call.Root)
	if b.parentDistance == 0 {
		copyUnlessInPlace(call.Receive, call.Send)
	} else {
		g.receive(g.rank-b.parentDistance, call.Receive)
	}
	for stride := b.farthestChild(); stride > 0; stride /= 2 {
		g.send(g.rank+stride, call.Receive)
	}
}

func (g *Group) reduceByTree(call *Call) {
	b := g.subtree(call.Root)
	partial := call.Send
	into := g.scratch[:len(call.Send)]
	if b.parentDistance == 0 {
		into = call.Receive
	}
	for stride := 1; stride < b.size; stride *= 2 {
		g.exchange(g.rank, nil, g.rank+stride, into, partial, call.Reduce)
		partial = into
	}
	if b.parentDistance != 0 {
		g.send(g.rank-b.parentDistance, partial)
	}
}

func (g *Group) gatherByTree(call *Call) {
	b := g.subtree(call.Root)
	gathered := g.scratch[:b.size*len(call.Send)]
	copy(gathered, call.Send)
	for stride := 1; stride < b.size; stride *= 2 {
		g.receive(g.rank+stride, b.childChunks(gathered, stride))
	}
	if b.parentDistance == 0 {
		rotate(call.Receive, gathered, (g.size-g.rank)*len(call.Send))
	} else {
		g.send(g.rank-b.parentDistance, gathered)
	}
}

func (g *Group) scatterByTree(call *Call) {
	b := g.subtree(call.Root)
	gathered := g.scratch[:b.size*len(call.Receive)]
	if b.parentDistance == 0 {
		rotate(gathered, call.Send, g.rank*len(call.Receive))
	} else {
		g.receive(g.rank-b.parentDistance, gathered)
	}
	for stride := b.farthestChild(); stride > 0; stride /= 2 {
		g.send(g.rank+stride, b.childChunks(gathered, stride))
	}
	copy(call.Receive, gathered)
}
