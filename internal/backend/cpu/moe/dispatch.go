package moe

import (
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

type dispatcher struct {
	// near is the slots that this rank sends to near experts.
	near []entry
	// sink takes a token, or its scales, for which no expert has room.
	sink []byte
	// filled has each local expert's valid rows.
	filled []int
}

func newDispatcher(s shape) dispatcher {
	return dispatcher{sink: make([]byte, s.tokenBytes), filled: make([]int, s.localExperts)}
}

// routed says whether an index names an expert.
func (r *Rank) routed(expert uint32) bool {
	if expert >= uint32(r.Experts) && expert != device.Unrouted {
		r.note(fmt.Errorf("a token is routed to expert %d of %d", expert, r.Experts))
	}
	return expert < uint32(r.Experts)
}

func (r *Rank) owner(expert uint32) int { return int(expert / uint32(r.localExperts)) }
func (r *Rank) token(e entry) int       { return int(e.slot / uint32(r.TopK)) }

// sendTokens serves the far ranks first, so that their bytes travel while it copies for the near.
func (r *Rank) sendTokens() {
	r.near = r.near[:0]
	for _, p := range r.far {
		p.out.manifest = p.out.manifest[:0]
	}
	for token := r.rank % r.siblings; token < r.batch.live; token += r.siblings {
		for slot := token * r.TopK; slot < (token+1)*r.TopK; slot++ {
			e := entry{uint32(slot), r.batch.indices[slot]}
			if !r.routed(e.expert) {
				continue
			}
			if p := r.peers[r.owner(e.expert)]; p != nil {
				p.out.manifest = append(p.out.manifest, e)
			} else {
				r.near = append(r.near, e)
			}
		}
	}
	r.Dispatched = r.post(r.packTokens)
	for _, e := range r.near {
		owner := r.homes[r.owner(e.expert)]
		if row := r.place(owner, r.rank, e); row != noRow {
			simd.Hand(rowOf(owner.tokens, int(row), r.tokenBytes), rowOf(r.batch.tokens, r.token(e), r.tokenBytes))
			copy(rowOf(owner.scales, int(row), r.scaleBytes), rowOf(r.batch.scales, r.token(e), r.scaleBytes))
		}
	}
	r.announce()
}

// place reserves a row for a sender's slot, and tells those of the sender's siblings that will read it in place.
func (r *Rank) place(owner *home, sender int, e entry) (row uint32) {
	expert, group := e.expert%uint32(r.localExperts), sender/r.siblings
	row = noRow
	if before := atomic.AddUint32(&owner.counters[expert*counterStride], 1) - 1; before < uint32(r.Capacity) {
		row = expert*uint32(r.Capacity) + before
		owner.origins[row] = origin{uint32(group), e.slot}
	}
	for _, sibling := range r.homes[group*r.siblings:][:r.siblings] {
		if sibling != nil {
			r.placedIn(sibling)[e.slot] = row
		}
	}
	return row
}

// eachToken yields the range of a manifest's entries that each of its tokens has.
func (r *Rank) eachToken(manifest []entry) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for lo, hi := 0, 0; lo < len(manifest); lo = hi {
			for end := uint32((r.token(manifest[lo]) + 1) * r.TopK); hi < len(manifest) && manifest[hi].slot < end; {
				hi++
			}
			if !yield(lo, hi) {
				return
			}
		}
	}
}

// packTokens makes a body of each token once, and then of their scales. Neighbours thus go as one piece.
func (r *Rank) packTokens(p *peer) {
	for lo := range r.eachToken(p.out.manifest) {
		p.out.pieces.Add(rowOf(r.batch.tokens, r.token(p.out.manifest[lo]), r.tokenBytes))
	}
	for lo := range r.eachToken(p.out.manifest) {
		p.out.pieces.Add(rowOf(r.batch.scales, r.token(p.out.manifest[lo]), r.scaleBytes))
	}
}

// expectTokens gives each entry a row, and has each token land in the lowest of its rows.
func (r *Rank) expectTokens(p *peer) (sound bool) {
	manifest := p.in.manifest
	p.rows = p.rows[:0]
	for i, e := range manifest {
		if int(e.slot) >= r.slots || i > 0 && e.slot <= manifest[i-1].slot || !r.Sends(p.rank, r.token(e)) || r.owner(e.expert) != r.rank {
			return false
		}
		p.rows = append(p.rows, r.place(r.own, p.rank, e))
	}
	expect := func(tensor []byte, bytes int) {
		for lo, hi := range r.eachToken(manifest) {
			if landing := slices.Min(p.rows[lo:hi]); landing != noRow {
				p.in.pieces.Add(rowOf(tensor, int(landing), bytes))
			} else {
				p.in.pieces.Add(r.sink[:bytes])
			}
		}
	}
	expect(r.own.tokens, r.tokenBytes)
	expect(r.own.scales, r.scaleBytes)
	return true
}

// spreadTokens copies each token that has landed to the rest of its rows.
func (r *Rank) spreadTokens(p *peer) {
	h := r.own
	for lo, hi := range r.eachToken(p.in.manifest) {
		landing := slices.Min(p.rows[lo:hi])
		for _, row := range p.rows[lo:hi] {
			if row != landing && row != noRow {
				simd.Hand(rowOf(h.tokens, int(row), r.tokenBytes), rowOf(h.tokens, int(landing), r.tokenBytes))
				copy(rowOf(h.scales, int(row), r.scaleBytes), rowOf(h.scales, int(landing), r.scaleBytes))
			}
		}
	}
}

// publishCounts also clears the counters. It keeps a copy of the counts, since the tensor is the caller's to overwrite.
func (r *Rank) publishCounts() {
	for expert := range r.filled {
		counter := &r.own.counters[expert*counterStride]
		rows := int(*counter)
		if *counter = 0; rows > r.Capacity {
			r.note(&device.OverflowError{Expert: r.rank*r.localExperts + expert, Rows: rows, Capacity: r.Capacity})
		}
		r.filled[expert] = min(rows, r.Capacity)
		r.own.counts[expert] = int32(r.filled[expert])
	}
}
