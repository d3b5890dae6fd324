package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	combineGrain = 64 // simd.CombineGrain
	// sendAhead is how far a rank's sending leads its combining, so that what it sends next comes from memory meanwhile.
	sendAhead = 64 << 10
)

// A lanewise instruction sets its last operand from the two before it.
type lanewise func(ops ...Op)

func three(instruction func(a, b, to Op)) lanewise {
	return func(ops ...Op) { instruction(ops[0], ops[1], ops[2]) }
}

// An element is how one type is loaded, combined and stored.
type element struct {
	dtype               string
	sum, prod, max, min lanewise
	// A narrow type is widened to f32, which doubles its bytes.
	widen  func(from Mem, to Register)
	narrow func(Register) Register
	// wide types have routines for AVX-512. The rest share AVX2's: the link between cores is the limit anyway.
	wide bool
}

var elements = []element{
	{dtype: "F32", sum: VADDPS, prod: VMULPS, max: VMAXPS, min: VMINPS, wide: true},
	{dtype: "F64", sum: VADDPD, prod: VMULPD, max: VMAXPD, min: VMINPD, wide: true},
	{dtype: "F16", sum: VADDPS, prod: VMULPS, max: VMAXPS, min: VMINPS, widen: widenHalf, narrow: narrowHalf},
	{dtype: "BF16", sum: VADDPS, prod: VMULPS, max: VMAXPS, min: VMINPS, widen: widenBrain, narrow: narrowBrain},
	{dtype: "I8", sum: VPADDB, prod: three(multiplyBytes), max: VPMAXSB, min: VPMINSB},
	{dtype: "U8", sum: VPADDB, prod: three(multiplyBytes), max: VPMAXUB, min: VPMINUB},
	{dtype: "I32", sum: VPADDD, prod: VPMULLD, max: VPMAXSD, min: VPMINSD},
	{dtype: "U32", sum: VPADDD, prod: VPMULLD, max: VPMAXUD, min: VPMINUD},
	{dtype: "I64", sum: VPADDQ, prod: three(multiplyQuads), max: pickQuads(true, true), min: pickQuads(true, false)},
	{dtype: "U64", sum: VPADDQ, prod: three(multiplyQuads), max: pickQuads(false, true), min: pickQuads(false, false)},
}

// combiners is the Go literal of simd.ISA.Combiners, or of CombinersBypass.
func combiners(t target, bypass bool) string {
	var text strings.Builder
	for _, e := range elements {
		bytes := 32
		if e.wide {
			bytes = t.bytes
		}
		for i, instruction := range []lanewise{e.sum, e.prod, e.max, e.min} {
			reduction := []string{"Sum", "Prod", "Max", "Min"}[i]
			name := fmt.Sprintf("combine%s%s%sBits%d", bypassName(bypass), reduction, e.dtype, 8*bytes)
			if firstUse(name) {
				combine(name, vector{target: target{bytes: bytes}}, e, instruction, bypass)
			}
			fmt.Fprintf(&text, "{op.%s, op.%s}: %s,\n", e.dtype, reduction, name)
		}
	}
	return "map[Combination]Combiner{\n" + text.String() + "}"
}

func combine(name string, v vector, e element, instruction lanewise, bypass bool) {
	begin(name, "func(dst, a, b []byte)")
	dst, a, b := base("dst"), base("a"), base("b")
	load, put, step := func(from Mem, to Register) { VMOVUPS(from, to) }, func(r Register, to Mem) { store(r, to, bypass) }, v.bytes
	if e.widen != nil {
		load, put, step = e.widen, func(r Register, to Mem) { store(e.narrow(r), to, bypass) }, v.bytes/2
	}
	consume(length("dst"), combineGrain, func() {
		PREFETCHT0(at(a, 2048)) // a is often in another core's cache
		if bypass {
			PREFETCHT1(at(b, sendAhead))
		}
		for offset := 0; offset < combineGrain; offset += step {
			x, y := v.fresh(), v.fresh()
			load(at(a, offset), x)
			load(at(b, offset), y)
			instruction(y, x, x)
			put(x, at(dst, offset))
		}
		advance(combineGrain, dst, a, b)
	})
	if bypass {
		SFENCE()
	}
	end()
}

func ones() Register {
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

func widenBrain(from Mem, to Register) {
	VPMOVZXWD(from, to)
	VPSLLD(U8(16), to, to)
}

// narrowBrain rounds to nearest even. A NaN survives, as those that bf16 operands give have a low half of zeros.
func narrowBrain(r Register) Register {
	odd, half := YMM(), ones()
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

// multiplyBytes does the even and the odd bytes as 16-bit lanes.
func multiplyBytes(a, b, to Op) {
	even, odd, other := YMM(), YMM(), YMM()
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

// pickQuads keeps the greater or the lesser. AVX2 compares only with signs, which errs just where the top bits differ.
func pickQuads(signed, greater bool) lanewise {
	return three(func(a, b, to Op) {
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
