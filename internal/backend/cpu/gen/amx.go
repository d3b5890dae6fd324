//go:build generate

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits the bf16 GEMM micro-kernel for Intel's Advanced Matrix Extensions (AMX).

// AMX has eight tile registers, each of amxSide × amxSide 32-bit words.
// Registers 0 to 3 hold sums, 4 and 5 hold A, and 6 and 7 hold B.
const (
	amxSide        = 16
	amxBytes       = amxSide * cacheLine
	firstA, firstB = 4, 6
)

// amxTile emits a simd.BF16Tile. Every general register is physical, as avo cannot see into raw instructions.
func amxTile() fields {
	const name = "tilePairsAMX"
	begin(name, "func(c []float32, stride int, a, b []float32, depth int, add bool, prefetch *float32)")
	c := RDI
	stride := RDX
	a := RAX
	strideOfA := RCX
	b := RBX
	strideOfB := RSI
	depth, prefetchAddress, nextC, add := R8, R9, R10, R11
	eachOfC := func(visit func(sum byte, c Mem)) {
		Load(Param("c").Base(), c)
		for sum := range 4 {
			if sum == 2 {
				IMUL3Q(U8(amxSide), stride, add)
				ADDQ(add, c)
			}
			visit(byte(sum), at(c, sum%2*cacheLine).Idx(stride, 1))
		}
	}
	scaled(Load(Param("stride"), stride), 4)
	Load(Param("a").Base(), a)
	Load(Param("b").Base(), b)
	Load(Param("c").Base(), nextC)
	Load(Param("prefetch"), prefetchAddress)
	MOVQ(U32(cacheLine), strideOfA)
	MOVQ(U32(2*cacheLine), strideOfB)

	for sum := range byte(4) {
		zeroTile(sum)
	}
	unlessZero(Load(Param("add"), add), func() {
		eachOfC(func(sum byte, c Mem) { loadTile(c, sum) })
	})
	countDown(Load(Param("depth"), depth), amxSide, func() {
		for sum := range byte(4) {
			row, column := sum/2, sum%2
			if row == 0 {
				loadTile(at(b, int(column)*cacheLine).Idx(strideOfB, 1), firstB+column)
			}
			if column == 0 {
				loadTile(at(a, int(row)*amxBytes).Idx(strideOfA, 1), firstA+row)
			}
			multiplyTiles(firstA+row, firstB+column, sum)
			// A tile register is not renamed, so its load cannot start early. B is fetched two steps ahead instead.
			for offset := 0; offset < amxBytes/2; offset += cacheLine {
				PREFETCHT0(at(b, 4*amxBytes+int(sum)*amxBytes/2+offset))
			}
		}
		Comment("Two rows of the next tile of C, and a part of the next panel.")
		for range 2 {
			PREFETCHT1(at(nextC, 2*cacheLine))
			PREFETCHT1(at(nextC, 3*cacheLine))
			ADDQ(stride, nextC)
		}
		const prefetchBytes = amxSide / tileGrain * tilePrefetchBytes
		for offset := 0; offset < prefetchBytes; offset += cacheLine {
			PREFETCHT1(at(prefetchAddress, offset))
		}
		advance(prefetchBytes, prefetchAddress)
		advance(2*amxBytes, a, b)
	})
	eachOfC(storeTile)
	RET()
	return fields{
		"Name":    `"amx"`,
		"Acquire": "claimAMX",
		"Release": "releaseAMX",
		"Tile": fields{
			"Run":     name,
			"Pack":    packRows(vector{size: 4}, 2*amxSide, amxSide),
			"Rows":    2 * amxSide,
			"Columns": 2 * amxSide,
			"Grain":   amxSide,
			"Depth":   1024,
		}.of("Tile[float32]"),
	}.of("BF16Tile")
}

// amxState emits claimAMX, which configures a thread's tile registers, and releaseAMX, after which Linux need not save them at a
// context switch.
func amxState() {
	config := GLOBL("amxConfig", RODATA|NOPTR)
	const palette, everyWord, everyByte = 1, 0x0001_0001_0001_0001, 0x0101_0101_0101_0101
	for i, word := range []uint64{palette, 0, cacheLine * everyWord, cacheLine * everyWord, 0, 0, amxSide * everyByte, 0} {
		DATA(8*i, U64(word))
	}
	begin("claimAMX", "func()")
	LEAQ(config, RAX)
	loadTileConfig(RAX)
	RET()

	begin("releaseAMX", "func()")
	releaseTiles()
	RET()
}
