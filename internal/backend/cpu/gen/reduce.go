//go:build generate

package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits the reducers of the CPU's collectives, which combine two arrays element by element.

const (
	reduceGrain = 64 // simd.ReduceGrain
	// sendAhead is how far ahead a reducer prefetches the rank's own input. A rank sends that far ahead of what it reduces, so this
	// fetches what it will send next.
	sendAhead = 64 << 10
)

// A vectorOp emits an element-wise instruction, which sets its last operand from the two before it.
type vectorOp func(ops ...Op)

func threeOperands(instruction func(a, b, to Op)) vectorOp {
	return func(ops ...Op) { instruction(ops[0], ops[1], ops[2]) }
}

// An element is how one type is loaded, combined and stored.
type element struct {
	dtype               string
	sum, prod, max, min vectorOp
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
	{dtype: "BF16", sum: VADDPS, prod: VMULPS, max: VMAXPS, min: VMINPS, widen: widenBF16, narrow: narrowBF16},
	{dtype: "I8", sum: VPADDB, prod: threeOperands(multiplyBytes), max: VPMAXSB, min: VPMINSB},
	{dtype: "U8", sum: VPADDB, prod: threeOperands(multiplyBytes), max: VPMAXUB, min: VPMINUB},
	{dtype: "I32", sum: VPADDD, prod: VPMULLD, max: VPMAXSD, min: VPMINSD},
	{dtype: "U32", sum: VPADDD, prod: VPMULLD, max: VPMAXUD, min: VPMINUD},
	{dtype: "I64", sum: VPADDQ, prod: threeOperands(multiplyQuads), max: minMaxQuads(true, true), min: minMaxQuads(true, false)},
	{dtype: "U64", sum: VPADDQ, prod: threeOperands(multiplyQuads), max: minMaxQuads(false, true), min: minMaxQuads(false, false)},
}

// reducers is the Go literal of simd.ISA.Reducers, or of ReducersNonTemporal.
func reducers(t target, nonTemporal bool) string {
	var text strings.Builder
	for _, e := range elements {
		bytes := 32
		if e.wide {
			bytes = t.bytes
		}
		for i, instruction := range []vectorOp{e.sum, e.prod, e.max, e.min} {
			reduction := []string{"Sum", "Prod", "Max", "Min"}[i]
			name := fmt.Sprintf("combine%s%s%sBits%d", nonTemporalSuffix(nonTemporal), reduction, e.dtype, 8*bytes)
			if firstUse(name) {
				reduce(name, vector{target: target{bytes: bytes}}, e, instruction, nonTemporal)
			}
			fmt.Fprintf(&text, "{device.%s, device.%s}: %s,\n", e.dtype, reduction, name)
		}
	}
	return "map[ReduceOp]Reducer{\n" + text.String() + "}"
}

// reduce emits one simd.Reducer.
func reduce(name string, v vector, e element, instruction vectorOp, nonTemporal bool) {
	begin(name, "func(dst, a, b []byte)")
	dst := loadBase("dst")
	a := loadBase("a")
	b := loadBase("b")
	load := func(from Mem, to Register) { VMOVUPS(from, to) }
	put := func(r Register, to Mem) { store(r, to, nonTemporal) }
	step := v.bytes
	if e.widen != nil {
		load = e.widen
		put = func(r Register, to Mem) { store(e.narrow(r), to, nonTemporal) }
		step = v.bytes / 2
	}
	countDown(loadLen("dst"), reduceGrain, func() {
		PREFETCHT0(at(a, 2048)) // a is often in another core's cache
		if nonTemporal {
			PREFETCHT1(at(b, sendAhead))
		}
		for offset := 0; offset < reduceGrain; offset += step {
			x := v.newRegister()
			y := v.newRegister()
			load(at(a, offset), x)
			load(at(b, offset), y)
			instruction(y, x, x)
			put(x, at(dst, offset))
		}
		advance(reduceGrain, dst, a, b)
	})
	if nonTemporal {
		SFENCE()
	}
	end()
}
