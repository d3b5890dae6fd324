//go:build generate

package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// dotBands is how many rows share each load of x. They come from separate bands of the matrix, not from
// neighbouring rows, so that memory sees long streams however short the rows are. It is 4 or 8.
const dotBands = 8 // simd.DotBands

// dots emits simd.Routines.Dots.
func dots(v vector) (name string) {
	name = v.begin("dots", "func(y, a, x []%[1]s, stride int)")
	y := loadBase("y")
	a := loadBase("a")
	stride := scaled(loadInt("stride"), v.size)

	bandRows := loadLen("y")
	SHRQ(U8(bits.Len(dotBands)-1), bandRows)
	gap := clone(bandRows)
	yGap := scaled(clone(bandRows), v.size)
	IMULQ(stride, gap)
	rowsOf := func(bands int) func() {
		return func() {
			dotRows(v, newStreamSet(clone(a), gap, bands), bands)
			out := clone(y)
			for i := range bands {
				v.storeSum(i, 15, at(out, 0))
				ADDQ(yGap, out)
			}
			ADDQ(stride, a)
			advance(v.size, y)
		}
	}
	countDown(bandRows, 1, rowsOf(dotBands))

	Comment("The rows left over follow the last band.")
	ADDQ(scaled(gap, dotBands-1), a)
	ADDQ(scaled(yGap, dotBands-1), y)
	left := loadLen("y")
	ANDQ(U8(dotBands-1), left)
	countDown(left, 1, rowsOf(1))
	end()
	return name
}

// dotRows leaves each row's products with x in the register of the same number.
func dotRows(v vector, rows streamSet, count int) {
	x, n := loadBase("x"), loadLen("x")
	xs := v.register(13)
	entries := v.register(14)
	for i := range count {
		v.zero(v.register(i))
	}
	step := func(offset int, mask Register) {
		v.load(at(x, offset), mask, xs)
		for i := range count {
			v.load(rows.at(i, offset), mask, entries)
			v.multiplyAdd(entries, xs, v.register(i))
		}
	}
	for bytes := cacheLine; bytes >= v.bytes; bytes /= 2 {
		countDown(n, bytes/v.size, func() {
			for i := range count {
				v.dotPrefetch.of(rows.at(i, 0))
			}
			for offset := 0; offset < bytes; offset += v.bytes {
				step(offset, nil)
			}
			rows.advance(bytes)
			advance(bytes, x)
		})
	}
	unlessZero(n, func() { step(0, v.firstLanes(n, 15)) })
}
