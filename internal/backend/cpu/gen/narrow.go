package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// narrow emits simd.Narrow. These wait on memory, so 256 bits serve every target.
func narrow() fields {
	quantiser := func(by vectors) fields {
		return fields{"Amax": amax(by), "Encode": encode(by), "Decode": decode(by)}.of("Quantiser")
	}
	return fields{"Widen": widen(), "Pair": pair(), "Round": round(), "ByRow": quantiser(byRow), "ByColumn": quantiser(byColumn)}.of("Narrow")
}

func loadBrain(p piece, from plane) VecVirtual {
	x := YMM()
	VPMOVZXWD(p.load(from).AsX(), x)
	VPSLLD(U8(16), x, x)
	return x
}

// packWords gathers eight lanes, each below 2^16, into the low half of x.
func packWords(x VecVirtual) {
	VPACKUSDW(x, x, x)
	VPERMQ(U8(0b10_00), x, x)
}

func widen() string {
	const name = "widenBF16"
	begin(name, "func(dst []float32, dstStride int, src []uint16, srcStride, rows, columns int)")
	dst, src := planeOf("dst", 4), planeOf("src", 2)
	eachRow(func() { eachPiece(func(p piece) { p.store(loadBrain(p, src), dst) }) }, dst, src)
	end()
	return name
}

func pair() string {
	const name = "pairBF16"
	begin(name, "func(dst []float32, dstStride int, first, second []uint16, srcStride, rows, columns int)")
	dst, stride := planeOf("dst", 4), scaled(number("srcStride"), 2)
	first, second := plane{base("first"), stride, 2}, plane{base("second"), stride, 2}
	eachRow(func() {
		eachPiece(func(p piece) {
			x := YMM()
			VPMOVZXWD(p.load(first).AsX(), x)
			VPOR(loadBrain(p, second), x, x)
			p.store(x, dst)
		})
	}, dst, first, second)
	end()
	return name
}

// round follows lowp.ToBF16.
func round() string {
	const name, unordered = "roundBF16", 3
	begin(name, "func(dst []uint16, dstStride int, src []float32, srcStride, rows, columns int)")
	dst, src := planeOf("dst", 2), planeOf("src", 4)
	one, half, quiet := splat(1), splat(0x7fff), splat(1<<22)
	eachRow(func() {
		eachPiece(func(p piece) {
			x, rounded, isNaN := p.load(src), YMM(), YMM()
			VPSRLD(U8(16), x, rounded)
			VPAND(one, rounded, rounded)
			VPADDD(half, rounded, rounded)
			VPADDD(x, rounded, rounded)
			VCMPPS(U8(unordered), x, x, isNaN)
			VPOR(quiet, x, x)
			VBLENDVPS(isNaN, x, rounded, x)
			VPSRLD(U8(16), x, x)
			packWords(x)
			p.store(x, dst)
		})
	}, dst, src)
	end()
	return name
}
