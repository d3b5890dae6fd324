//go:build generate

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits the GEMM micro-kernel, which keeps a tile of C in registers while it runs along K through packed panels of A and B.

const (
	tileGrain         = 8   // simd.TileGrain
	tilePrefetchBytes = 192 // simd.TilePrefetchBytes
	tileAhead         = 8   // steps along K that the panels are prefetched by
)

// A multiplyAdd adds the products of a and b to sum.
type multiplyAdd func(a, b, sum Op)

// dpbf16Tile emits a simd.BF16Tile: the f32 tile, with an instruction that takes each word as two bf16.
func dpbf16Tile(t target) fields {
	return fields{"Name": `"avx512bf16"`, "Tile": tile(vector{t, 4}, "tilePairs", dotPairs)}.of("BF16Tile")
}

// tile emits simd.Tile.Run, the GEMM micro-kernel.
func tile(v vector, operation string, multiplyAdd multiplyAdd) fields {
	name := v.begin(operation, "func(c []%[1]s, stride int, a, b []%[1]s, depth int, add bool, prefetch *%[1]s)")
	rows, vectors := v.tileRows, v.tileVectors
	sum := func(row, column int) Register { return v.register(row*vectors + column) }
	a := loadBase("a")
	b := loadBase("b")
	prefetchAddress := loadInt("prefetch")
	stride := scaled(loadInt("stride"), v.size)
	eachOfC := func(visit func(sum Register, c Mem)) {
		c := loadBase("c")
		for row := range rows {
			for column := range vectors {
				visit(sum(row, column), at(c, column*v.bytes))
			}
			ADDQ(stride, c)
		}
	}

	for i := range rows * vectors {
		v.zero(v.register(i))
	}
	rowOfC := loadBase("c")
	lastRow := scaled(clone(stride), rows-1)
	ADDQ(rowOfC, lastRow)
	countDown(loadInt("depth"), tileGrain, func() {
		Comment("C is prefetched a row at a time, since a burst of misses would hold up the panels.")
		for offset := 0; offset <= vectors*v.bytes; offset += cacheLine {
			PREFETCHT1(at(rowOfC, min(offset, vectors*v.bytes-1)))
		}
		ADDQ(stride, rowOfC)
		CMPQ(rowOfC, lastRow)
		CMOVQHI(lastRow, rowOfC)
		for k := range tileGrain {
			tileStep(v, multiplyAdd, a, b, k, sum)
			if k < tilePrefetchBytes/cacheLine {
				PREFETCHT1(at(prefetchAddress, k*cacheLine))
			}
		}
		advance(tileGrain*rows*v.size, a)
		advance(tileGrain*vectors*v.bytes, b)
		advance(tilePrefetchBytes, prefetchAddress)
	})
	unlessZero(Load(Param("add"), GP64()), func() {
		eachOfC(func(sum Register, c Mem) { v.add(c, sum, sum) })
	})
	eachOfC(func(sum Register, c Mem) { VMOVUPS(sum, c) })
	end()
	return fields{
		"Run":       name,
		"Pack":      packRows(v, rows, tileGrain),
		"Rows":      rows,
		"Columns":   vectors * v.lanes(),
		"Grain":     tileGrain,
		"Depth":     v.tileDepth[v.size],
		"DeepDepth": v.deepDepth,
	}.of("Tile[" + v.goType() + "]")
}

// tileStep adds the outer product of column k of a and row k of b.
func tileStep(v vector, multiplyAdd multiplyAdd, a, b Register, k int, sum func(row, column int) Register) {
	rows, vectors := v.tileRows, v.tileVectors
	firstB := rows * vectors
	firstA := (rows + 1) * vectors
	for column := range vectors {
		offset := (k*vectors + column) * v.bytes
		VMOVUPS(at(b, offset), v.register(firstB+column))
		if v.tilePrefetches && offset%cacheLine == 0 {
			PREFETCHT0(at(b, offset+tileAhead*vectors*v.bytes))
		}
	}
	grainOfA := tileGrain * rows * v.size
	if v.tilePrefetches {
		for offset := k * cacheLine; offset < grainOfA; offset += tileGrain * cacheLine {
			PREFETCHT0(at(a, offset+2*grainOfA))
		}
	}
	for row := range rows {
		factor := v.register(firstA + row%(v.registers-firstA))
		v.broadcast(at(a, (row*tileGrain+k)*v.size), factor)
		for column := range vectors {
			multiplyAdd(v.register(firstB+column), factor, sum(row, column))
		}
	}
}
