package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	// weighGrain is simd.WeighGrain.
	weighGrain = 64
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
	{"F32", 4, func(from Mem, to Register) { VMOVUPS(from, to) }, func(vector) func(Register, Mem) {
		return func(from Register, to Mem) { VMOVUPS(from, to) }
	}},
	{"BF16", 2, widenBrain, brainStore},
	{"F16", 2, widenHalf, func(vector) func(Register, Mem) { return func(r Register, to Mem) { VCVTPS2PH(U8(0), r, to) } }},
}

// weighers is the Go literal of simd.ISA.Weighers.
func weighers(v vector) string {
	var text strings.Builder
	for _, from := range floats {
		for _, to := range floats {
			fmt.Fprintf(&text, "{op.%s, op.%s}: %s,\n", from.dtype, to.dtype, weigh(v, from, to))
		}
	}
	return "map[Weighing]Weigher{\n" + text.String() + "}"
}

// weigh keeps a grain's sums in registers while it walks the rows.
func weigh(v vector, from, to float) string {
	name := fmt.Sprintf("weigh%s%sTo%s", v.name, from.dtype, to.dtype)
	begin(name, "func(dst []byte, rows [][]byte, weights []float32, start float32)")
	// This load is SSE, which stalls once a wide register is in use.
	start := v.fresh()
	v.broadcast(Load(Param("start"), XMM()), start)
	dst, offset, put := base("dst"), GP64(), to.narrow(v)
	XORQ(offset, offset)
	consume(length("dst"), weighGrain*to.size, func() {
		sums := make([]Register, weighGrain/v.lanes())
		for i := range sums {
			sums[i] = v.fresh()
			VMOVAPS(start, sums[i])
		}
		rows, weights := base("rows"), base("weights")
		consume(length("rows"), 1, func() {
			row, weight := clone(offset), v.fresh()
			ADDQ(at(rows, 0), row)
			v.broadcast(at(weights, 0), weight)
			for line := 0; line < weighGrain*from.size; line += cacheLine {
				PREFETCHT0(at(row, line+512))
			}
			for i, sum := range sums {
				x := v.fresh()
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
		advance(weighGrain*to.size, dst)
		advance(weighGrain*from.size, offset)
	})
	end()
	return name
}

// brainStore rounds to nearest even. A NaN, which the carry could turn into a number, becomes all ones.
func brainStore(v vector) func(Register, Mem) {
	const unordered = 3
	half, word, low := v.fresh(), GP32(), XMM()
	MOVL(U32(0x7fff), word)
	VMOVD(word, low)
	v.broadcast(low, half)
	return func(x Register, to Mem) {
		rounded := v.fresh()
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
