//go:build generate

package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits simd.WeightedSum, with which MoE combine adds up the experts' outputs for a token. A grain is the number of elements
// that one iteration takes.

const (
	// weightedSumGrain is simd.WeightedSumGrain.
	weightedSumGrain = 64
	// sliceBytes is the size of a Go slice's header, and so the step from one row to the next in a [][]byte.
	sliceBytes = 24
)

// A float is a type that is computed on as f32.
type float struct {
	dtype string
	size  int
	widen func(from Mem, to Register)
	// narrow sets up its constants, and returns the store, which may destroy its register.
	narrow func(v vector) func(from Register, to Mem)
}

var floats = []float{
	{
		dtype: "F32",
		size:  4,
		widen: func(from Mem, to Register) { VMOVUPS(from, to) },
		narrow: func(vector) func(Register, Mem) {
			return func(from Register, to Mem) { VMOVUPS(from, to) }
		},
	},
	{dtype: "BF16", size: 2, widen: widenBF16, narrow: bf16Store},
	{
		dtype: "F16",
		size:  2,
		widen: widenHalf,
		narrow: func(vector) func(Register, Mem) {
			return func(from Register, to Mem) { VCVTPS2PH(U8(0), from, to) }
		},
	},
}

// weightedSums is the Go literal of simd.ISA.WeightedSums.
func weightedSums(v vector) string {
	var text strings.Builder
	for _, from := range floats {
		for _, to := range floats {
			fmt.Fprintf(&text, "{device.%s, device.%s}: %s,\n", from.dtype, to.dtype, weightedSum(v, from, to))
		}
	}
	return "map[SumTypes]WeightedSum{\n" + text.String() + "}"
}

// weightedSum emits one simd.WeightedSum. It keeps a grain's sums in registers while it walks the rows.
func weightedSum(v vector, from, to float) string {
	name := fmt.Sprintf("weigh%s%sTo%s", v.name, from.dtype, to.dtype)
	begin(name, "func(dst []byte, rows [][]byte, weights []float32, start float32)")
	// This load is SSE, which stalls once a wide register is in use.
	start := v.newRegister()
	v.broadcast(Load(Param("start"), XMM()), start)
	dst := loadBase("dst")
	offset := GP64()
	put := to.narrow(v)
	XORQ(offset, offset)
	countDown(loadLen("dst"), weightedSumGrain*to.size, func() {
		sums := make([]Register, weightedSumGrain/v.lanes())
		for i := range sums {
			sums[i] = v.newRegister()
			VMOVAPS(start, sums[i])
		}
		rows := loadBase("rows")
		weights := loadBase("weights")
		countDown(loadLen("rows"), 1, func() {
			row := clone(offset)
			weight := v.newRegister()
			ADDQ(at(rows, 0), row)
			v.broadcast(at(weights, 0), weight)
			for line := 0; line < weightedSumGrain*from.size; line += cacheLine {
				PREFETCHT0(at(row, line+512))
			}
			for i, sum := range sums {
				x := v.newRegister()
				from.widen(at(row, i*v.lanes()*from.size), x)
				VMULPS(weight, x, x)
				v.add(x, sum, sum)
			}
			advance(sliceBytes, rows)
			advance(4, weights)
		})
		for i, sum := range sums {
			put(sum, at(dst, i*v.lanes()*to.size))
		}
		advance(weightedSumGrain*to.size, dst)
		advance(weightedSumGrain*from.size, offset)
	})
	end()
	return name
}

// bf16Store rounds to nearest even. A NaN, which the carry could turn into a number, becomes all ones.
func bf16Store(v vector) func(Register, Mem) {
	const unordered = 3
	half := v.newRegister()
	word := GP32()
	low := XMM()
	MOVL(U32(0x7fff), word)
	VMOVD(word, low)
	v.broadcast(low, half)
	return func(x Register, to Mem) {
		rounded := v.newRegister()
		VPSLLD(U8(15), x, rounded)
		VPSRLD(U8(31), rounded, rounded)
		VPADDD(half, rounded, rounded)
		VPADDD(x, rounded, rounded)
		if v.hasOpmasks() {
			VCMPPS(U8(unordered), x, x, K1)
			VPMOVM2D(K1, x)
		} else {
			VCMPPS(U8(unordered), x, x, x)
		}
		VORPS(rounded, x, x)
		VPSRLD(U8(16), x, x)
		if v.hasOpmasks() {
			VPMOVDW(x, to)
		} else {
			packWords(x.(VecVirtual))
			VMOVUPS(x.(VecVirtual).AsX(), to)
		}
	}
}
