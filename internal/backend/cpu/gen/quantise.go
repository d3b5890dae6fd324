package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// vectors says which elements share a factor.
type vectors string

const byRow, byColumn vectors = "ByRow", "ByColumn"

// eachScaled gives body every piece, and its factors.
func (by vectors) eachScaled(dst, src plane, body func(p piece, factor Register)) {
	factors := plane{row: base("factors"), size: 4}
	eachRow(func() {
		if by == byColumn {
			eachPiece(func(p piece) { body(p, p.load(factors)) })
			return
		}
		factor := YMM()
		VBROADCASTSS(at(factors.row, 0), factor)
		advance(factors.size, factors.row)
		eachPiece(func(p piece) { body(p, factor) })
	}, dst, src)
}

func amax(by vectors) string {
	name := "amax" + string(by)
	begin(name, "func(amax, src []uint16, srcStride, rows, columns int)")
	out, src, magnitude := plane{row: base("amax"), size: 2}, planeOf("src", 2), splat(0x7fff7fff).AsX()
	raise := func(largest VecVirtual, p piece) {
		x := p.load(src).AsX()
		VPAND(magnitude, x, x)
		VPMAXUW(x, largest.AsX(), largest.AsX())
	}
	row := piece{GP64(), 1}
	XORQ(row.column, row.column)
	eachRow(func() {
		if by == byColumn {
			eachPiece(func(p piece) {
				largest := p.load(out)
				raise(largest, p)
				p.store(largest, out)
			})
			return
		}
		largest := row.load(out)
		eachPiece(func(p piece) { raise(largest, p) })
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

// encode follows lowp.ToE4M3.
func encode(by vectors) string {
	const smallestNormal = 127 - 6
	name := "encode" + string(by)
	begin(name, "func(dst []byte, dstStride int, src []uint16, srcStride, rows, columns int, factors []float32)")
	unsigned, exponent, largest, lowest := splat(1<<31-1), splat(0xff<<23), splat(math.Float32bits(448)), splat(smallestNormal<<23)
	lift, bias, nan := splat(20<<23), splat(smallestNormal<<3), splat(0x7f)
	dst, src := planeOf("dst", 1), planeOf("src", 2)
	by.eachScaled(dst, src, func(p piece, factor Register) {
		x, sign, isNaN, binade, adder := loadBrain(p, src), YMM(), YMM(), YMM(), YMM()
		VMULPS(factor, x, x)
		VPANDN(x, unsigned, sign)
		VPSRLD(U8(24), sign, sign)
		VPAND(unsigned, x, x)
		VPCMPGTD(exponent, x, isNaN)
		VPMINUD(largest, x, x)
		VPAND(exponent, x, binade)
		VPMAXUD(lowest, binade, binade)
		VPADDD(lift, binade, adder)
		VADDPS(adder, x, x)
		VPSRLD(U8(20), binade, binade)
		VPSUBD(bias, binade, binade)
		VPADDD(binade, x, x)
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

// decode goes through f16, where a code's bits, moved up by 7, are its value over 256, subnormals included.
func decode(by vectors) string {
	name := "decode" + string(by)
	begin(name, "func(dst []float32, dstStride int, src []byte, srcStride, rows, columns int, factors []float32)")
	oneSign, rebias := splat(0xbf80bf80).AsX(), splat(math.Float32bits(256))
	dst, src := planeOf("dst", 4), planeOf("src", 1)
	by.eachScaled(dst, src, func(p piece, factor Register) {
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
