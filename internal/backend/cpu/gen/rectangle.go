//go:build generate

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits loops over a rectangle of a matrix, a row at a time and up to 8 elements at a time. The conversions use them.

// A matrixArg is an array that a routine walks by rows and columns.
type matrixArg struct {
	row, stride Register // stride is in bytes, and nil if every row is the same memory
	size        int
}

// loadMatrixArg reads the arguments name and nameStride.
func loadMatrixArg(name string, size int) matrixArg {
	return matrixArg{row: loadBase(name), stride: scaled(loadInt(name+"Stride"), size), size: size}
}

// A rowChunk is a few neighbouring elements of a row.
type rowChunk struct {
	column Register
	lanes  int
}

func (p rowChunk) of(from matrixArg) Mem {
	return Mem{Base: from.row, Index: p.column, Scale: uint8(from.size)}
}

// load gives the chunk in a register's low bytes, and zeros above.
func (p rowChunk) load(from matrixArg) VecVirtual {
	r := YMM()
	bytes := p.lanes * from.size
	x := r.AsX()
	switch bytes {
	case 32:
		VMOVDQU(p.of(from), r)
	case 16:
		VMOVDQU(p.of(from), x)
	case 8:
		VMOVQ(p.of(from), x)
	case 4:
		VMOVD(p.of(from), x)
	default:
		word := GP32()
		if bytes == 2 {
			MOVWLZX(p.of(from), word)
		} else {
			MOVBLZX(p.of(from), word)
		}
		VMOVD(word, x)
	}
	return r
}

func (p rowChunk) store(r VecVirtual, to matrixArg) {
	x := r.AsX()
	switch p.lanes * to.size {
	case 32:
		VMOVDQU(r, p.of(to))
	case 16:
		VMOVDQU(x, p.of(to))
	case 8:
		VMOVQ(x, p.of(to))
	case 4:
		VMOVD(x, p.of(to))
	case 2:
		VPEXTRW(U8(0), x, p.of(to))
	case 1:
		VPEXTRB(U8(0), x, p.of(to))
	}
}

// eachRow emits a loop over the argument rows, which runs body and then advances the matrices.
func eachRow(body func(), matrices ...matrixArg) {
	countDown(loadInt("rows"), 1, func() {
		body()
		for _, p := range matrices {
			if p.stride != nil {
				ADDQ(p.stride, p.row)
			}
		}
	})
}

// eachChunk covers the argument columns with chunks of up to 8 elements.
func eachChunk(body func(rowChunk)) {
	left := loadInt("columns")
	column := GP64()
	XORQ(column, column)
	for _, lanes := range []int{8, 4, 1} {
		countDown(left, lanes, func() {
			body(rowChunk{column, lanes})
			advance(lanes, column)
		})
	}
}

// splat returns a register with the word in every 32-bit lane.
func splat(word uint32) VecVirtual {
	scalar, r := GP32(), YMM()
	MOVL(U32(word), scalar)
	VMOVD(scalar, r.AsX())
	VPBROADCASTD(r.AsX(), r)
	return r
}
