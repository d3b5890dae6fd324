package cpu

import (
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// words is the length of a vector in a panel.
func (p *part) words() int {
	if p.paired {
		return ceilDiv(p.length, 2)
	}
	return p.length
}

// asWords gives rows from a vector's first word on, or nil unless the matrix already holds them as words.
func (p *part) asWords(vector, first int) (words []float32, stride int) {
	if !p.paired || p.width%2 != 0 {
		return nil, 0
	}
	return view[float32](device.Bytes(p.values[p.index(vector, 2*first):])), p.width / 2
}

// toWords gives depth words, from first on, of so many vectors. They lie in dst as they do in the matrix.
func (p *part) toWords(narrow *simd.Narrow, dst []float32, stride, vector, vectors, first, depth int) {
	switch {
	case p.paired:
		p.pair(narrow, dst, stride, vector, vectors, 2*first, min(2*depth, p.length-2*first))
	case p.block > 0:
		p.decode(narrow, dst, stride, vector, vectors, first, depth)
	default:
		rows, columns := p.orient(vectors, depth)
		narrow.Widen(dst, stride, p.values[p.index(vector, first):], p.width, rows, columns)
	}
}

// pair takes so many elements, and pairs an odd last one with zero.
func (p *part) pair(narrow *simd.Narrow, dst []float32, stride, vector, vectors, first, elements int) {
	from, halves := p.values[p.index(vector, first):], view[uint16](device.Bytes(dst))
	if p.byColumn && elements > 1 {
		narrow.Pair(dst, stride, from, from[p.width:], 2*p.width, elements/2, vectors)
	}
	for i := 0; !p.byColumn && i < vectors; i++ {
		copy(halves[2*i*stride:], from[i*p.width:][:elements])
	}
	for i := 0; elements%2 != 0 && i < vectors; i++ {
		row, column := p.orient(i, elements/2)
		last := halves[2*(row*stride+column):]
		last[0], last[1] = p.values[p.index(vector+i, first+elements-1)], 0
	}
}

func (p *part) decode(narrow *simd.Narrow, dst []float32, stride, vector, vectors, first, depth int) {
	_, step := p.orient(stride, 1)
	for k, n := first, 0; k < first+depth; k += n {
		n = min(p.block-k%p.block, first+depth-k)
		rows, columns := p.orient(vectors, n)
		p.quantiser(narrow).Decode(dst[(k-first)*step:], stride, p.codes[p.index(vector, k):], p.width, rows, columns, p.scalesOf(vector, k))
	}
}
