//go:build generate

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits the element-wise operations that the reducers of reduce.go need, and that AVX2 has no single instruction for.

func allBitsSet() Register {
	r := YMM()
	VPCMPEQD(r, r, r)
	return r
}

func widenHalf(from Mem, to Register) { VCVTPH2PS(from, to) }

func narrowHalf(r Register) Register {
	halves := XMM()
	VCVTPS2PH(U8(0), r, halves)
	return halves
}

func widenBF16(from Mem, to Register) {
	VPMOVZXWD(from, to)
	VPSLLD(U8(16), to, to)
}

// narrowBF16 rounds to nearest even. A NaN survives, as those that bf16 operands give have a low half of zeros.
func narrowBF16(r Register) Register {
	odd, half := YMM(), allBitsSet()
	VPSLLD(U8(15), r, odd)
	VPSRLD(U8(31), odd, odd)
	VPSRLD(U8(17), half, half)
	VPADDD(odd, r, r)
	VPADDD(half, r, r)
	VPSRLD(U8(16), r, r)
	VPACKUSDW(r, r, r)
	VPERMQ(U8(0b10_00), r, r)
	return r.(VecVirtual).AsX()
}

// multiplyBytes multiplies 8-bit integers. It multiplies the even and the odd bytes separately, as 16-bit lanes.
func multiplyBytes(a, b, to Op) {
	even := YMM()
	odd := YMM()
	other := YMM()
	VPMULLW(a, b, even)
	VPSLLW(U8(8), even, even)
	VPSRLW(U8(8), even, even)
	VPSRLW(U8(8), a, odd)
	VPSRLW(U8(8), b, other)
	VPMULLW(other, odd, odd)
	VPSLLW(U8(8), odd, odd)
	VPOR(even, odd, to)
}

// multiplyQuads builds a 64-bit product from three of 32 bits.
func multiplyQuads(a, b, to Op) {
	first, second := YMM(), YMM()
	VPSRLQ(U8(32), a, first)
	VPMULUDQ(b, first, first)
	VPSRLQ(U8(32), b, second)
	VPMULUDQ(a, second, second)
	VPADDQ(second, first, first)
	VPSLLQ(U8(32), first, first)
	VPMULUDQ(a, b, to)
	VPADDQ(first, to, to)
}

// minMaxQuads returns the maximum, or the minimum, of 64-bit integers. AVX2 has only a signed compare, so for unsigned values the
// result is inverted where their top bits differ.
func minMaxQuads(signed, greater bool) vectorOp {
	return threeOperands(func(a, b, to Op) {
		bIsGreater := YMM()
		VPCMPGTQ(a, b, bIsGreater)
		if !signed {
			VPXOR(a, bIsGreater, bIsGreater)
			VPXOR(b, bIsGreater, bIsGreater)
		}
		if !greater {
			a, b = b, a
		}
		VBLENDVPD(bIsGreater, b, a, to)
	})
}
