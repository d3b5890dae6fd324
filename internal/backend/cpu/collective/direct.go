package collective

// This file has the direct algorithms, in which each chunk goes straight to the rank that needs it.

func (g *Group) gatherDirectly(call *Call) {
	if g.rank != call.Root {
		g.send(call.Root, call.Send)
		return
	}
	copyUnlessInPlace(g.chunk(call.Receive, g.rank), call.Send)
	// A segment from each in turn, so that all the links work at once.
	for offset := 0; offset < len(call.Send); offset += g.segment {
		for step := 1; step < g.size; step++ {
			g.receive(g.rank+step, g.segmentAt(g.chunk(call.Receive, g.rank+step), offset))
		}
	}
}

func (g *Group) scatterDirectly(call *Call) {
	if g.rank != call.Root {
		g.receive(call.Root, call.Receive)
		return
	}
	for offset := 0; offset < len(call.Receive); offset += g.segment {
		for step := 1; step < g.size; step++ {
			g.send(g.rank+step, g.segmentAt(g.chunk(call.Send, g.rank+step), offset))
		}
	}
	copyUnlessInPlace(call.Receive, g.chunk(call.Send, g.rank))
}

// allToAllDirectly pairs the ranks off in each step. Partners exchange the same chunk, so it works in place.
func (g *Group) allToAllDirectly(call *Call) {
	copyUnlessInPlace(g.chunk(call.Receive, g.rank), g.chunk(call.Send, g.rank))
	for step := range g.size {
		if partner := g.wrap(step - g.rank); partner != g.rank {
			g.exchange(partner, g.chunk(call.Send, partner), partner, g.chunk(call.Receive, partner), nil, nil)
		}
	}
}

func (g *Group) sendRecv(call *Call) { g.ringStep(call.Send, call.Receive, nil, nil) }
