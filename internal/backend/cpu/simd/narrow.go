package simd

import (
	"math"

	"ridgeline/internal/lowp"
)

// Narrow moves rectangles between f32, bf16 (as uint16) and e4m3 (as bytes), with the same results as package lowp.
type Narrow struct {
	Widen func(dst []float32, dstStride int, src []uint16, srcStride, rows, columns int)
	Round func(dst []uint16, dstStride int, src []float32, srcStride, rows, columns int)
	// Pair makes the words of a PairTile, each from an element of first and one of second.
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

var plainNarrow = Narrow{
	Widen: plainWiden, Round: plainRound, Pair: plainPair,
	ByRow: plainQuantiser{perRow: 1}.routines(), ByColumn: plainQuantiser{perColumn: 1}.routines(),
}

func plainWiden(dst []float32, dstStride int, src []uint16, srcStride, rows, columns int) {
	for i := range rows {
		to := dst[i*dstStride:][:columns]
		for j, x := range src[i*srcStride:][:columns] {
			to[j] = lowp.BF16(x).Float32()
		}
	}
}

func plainRound(dst []uint16, dstStride int, src []float32, srcStride, rows, columns int) {
	for i := range rows {
		to := dst[i*dstStride:][:columns]
		for j, x := range src[i*srcStride:][:columns] {
			to[j] = uint16(lowp.ToBF16(x))
		}
	}
}

func plainPair(dst []float32, dstStride int, first, second []uint16, srcStride, rows, columns int) {
	for i := range rows {
		to, high := dst[i*dstStride:][:columns], second[i*srcStride:][:columns]
		for j, low := range first[i*srcStride:][:columns] {
			to[j] = math.Float32frombits(uint32(high[j])<<16 | uint32(low))
		}
	}
}

// A plainQuantiser has element (i, j) in vector i·perRow + j·perColumn.
type plainQuantiser struct{ perRow, perColumn int }

func (q plainQuantiser) routines() Quantiser { return Quantiser{q.amax, q.encode, q.decode} }

func (q plainQuantiser) amax(amax, src []uint16, srcStride, rows, columns int) {
	for i := range rows {
		for j, x := range src[i*srcStride:][:columns] {
			vector := i*q.perRow + j*q.perColumn
			amax[vector] = max(amax[vector], x&0x7fff)
		}
	}
}

func (q plainQuantiser) encode(dst []byte, dstStride int, src []uint16, srcStride, rows, columns int, factors []float32) {
	for i := range rows {
		to := dst[i*dstStride:][:columns]
		for j, x := range src[i*srcStride:][:columns] {
			to[j] = lowp.ToE4M3(lowp.BF16(x).Float32() * factors[i*q.perRow+j*q.perColumn])
		}
	}
}

func (q plainQuantiser) decode(dst []float32, dstStride int, src []byte, srcStride, rows, columns int, factors []float32) {
	for i := range rows {
		to := dst[i*dstStride:][:columns]
		for j, code := range src[i*srcStride:][:columns] {
			to[j] = lowp.FromE4M3(code) * factors[i*q.perRow+j*q.perColumn]
		}
	}
}
