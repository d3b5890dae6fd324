//go:build generate

package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits simd.Quantiser's routines, which convert a rectangle of bf16 to e4m3 and back, with a factor for each row or for
// each column.

// vectors selects which elements share a factor.
type vectors string

const byRow, byColumn vectors = "ByRow", "ByColumn"

// eachScaled emits body for every chunk of the rectangle, with the chunk's factors.
func (by vectors) eachScaled(dst, src matrixArg, body func(p rowChunk, factor Register)) {
	factors := matrixArg{row: loadBase("factors"), size: 4}
	eachRow(func() {
		if by == byColumn {
			eachChunk(func(p rowChunk) { body(p, p.load(factors)) })
			return
		}
		factor := YMM()
		VBROADCASTSS(at(factors.row, 0), factor)
		advance(factors.size, factors.row)
		eachChunk(func(p rowChunk) { body(p, factor) })
	}, dst, src)
}

// amax emits simd.Quantiser.Amax.
func amax(by vectors) string {
	name := "amax" + string(by)
	begin(name, "func(amax, src []uint16, srcStride, rows, columns int)")
	out := matrixArg{row: loadBase("amax"), size: 2}
	src := loadMatrixArg("src", 2)
	magnitude := splat(0x7fff7fff).AsX()
	raise := func(largest VecVirtual, p rowChunk) {
		x := p.load(src).AsX()
		VPAND(magnitude, x, x)
		VPMAXUW(x, largest.AsX(), largest.AsX())
	}
	row := rowChunk{GP64(), 1}
	XORQ(row.column, row.column)
	eachRow(func() {
		if by == byColumn {
			eachChunk(func(p rowChunk) {
				largest := p.load(out)
				raise(largest, p)
				p.store(largest, out)
			})
			return
		}
		largest := row.load(out)
		eachChunk(func(p rowChunk) { raise(largest, p) })
		// There is a horizontal minimum, but no maximum.
		VPXOR(magnitude, largest.AsX(), largest.AsX())
		VPHMINPOSUW(largest.AsX(), largest.AsX())
		VPXOR(magnitude, largest.AsX(), largest.AsX())
		row.store(largest, out)
		advance(1, row.column)
	}, src)
	end()
	return name
}

// encode emits simd.Quantiser.Encode, which follows lowp.ToE4M3.
func encode(by vectors) string {
	const smallestNormal = 127 - 6
	name := "encode" + string(by)
	begin(name, "func(dst []byte, dstStride int, src []uint16, srcStride, rows, columns int, factors []float32)")
	unsigned := splat(1<<31 - 1)
	exponent := splat(0xff << 23)
	largest := splat(math.Float32bits(448))
	lowest := splat(smallestNormal << 23)
	timesTwoTo20 := splat(20 << 23)
	bias := splat(smallestNormal << 3)
	nan := splat(0x7f)
	dst := loadMatrixArg("dst", 1)
	src := loadMatrixArg("src", 2)
	by.eachScaled(dst, src, func(p rowChunk, factor Register) {
		x := loadBF16(p, src)
		sign := YMM()
		isNaN := YMM()
		power := YMM()
		adder := YMM()
		VMULPS(factor, x, x)
		VPANDN(x, unsigned, sign)
		VPSRLD(U8(24), sign, sign)
		VPAND(unsigned, x, x)
		VPCMPGTD(exponent, x, isNaN)
		VPMINUD(largest, x, x)
		VPAND(exponent, x, power)
		VPMAXUD(lowest, power, power)
		VPADDD(timesTwoTo20, power, adder)
		VADDPS(adder, x, x)
		VPSRLD(U8(20), power, power)
		VPSUBD(bias, power, power)
		VPADDD(power, x, x)
		VPAND(nan, x, x)
		VPOR(sign, x, x)
		VBLENDVPS(isNaN, nan, x, x)
		packWords(x)
		VPACKUSWB(x.AsX(), x.AsX(), x.AsX())
		p.store(x, dst)
	})
	end()
	return name
}

// decode emits simd.Quantiser.Decode.
// It goes through f16, where a code's bits, moved up by 7, are its value over 256, subnormals included.
func decode(by vectors) string {
	name := "decode" + string(by)
	begin(name, "func(dst []float32, dstStride int, src []byte, srcStride, rows, columns int, factors []float32)")
	oneSign := splat(0xbf80bf80).AsX()
	rebias := splat(math.Float32bits(256))
	dst := loadMatrixArg("dst", 4)
	src := loadMatrixArg("src", 1)
	by.eachScaled(dst, src, func(p rowChunk, factor Register) {
		halves, x := XMM(), YMM()
		VPMOVSXBW(p.load(src).AsX(), halves)
		VPSLLW(U8(7), halves, halves)
		VPAND(oneSign, halves, halves)
		VCVTPH2PS(halves, x)
		VMULPS(rebias, x, x)
		VMULPS(factor, x, x)
		p.store(x, dst)
	})
	end()
	return name
}
