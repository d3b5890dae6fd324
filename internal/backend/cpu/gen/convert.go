//go:build generate

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// narrow emits simd.Conversions, between f32, bf16 and FP8. They are bound by memory, so AVX-512 uses the 256-bit routines too.
func narrow() fields {
	quantiser := func(by vectors) fields {
		return fields{"Amax": amax(by), "Encode": encode(by), "Decode": decode(by)}.of("Quantiser")
	}
	return fields{
		"Widen":    widen(),
		"Pair":     pair(),
		"Round":    round(),
		"ByRow":    quantiser(byRow),
		"ByColumn": quantiser(byColumn),
	}.of("Conversions")
}

func loadBF16(p rowChunk, from matrixArg) VecVirtual {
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

// widen emits Conversions.Widen, from bf16 to f32.
func widen() string {
	const name = "widenBF16"
	begin(name, "func(dst []float32, dstStride int, src []uint16, srcStride, rows, columns int)")
	dst := loadMatrixArg("dst", 4)
	src := loadMatrixArg("src", 2)
	eachRow(func() { eachChunk(func(p rowChunk) { p.store(loadBF16(p, src), dst) }) }, dst, src)
	end()
	return name
}

// pair emits Conversions.Pair, which puts two bf16 in each 32-bit word.
func pair() string {
	const name = "pairBF16"
	begin(name, "func(dst []float32, dstStride int, first, second []uint16, srcStride, rows, columns int)")
	dst := loadMatrixArg("dst", 4)
	stride := scaled(loadInt("srcStride"), 2)
	first := matrixArg{row: loadBase("first"), stride: stride, size: 2}
	second := matrixArg{row: loadBase("second"), stride: stride, size: 2}
	eachRow(func() {
		eachChunk(func(p rowChunk) {
			x := YMM()
			VPMOVZXWD(p.load(first).AsX(), x)
			VPOR(loadBF16(p, second), x, x)
			p.store(x, dst)
		})
	}, dst, first, second)
	end()
	return name
}

// round emits Conversions.Round, which gives the same bits as lowp.ToBF16.
func round() string {
	const name, unordered = "roundBF16", 3
	begin(name, "func(dst []uint16, dstStride int, src []float32, srcStride, rows, columns int)")
	dst := loadMatrixArg("dst", 2)
	src := loadMatrixArg("src", 4)
	one := splat(1)
	half := splat(0x7fff)
	quiet := splat(1 << 22)
	eachRow(func() {
		eachChunk(func(p rowChunk) {
			x := p.load(src)
			rounded := YMM()
			isNaN := YMM()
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
