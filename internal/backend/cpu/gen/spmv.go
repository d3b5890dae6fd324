package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	sparseSignature = "func(y []%[1]s, rowStart, columns []int32, values, x []%[1]s)"
	// The values and columns are prefetched so many entries ahead. Each scattered entry brings a line of x to L1
	// meanwhile, and 512 of those would fill the 32 KiB of the cores that choose inserts.
	streamAhead, scatteredAhead = 512, 192
	// lookAhead is how many entries ahead x may be prefetched.
	lookAhead = 24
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

// xOf loads an entry's column.
func (r sparseRow) xOf(i int) Mem {
	column := GP64()
	MOVL(r.column(i), column.As32())
	return at(r.x, 0).Idx(column, uint8(r.size))
}

// prefetchX is for a step of so many entries. It reads their later columns, so it stops at the matrix's last.
func (r sparseRow) prefetchX(entries int) {
	last, soon := length("columns"), GP64()
	SUBQ(U8(entries), last)
	LEAQ(at(r.entry, lookAhead), soon)
	CMPQ(soon, last)
	CMOVQGT(last, soon)
	r.entry = soon
	for i := range entries {
		PREFETCHT0(r.xOf(i))
	}
}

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
			row.prefetch(streamAhead)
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
// Looking ahead keeps more scattered reads in flight, and only costs loads where they hit.
func sparseInsert(v vector, looksAhead bool) fields {
	routine, variant, ahead := "sparseInsert", `"insert"`, streamAhead
	if looksAhead {
		routine, variant, ahead = "sparseAhead", `"insert-ahead"`, scatteredAhead
	}
	name := v.begin(routine, sparseSignature)
	const sums, unroll = 3, 8 // the last sum is the scalars'
	lanes, xs, move := v.lanes(), v.register(sums), byType(v, VMOVSS, VMOVSD)
	eachSparseRow(v, func(row sparseRow, y Mem) {
		look := func(entries int) {
			if looksAhead {
				row.prefetchX(entries)
			}
		}
		vectors := func(entries int) {
			look(entries)
			for first := 0; first < entries; first += lanes {
				move(row.xOf(first), xs)
				for lane := 1; lane < lanes; lane++ {
					if v.size == 4 {
						VINSERTPS(U8(lane<<4), row.xOf(first+lane), xs, xs)
					} else {
						VMOVHPD(row.xOf(first+lane), xs, xs)
					}
				}
				v.multiplyAdd(row.value(first), xs, v.register(first/lanes%2))
			}
		}
		for i := range sums {
			v.zero(v.register(i))
		}
		row.prefetch(ahead)
		row.inSteps(unroll, func() {
			row.prefetch(ahead)
			vectors(unroll)
		})
		row.inSteps(lanes, func() { vectors(lanes) })
		row.inSteps(1, func() {
			look(1)
			move(row.xOf(0), xs)
			byType(v, VFMADD231SS, VFMADD231SD)(row.value(0), xs, v.register(sums-1))
		})
		for i := 1; i < sums; i++ {
			v.add(v.register(i), v.register(0), v.register(0))
		}
		v.storeSum(0, 1, y)
	})
	return fields{"Name": variant, "Lanes": lanes, "Run": name}
}
