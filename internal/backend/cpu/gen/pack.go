//go:build generate

package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// packAhead is how many bytes of each row are prefetched, in the matrix and in the panel.
const packAhead = 512

// packRows emits simd.Tile.Pack. The inner loop is over the rows, which keeps a cache miss in flight for each.
func packRows(v vector, rows, grain int) (name string) {
	name = fmt.Sprintf("pack%dRowsF%d", rows, 8*v.size)
	if !firstUse(name) {
		return name
	}
	begin(name, fmt.Sprintf("func(a, src []%s, stride, depth int)", v.goType()))
	a := loadBase("a")
	src := newStreamSet(loadBase("src"), scaled(loadInt("stride"), v.size), rows)
	bytes := grain * v.size
	countDown(loadInt("depth"), grain, func() {
		for row := range rows {
			PREFETCHT0(src.at(row, packAhead))
			for offset := 0; offset < bytes; offset += 32 {
				x := YMM()
				to := row*bytes + offset
				if to%cacheLine == 0 {
					PREFETCHT0(at(a, to+rows*packAhead))
				}
				VMOVUPS(src.at(row, offset), x)
				VMOVUPS(x, at(a, to))
			}
		}
		src.advance(bytes)
		advance(rows*bytes, a)
	})
	end()
	return name
}

// transpose emits simd.Transpose.Run. Packing is bound by memory, so AVX-512 uses this 256-bit routine too.
func transpose(v vector) fields {
	name := v.begin("transpose", "func(dst []%[1]s, dstStride int, src []%[1]s, srcStride, columns int)")
	half := v.lanes() / 2
	src := newStreamSet(loadBase("src"), scaled(loadInt("srcStride"), v.size), v.lanes())
	dst := loadBase("dst")
	dstStride := scaled(loadInt("dstStride"), v.size)
	countDown(loadInt("columns"), half, func() {
		// Loading rows i and i+half side by side leaves only shuffles within 128-bit lanes.
		block := make([]Register, half)
		for i := range block {
			wide := YMM()
			VBROADCASTF128(src.at(i, 0), wide)
			VINSERTF128(U8(1), src.at(i+half, 0), wide, wide)
			block[i] = wide
		}
		for range half / 2 {
			block = zip(v, block)
		}
		for _, column := range block {
			VMOVUPS(column, at(dst, 0))
			ADDQ(dstStride, dst)
		}
		src.advance(16)
	})
	end()
	return fields{"Run": name, "Rows": v.lanes()}.of("Transpose[" + v.goType() + "]")
}

// zip interleaves the first half of the registers with the second, within 128-bit lanes.
// Doing so log2(n) times transposes an n × n block.
func zip(v vector, in []Register) (out []Register) {
	for i := range len(in) / 2 {
		low := v.newRegister()
		high := v.newRegister()
		byType(v, VUNPCKLPS, VUNPCKLPD)(in[i+len(in)/2], in[i], low)
		byType(v, VUNPCKHPS, VUNPCKHPD)(in[i+len(in)/2], in[i], high)
		out = append(out, low, high)
	}
	return out
}
