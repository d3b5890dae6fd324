//go:build generate

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	dotColumns   = 4 // simd.DotColumns
	paceFraction = 8 // simd.PaceFractionBits
)

// dotTile emits simd.DotTile.Run, the micro-kernel of the GEMM that packs nothing. The low registers hold the operands, and the high
// ones the sums.
func dotTile(v vector) fields {
	name := v.begin("dotTile", "func(sums, a, b []%[1]s, stride, rows, depth int, next *%[1]s, pace int)")
	sum := func(row, column int) int { return v.registers - (row+1)*dotColumns + column }
	sums := loadBase("sums")
	rowsLeft := loadInt("rows")
	firstOfA := loadBase("a")
	b := newStreamSet(loadBase("b"), scaled(loadInt("stride"), v.size), dotColumns)
	// prefetched is the bytes of each of the next rows that have been prefetched, in fixed point.
	prefetched := GP64()
	XORQ(prefetched, prefetched)

	pass := func(rows int) {
		a := b.from(clone(firstOfA), rows)
		Load(Param("b").Base(), b.pointers[0])
		for i := range rows * dotColumns {
			v.zero(v.register(v.registers - 1 - i))
		}
		step := func(offset int) {
			factor := v.register(rows)
			for row := range rows {
				VMOVUPS(a.at(row, offset), v.register(row))
			}
			for column := range dotColumns {
				VMOVUPS(b.at(column, offset), factor)
				for row := range rows {
					v.multiplyAdd(v.register(row), factor, v.register(sum(row, column)))
				}
			}
		}
		depth := loadInt("depth")
		countDown(depth, cacheLine/v.size, func() {
			prefetchNextRows(b, prefetched)
			for offset := 0; offset < cacheLine; offset += v.bytes {
				step(offset)
			}
			a.advance(cacheLine)
			b.advance(cacheLine)
		})
		if v.bytes < cacheLine {
			unlessZero(depth, func() { step(0) })
		}
		for row := range rows {
			addLaneSums(v, sum(row, 0), at(sums, 0))
			advance(dotColumns*v.size, sums)
			ADDQ(b.gap, firstOfA)
		}
	}
	for rows := v.dotTileRows; rows > 0; rows-- {
		countDown(rowsLeft, rows, func() { pass(rows) })
	}
	end()
	return fields{"Run": name, "Rows": v.dotTileRows, "MaxRows": v.maxDotRows}.of("DotTile[" + v.goType() + "]")
}

// prefetchNextRows prefetches a line of each of the rows at the argument next, and moves on by the argument pace.
func prefetchNextRows(spacing streamSet, prefetched Register) {
	address := clone(prefetched)
	SHRQ(U8(paceFraction), address)
	ADDQ(argument("next"), address)
	next := spacing.from(address, dotColumns)
	for column := range dotColumns {
		PREFETCHT1(next.at(column, 0))
	}
	ADDQ(argument("pace"), prefetched)
}

// argument returns where an argument lies in the frame, for a loop that has no register to spare.
func argument(name string) Mem {
	resolved, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// addLaneSums adds up the lanes of each of four registers from first on, and adds the four results to memory.
// It destroys registers 0 to 3.
func addLaneSums(v vector, first int, to Mem) {
	var halves [dotColumns]Register
	for i := range halves {
		halves[i] = sized(first+i, 32)
		if v.bytes == 64 {
			halves[i] = sized(i, 32)
			VEXTRACTF64X4(U8(1), v.register(first+i), halves[i])
			v.add(sized(first+i, 32), halves[i], halves[i])
		}
	}
	addPairs := byType(v, VHADDPS, VHADDPD)
	addPairs(halves[1], halves[0], Y0)
	addPairs(halves[3], halves[2], Y1)
	if v.size == 4 {
		addPairs(Y1, Y0, Y0)
		VEXTRACTF128(U8(1), Y0, X1)
	} else {
		VPERM2F128(U8(0x21), Y1, Y0, Y2)
		VBLENDPD(U8(0b1100), Y1, Y0, Y0)
		VMOVUPS(Y2, Y1)
	}
	total := sized(0, dotColumns*v.size)
	v.add(sized(1, dotColumns*v.size), total, total)
	v.add(to, total, total)
	VMOVUPS(total, to)
}
