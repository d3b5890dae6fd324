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
