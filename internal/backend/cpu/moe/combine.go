package moe

import (
	"ridgeline/internal/backend/cpu/simd"
)

type combiner struct {
	weigh simd.Weigher
	// arrived has, for each slot whose expert is far, its row of the staging.
	arrived []uint32
	// staged counts the rows of the staging that this call uses. Only mostStaged have ever been touched.
	staged, mostStaged int
	// terms and factors are one token's.
	terms   [][]byte
	factors []float32
}

func newCombiner(isa *simd.ISA, s shape) combiner {
	return combiner{weigh: isa.Weigher(simd.Weighing{From: s.Expert, To: s.Out}), arrived: make([]uint32, s.slots)}
}

// sendOutputs reads the origins before it announces itself, after which a near rank may dispatch again.
func (r *Rank) sendOutputs() {
	if len(r.far) == 0 {
		r.announce()
		return
	}
	for _, p := range r.far {
		p.out.manifest, p.rows = p.out.manifest[:0], p.rows[:0]
	}
	for expert, filled := range r.filled {
		for row := expert * r.Capacity; row < expert*r.Capacity+filled; row++ {
			from := r.own.origins[row]
			for _, p := range r.peers[int(from.group)*r.siblings:][:r.siblings] {
				if p != nil {
					p.out.manifest = append(p.out.manifest, entry{from.slot, uint32(r.rank*r.localExperts + expert)})
					p.rows = append(p.rows, uint32(row))
				}
			}
		}
	}
	r.announce()
	r.Combined = r.post(func(p *peer) {
		for _, row := range p.rows {
			p.out.pieces.Add(rowOf(r.own.outputs, int(row), r.outputBytes))
		}
	})
	r.staged = 0
	for slot := range r.batch.live * r.TopK {
		r.arrived[slot] = noRow
	}
}

// expectOutputs admits each slot once, from the expert that it was routed to, so the staging cannot run out.
func (r *Rank) expectOutputs(p *peer) (sound bool) {
	for _, e := range p.in.manifest {
		if r.token(e) >= r.batch.live || r.batch.indices[e.slot] != e.expert || r.owner(e.expert) != p.rank || r.arrived[e.slot] != noRow {
			return false
		}
		p.in.pieces.Add(rowOf(r.staging.Bytes, r.staged, r.outputBytes))
		r.arrived[e.slot] = uint32(r.staged)
		r.staged++
	}
	r.mostStaged = max(r.mostStaged, r.staged)
	return true
}

// sumOutputs leaves out a slot that has no row, since its owner reports the overflow.
func (r *Rank) sumOutputs() {
	placed := r.placedIn(r.own)
	for token := range r.batch.live {
		r.terms, r.factors = r.terms[:0], r.factors[:0]
		for slot := token * r.TopK; slot < (token+1)*r.TopK; slot++ {
			expert := r.batch.indices[slot]
			if !r.routed(expert) {
				continue
			}
			outputs, row := r.staging.Bytes, r.arrived[slot]
			if owner := r.homes[r.owner(expert)]; owner != nil {
				outputs, row = owner.outputs, placed[slot]
			}
			if row != noRow {
				r.terms, r.factors = append(r.terms, rowOf(outputs, int(row), r.outputBytes)), append(r.factors, r.batch.weights[slot])
			}
		}
		r.weigh(rowOf(r.batch.combined, token, r.combinedBytes), r.terms, r.factors, 0)
	}
}
