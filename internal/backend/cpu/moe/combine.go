package moe

import "ridgeline/internal/backend/cpu/simd"

// combineState is a rank's working state for combine.
type combineState struct {
	weightedSum simd.WeightedSum
	// stagingRows has, for each slot whose expert is inter-node, its row of the staging.
	stagingRows []uint32
	// staged counts the rows of the staging that this call uses. Only maxStaged have ever been touched.
	staged, maxStaged int
	// terms and factors are one token's.
	terms   [][]byte
	factors []float32
}

func newCombineState(isa *simd.ISA, s shape) combineState {
	return combineState{weightedSum: isa.WeightedSum(simd.SumTypes{From: s.Expert, To: s.Out}), stagingRows: make([]uint32, s.slots)}
}

// sendOutputs is combine's send half. It returns each expert output to the inter-node ranks that hold its token.
// It reads the origins before it signals, since an intra-node rank may dispatch again after that.
func (r *Rank) sendOutputs() {
	if len(r.interNodePeers) == 0 {
		r.signalSent()
		return
	}
	for _, p := range r.interNodePeers {
		p.out.routes = p.out.routes[:0]
		p.rows = p.rows[:0]
	}
	for expert, validRows := range r.validRows {
		for row := expert * r.Capacity; row < expert*r.Capacity+validRows; row++ {
			from := r.own.origins[row]
			for _, p := range r.peers[int(from.group)*r.replicas:][:r.replicas] {
				if p != nil {
					p.out.routes = append(p.out.routes, route{slot: from.slot, expert: uint32(r.rank*r.localExperts + expert)})
					p.rows = append(p.rows, uint32(row))
				}
			}
		}
	}
	r.signalSent()
	r.Combined = r.postMessages(func(p *peer) {
		for _, row := range p.rows {
			p.out.segments.Add(rowOf(r.own.outputs, int(row), r.outputBytes))
		}
	})
	r.staged = 0
	for slot := range r.batch.live * r.TopK {
		r.stagingRows[slot] = noRow
	}
}

// expectOutputs validates a peer's routes, and gives each a row of the staging to receive into.
// It accepts each slot once, from the expert that it was routed to, so the staging cannot run out.
func (r *Rank) expectOutputs(p *peer) (valid bool) {
	for _, e := range p.in.routes {
		if r.token(e) >= r.batch.live {
			return false
		}
		fromItsExpert := r.batch.indices[e.slot] == e.expert && r.owner(e.expert) == p.rank
		if !fromItsExpert || r.stagingRows[e.slot] != noRow {
			return false
		}
		p.in.segments.Add(rowOf(r.staging.Bytes, r.staged, r.outputBytes))
		r.stagingRows[e.slot] = uint32(r.staged)
		r.staged++
	}
	r.maxStaged = max(r.maxStaged, r.staged)
	return true
}

// sumOutputs computes each token's weighted sum of expert outputs.
func (r *Rank) sumOutputs() {
	for token := range r.batch.live {
		r.terms = r.terms[:0]
		r.factors = r.factors[:0]
		for slot := token * r.TopK; slot < (token+1)*r.TopK; slot++ {
			if output := r.SlotOutput(slot); output != nil {
				r.terms = append(r.terms, output)
				r.factors = append(r.factors, r.batch.weights[slot])
			}
		}
		r.weightedSum(rowOf(r.batch.combined, token, r.combinedBytes), r.terms, r.factors, 0)
	}
}

// SlotOutput returns the expert's output for one of this rank's slots, from a combine until the rank's next dispatch.
// It is nil for a slot that has no expert, or no row. The expert's owner reports that overflow.
func (r *Rank) SlotOutput(slot int) []byte {
	expert := r.batch.indices[slot]
	if !r.routed(expert) {
		return nil
	}
	outputs := r.staging.Bytes
	row := r.stagingRows[slot]
	if owner := r.memories[r.owner(expert)]; owner != nil {
		outputs = owner.outputs
		row = r.slotRowsOf(r.own)[slot]
	}
	if row == noRow {
		return nil
	}
	return rowOf(outputs, int(row), r.outputBytes)
}
