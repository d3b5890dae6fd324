package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A plane is an array that a routine walks by rows and columns.
type plane struct {
	row, stride Register // stride is in bytes, and nil if every row is the same memory
	size        int
}

// planeOf reads the arguments name and nameStride.
func planeOf(name string, size int) plane {
	return plane{base(name), scaled(number(name+"Stride"), size), size}
}

// A piece is a few neighbouring elements of a row.
type piece struct {
	column Register
	lanes  int
}

func (p piece) of(from plane) Mem {
	return Mem{Base: from.row, Index: p.column, Scale: uint8(from.size)}
}

// load gives the piece in a register's low bytes, and zeros above.
func (p piece) load(from plane) VecVirtual {
	r := YMM()
	switch bytes, x := p.lanes*from.size, r.AsX(); bytes {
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
		map[int]func(from, to Op){2: MOVWLZX, 1: MOVBLZX}[bytes](p.of(from), word)
		VMOVD(word, x)
	}
	return r
}

func (p piece) store(r VecVirtual, to plane) {
	switch x := r.AsX(); p.lanes * to.size {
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

// eachRow runs body for each of the argument rows, and moves the planes on.
func eachRow(body func(), planes ...plane) {
	consume(number("rows"), 1, func() {
		body()
		for _, p := range planes {
			if p.stride != nil {
				ADDQ(p.stride, p.row)
			}
		}
	})
}

// eachPiece covers the argument columns with pieces of up to 8 elements.
func eachPiece(body func(piece)) {
	left, column := number("columns"), GP64()
	XORQ(column, column)
	for _, lanes := range []int{8, 4, 1} {
		consume(left, lanes, func() {
			body(piece{column, lanes})
			advance(lanes, column)
		})
	}
}

// splat has the word in every 32-bit lane.
func splat(word uint32) VecVirtual {
	scalar, r := GP32(), YMM()
	MOVL(U32(word), scalar)
	VMOVD(scalar, r.AsX())
	VPBROADCASTD(r.AsX(), r)
	return r
}
