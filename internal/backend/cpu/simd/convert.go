package simd

import (
	"math"

	"ridgeline/internal/lowp"
)

// Conversions convert rectangles between f32, bf16 (as uint16) and e4m3 (as bytes), with the same results as package lowp.
type Conversions struct {
	Widen func(dst []float32, dstStride int, src []uint16, srcStride, rows, columns int)
	Round func(dst []uint16, dstStride int, src []float32, srcStride, rows, columns int)
	// Pair makes the words of a BF16Tile, each from an element of first and one of second.
	Pair func(dst []float32, dstStride int, first, second []uint16, srcStride, rows, columns int)
	// ByRow has a factor for each row, and ByColumn one for each column.
	ByRow, ByColumn Quantiser
}

// A Quantiser works on a rectangle's vectors, which are its rows or its columns.
type Quantiser struct {
	// Amax raises each vector's amax to its largest magnitude.
	Amax func(amax, src []uint16, srcStride, rows, columns int)
	// Encode multiplies and then rounds.
	Encode func(dst []byte, dstStride int, src []uint16, srcStride, rows, columns int, factors []float32)
	// Decode widens and then multiplies. A NaN code must have a NaN factor, as every recipe gives it.
	Decode func(dst []float32, dstStride int, src []byte, srcStride, rows, columns int, factors []float32)
}

var genericConversions = Conversions{
	Widen:    genericWiden,
	Round:    genericRound,
	Pair:     genericPair,
	ByRow:    genericQuantiser{perRow: 1}.routines(),
	ByColumn: genericQuantiser{perColumn: 1}.routines(),
}

func genericWiden(dst []float32, dstStride int, src []uint16, srcStride, rows, columns int) {
	for i := range rows {
		to := dst[i*dstStride:][:columns]
		for j, x := range src[i*srcStride:][:columns] {
			to[j] = lowp.BF16(x).Float32()
		}
	}
}

func genericRound(dst []uint16, dstStride int, src []float32, srcStride, rows, columns int) {
	for i := range rows {
		to := dst[i*dstStride:][:columns]
		for j, x := range src[i*srcStride:][:columns] {
			to[j] = uint16(lowp.ToBF16(x))
		}
	}
}

func genericPair(dst []float32, dstStride int, first, second []uint16, srcStride, rows, columns int) {
	for i := range rows {
		to := dst[i*dstStride:][:columns]
		high := second[i*srcStride:][:columns]
		for j, low := range first[i*srcStride:][:columns] {
			to[j] = math.Float32frombits(uint32(high[j])<<16 | uint32(low))
		}
	}
}

// A genericQuantiser has element (i, j) in vector i·perRow + j·perColumn.
type genericQuantiser struct{ perRow, perColumn int }

func (q genericQuantiser) routines() Quantiser {
	return Quantiser{Amax: q.amax, Encode: q.encode, Decode: q.decode}
}

func (q genericQuantiser) amax(amax, src []uint16, srcStride, rows, columns int) {
	for i := range rows {
		for j, x := range src[i*srcStride:][:columns] {
			vector := i*q.perRow + j*q.perColumn
			amax[vector] = max(amax[vector], x&0x7fff)
		}
	}
}

func (q genericQuantiser) encode(dst []byte, dstStride int, src []uint16, srcStride, rows, columns int, factors []float32) {
	for i := range rows {
		to := dst[i*dstStride:][:columns]
		for j, x := range src[i*srcStride:][:columns] {
			to[j] = lowp.ToE4M3(lowp.BF16(x).Float32() * factors[i*q.perRow+j*q.perColumn])
		}
	}
}

func (q genericQuantiser) decode(dst []float32, dstStride int, src []byte, srcStride, rows, columns int, factors []float32) {
	for i := range rows {
		to := dst[i*dstStride:][:columns]
		for j, code := range src[i*srcStride:][:columns] {
			to[j] = lowp.FromE4M3(code) * factors[i*q.perRow+j*q.perColumn]
		}
	}
}
