package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// sparseAhead is how many entries ahead the values and columns are prefetched.
const sparseAhead = 512

// sparseRows emits simd.Routines.SparseRows.
func sparseRows(v vector) (name string) {
	name = v.begin("sparseRows", "func(y []%[1]s, rowStart, columns []int32, values, x []%[1]s)")
	y, rowStart, columns, values, x := base("y"), base("rowStart"), base("columns"), base("values"), base("x")
	narrow := vector{v.target, 4}
	narrow.bytes = 4 * v.lanes()
	sum, indices, entries, gathered := v.register(0), narrow.register(1), v.register(2), v.register(3)
	entry, left := GP64(), GP64()

	// step takes a vector of entries, or with masks, the last few.
	step := func(indexMask, mask Register) {
		column, value := Mem{Base: columns, Index: entry, Scale: 4}, Mem{Base: values, Index: entry, Scale: uint8(v.size)}
		PREFETCHT0(column.Offset(4 * sparseAhead))
		PREFETCHT0(value.Offset(v.size * sparseAhead))
		narrow.load(column, indexMask, indices)
		v.load(value, mask, entries)
		if mask == nil {
			mask = v.allLanes(4)
		}
		v.gather(x, indices, mask, gathered)
		v.multiplyAdd(entries, gathered, sum)
	}
	consume(length("y"), 1, func() {
		MOVLQSX(at(rowStart, 0), entry)
		MOVLQSX(at(rowStart, 4), left)
		SUBQ(entry, left)
		v.zero(sum)
		consume(left, v.lanes(), func() {
			step(nil, nil)
			advance(v.lanes(), entry)
		})
		unlessZero(left, func() {
			mask := v.firstLanes(left, 4)
			if v.hasOpmasks() || narrow.bytes == v.bytes {
				step(mask, mask)
			} else {
				step(narrow.firstLanes(left, 5), mask)
			}
		})
		v.storeSum(0, 1, at(y, 0))
		advance(4, rowStart)
		advance(v.size, y)
	})
	end()
	return name
}
