package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	sparseSignature = "func(y []%[1]s, rowStart, columns []int32, values, x []%[1]s)"
	// The values and columns are prefetched so many entries ahead. Each entry may bring a line of x to L1 meanwhile,
	// and 512 of those would fill the 32 KiB of the cores that choose inserts.
	gatherAhead, insertAhead = 512, 160
)

// A sparseRow is the state of a walk along one row.
type sparseRow struct {
	vector
	columns, values, x Register
	entry, left        Register
}

// eachSparseRow emits the loop over rows. Body stores a row's sum to y.
func eachSparseRow(v vector, body func(row sparseRow, y Mem)) {
	row := sparseRow{v, base("columns"), base("values"), base("x"), GP64(), GP64()}
	y, rowStart := base("y"), base("rowStart")
	consume(length("y"), 1, func() {
		MOVLQSX(at(rowStart, 0), row.entry)
		MOVLQSX(at(rowStart, 4), row.left)
		SUBQ(row.entry, row.left)
		body(row, at(y, 0))
		advance(4, rowStart)
		advance(v.size, y)
	})
	end()
}

func (r sparseRow) column(i int) Mem { return at(r.columns, 4*i).Idx(r.entry, 4) }
func (r sparseRow) value(i int) Mem  { return at(r.values, r.size*i).Idx(r.entry, uint8(r.size)) }

func (r sparseRow) prefetch(ahead int) {
	PREFETCHT0(r.column(ahead))
	PREFETCHT0(r.value(ahead))
}

// inSteps runs body for each so many entries that are left.
func (r sparseRow) inSteps(entries int, body func()) {
	consume(r.left, entries, func() {
		body()
		advance(entries, r.entry)
	})
}

// sparseGather emits a simd.Sparse that reads x by gathers, with a masked one for the end of a row.
func sparseGather(v vector) fields {
	name := v.begin("sparseGather", sparseSignature)
	narrow := vector{v.target, 4}
	narrow.bytes = 4 * v.lanes()
	sum, indices, entries, gathered := v.register(0), narrow.register(1), v.register(2), v.register(3)
	eachSparseRow(v, func(row sparseRow, y Mem) {
		step := func(indexMask, mask Register) {
			row.prefetch(gatherAhead)
			narrow.load(row.column(0), indexMask, indices)
			v.load(row.value(0), mask, entries)
			if mask == nil {
				mask = v.allLanes(4)
			}
			v.gather(row.x, indices, mask, gathered)
			v.multiplyAdd(entries, gathered, sum)
		}
		v.zero(sum)
		row.inSteps(v.lanes(), func() { step(nil, nil) })
		unlessZero(row.left, func() {
			mask := v.firstLanes(row.left, 4)
			if v.hasOpmasks() || narrow.bytes == v.bytes {
				step(mask, mask)
			} else {
				step(narrow.firstLanes(row.left, 5), mask)
			}
		})
		v.storeSum(0, 1, y)
	})
	return fields{"Name": `"gather"`, "Lanes": v.lanes(), "Masked": true, "Run": name}
}

// sparseInsert emits a simd.Sparse that fills 128-bit vectors from x a lane at a time, and ends a row in scalars.
func sparseInsert(v vector) fields {
	name := v.begin("sparseInsert", sparseSignature)
	const sums, unroll = 3, 8 // the last sum is the scalars'
	lanes, xs, move := v.lanes(), v.register(sums), byType(v, VMOVSS, VMOVSD)
	eachSparseRow(v, func(row sparseRow, y Mem) {
		x := func(i int) Mem {
			column := GP64()
			MOVL(row.column(i), column.As32())
			return at(row.x, 0).Idx(column, uint8(v.size))
		}
		vectors := func(entries int) {
			for first := 0; first < entries; first += lanes {
				move(x(first), xs)
				for lane := 1; lane < lanes; lane++ {
					if v.size == 4 {
						VINSERTPS(U8(lane<<4), x(first+lane), xs, xs)
					} else {
						VMOVHPD(x(first+lane), xs, xs)
					}
				}
				v.multiplyAdd(row.value(first), xs, v.register(first/lanes%2))
			}
		}
		for i := range sums {
			v.zero(v.register(i))
		}
		row.prefetch(insertAhead)
		row.inSteps(unroll, func() {
			row.prefetch(insertAhead)
			vectors(unroll)
		})
		row.inSteps(lanes, func() { vectors(lanes) })
		row.inSteps(1, func() {
			move(x(0), xs)
			byType(v, VFMADD231SS, VFMADD231SD)(row.value(0), xs, v.register(sums-1))
		})
		for i := 1; i < sums; i++ {
			v.add(v.register(i), v.register(0), v.register(0))
		}
		v.storeSum(0, 1, y)
	})
	return fields{"Name": `"insert"`, "Lanes": lanes, "Run": name}
}
