package moe

import (
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// dispatchState is a rank's working state for dispatch.
type dispatchState struct {
	// intraNodeRoutes are the slots that this rank sends to experts whose memory it can map.
	intraNodeRoutes []route
	// discard receives a token, or its scales, for which no expert has room.
	discard []byte
	// validRows has the number of valid rows of each local expert.
	validRows []int
}

func newDispatchState(s shape) dispatchState {
	return dispatchState{discard: make([]byte, max(s.tokenBytes, s.scaleBytes)), validRows: make([]int, s.localExperts)}
}

// routed reports whether an index names an expert. An index that is neither an expert nor Unrouted is a deferred error.
func (r *Rank) routed(expert uint32) bool {
	if expert >= uint32(r.Experts) && expert != device.Unrouted {
		r.deferError(fmt.Errorf("a token is routed to expert %d of %d", expert, r.Experts))
	}
	return expert < uint32(r.Experts)
}

func (r *Rank) owner(expert uint32) int { return int(expert / uint32(r.localExperts)) }
func (r *Rank) token(e route) int       { return int(e.slot / uint32(r.TopK)) }

// sendTokens is dispatch's send half. It serves the inter-node ranks first, so that their bytes travel during the intra-node copies.
func (r *Rank) sendTokens() {
	r.intraNodeRoutes = r.intraNodeRoutes[:0]
	for _, p := range r.interNodePeers {
		p.out.routes = p.out.routes[:0]
	}
	for token := r.rank % r.replicas; token < r.batch.live; token += r.replicas {
		for slot := token * r.TopK; slot < (token+1)*r.TopK; slot++ {
			e := route{uint32(slot), r.batch.indices[slot]}
			if !r.routed(e.expert) {
				continue
			}
			if p := r.peers[r.owner(e.expert)]; p != nil {
				p.out.routes = append(p.out.routes, e)
			} else {
				r.intraNodeRoutes = append(r.intraNodeRoutes, e)
			}
		}
	}
	r.Dispatched = r.postMessages(r.packTokens)
	for _, e := range r.intraNodeRoutes {
		owner := r.memories[r.owner(e.expert)]
		if row := r.reserveRow(owner, r.rank, e); row != noRow {
			simd.CopyToShared(rowOf(owner.tokens, int(row), r.tokenBytes), rowOf(r.batch.tokens, r.token(e), r.tokenBytes))
			copy(rowOf(owner.scales, int(row), r.scaleBytes), rowOf(r.batch.scales, r.token(e), r.scaleBytes))
		}
	}
	r.signalSent()
}

// reserveRow reserves an expert's row for a sender's slot, or returns noRow if the expert is full.
// A replica is a rank that holds the same tokens as the sender. Each that can map the expert's output is told the row.
func (r *Rank) reserveRow(owner *rankMemory, sender int, e route) (row uint32) {
	expert := e.expert % uint32(r.localExperts)
	group := sender / r.replicas
	row = noRow
	if before := atomic.AddUint32(&owner.counters[expert*counterStride], 1) - 1; before < uint32(r.Capacity) {
		row = expert*uint32(r.Capacity) + before
		owner.origins[row] = origin{uint32(group), e.slot}
	}
	for _, replica := range r.memories[group*r.replicas:][:r.replicas] {
		if replica != nil {
			r.slotRowsOf(replica)[e.slot] = row
		}
	}
	return row
}

// eachToken yields, for each token in a sorted list of routes, the range of its routes.
func (r *Rank) eachToken(routes []route) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for lo := 0; lo < len(routes); {
			endSlot := uint32((r.token(routes[lo]) + 1) * r.TopK)
			hi := lo
			for hi < len(routes) && routes[hi].slot < endSlot {
				hi++
			}
			if !yield(lo, hi) {
				return
			}
			lo = hi
		}
	}
}

// packTokens builds a message's body: each token once, and then their scales. Adjacent tokens thus go as one piece.
func (r *Rank) packTokens(p *peer) {
	for lo := range r.eachToken(p.out.routes) {
		p.out.segments.Add(rowOf(r.batch.tokens, r.token(p.out.routes[lo]), r.tokenBytes))
	}
	for lo := range r.eachToken(p.out.routes) {
		p.out.segments.Add(rowOf(r.batch.scales, r.token(p.out.routes[lo]), r.scaleBytes))
	}
}

// expectTokens validates a peer's routes and reserves a row for each. A token is received into the lowest of its rows.
func (r *Rank) expectTokens(p *peer) (valid bool) {
	routes := p.in.routes
	p.rows = p.rows[:0]
	for i, e := range routes {
		inOrder := int(e.slot) < r.slots && (i == 0 || e.slot > routes[i-1].slot)
		if !inOrder || !r.Sends(p.rank, r.token(e)) || r.owner(e.expert) != r.rank {
			return false
		}
		p.rows = append(p.rows, r.reserveRow(r.own, p.rank, e))
	}
	expect := func(tensor []byte, bytes int) {
		for lo, hi := range r.eachToken(routes) {
			if firstRow := slices.Min(p.rows[lo:hi]); firstRow != noRow {
				p.in.segments.Add(rowOf(tensor, int(firstRow), bytes))
			} else {
				p.in.segments.Add(r.discard[:bytes])
			}
		}
	}
	expect(r.own.tokens, r.tokenBytes)
	expect(r.own.scales, r.scaleBytes)
	return true
}

// replicateTokens copies each received token to the rest of its rows.
func (r *Rank) replicateTokens(p *peer) {
	memory := r.own
	for lo, hi := range r.eachToken(p.in.routes) {
		firstRow := slices.Min(p.rows[lo:hi])
		for _, row := range p.rows[lo:hi] {
			if row != firstRow && row != noRow {
				simd.CopyToShared(rowOf(memory.tokens, int(row), r.tokenBytes), rowOf(memory.tokens, int(firstRow), r.tokenBytes))
				copy(rowOf(memory.scales, int(row), r.scaleBytes), rowOf(memory.scales, int(firstRow), r.scaleBytes))
			}
		}
	}
}

// publishCounts writes each expert's row count to the Counts tensor, and clears the counters for the next round.
// It keeps a copy of the counts, since the caller may overwrite the tensor.
func (r *Rank) publishCounts() {
	for expert := range r.validRows {
		counter := &r.own.counters[expert*counterStride]
		rows := int(*counter)
		*counter = 0
		if rows > r.Capacity {
			r.deferError(&device.OverflowError{Expert: r.rank*r.localExperts + expert, Rows: rows, Capacity: r.Capacity})
		}
		r.validRows[expert] = min(rows, r.Capacity)
		r.own.counts[expert] = int32(r.validRows[expert])
	}
}

// ValidRows has the number of rows that each local expert got in the last dispatch.
func (r *Rank) ValidRows() []int { return r.validRows }

// Origin returns where an expert's row came from, as a slot that is numbered over all the data-parallel groups.
// It holds from a dispatch until this rank begins the combine.
func (r *Rank) Origin(row int) (slot int) {
	from := r.own.origins[row]
	return int(from.group)*r.slots + int(from.slot)
}
