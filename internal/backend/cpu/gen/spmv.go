//go:build generate

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits three inner loops of a CSR SpMV, which differ in how they read x: with gather instructions, by inserting one lane at
// a time, and by inserting with a prefetch. The backend times them and keeps the fastest.

const (
	sparseSignature = "func(y []%[1]s, rowStart, columns []int32, values, x []%[1]s)"
	// The values and columns are prefetched streamAhead entries ahead, or scatteredAhead where the reads of x are scattered. Each
	// scattered entry brings a line of x into L1, and 512 of those would fill a 32 KiB L1 before the prefetched values were used.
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
	row := sparseRow{
		vector:  v,
		columns: loadBase("columns"),
		values:  loadBase("values"),
		x:       loadBase("x"),
		entry:   GP64(),
		left:    GP64(),
	}
	y := loadBase("y")
	rowStart := loadBase("rowStart")
	countDown(loadLen("y"), 1, func() {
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

// xOf loads entry i's column, and returns the address of that element of x.
func (r sparseRow) xOf(i int) Mem {
	column := GP64()
	MOVL(r.column(i), column.As32())
	return at(r.x, 0).Idx(column, uint8(r.size))
}

// prefetchX prefetches x for a later step of the given entries. It reads their columns, so it stops at the matrix's last.
func (r sparseRow) prefetchX(entries int) {
	last := loadLen("columns")
	soon := GP64()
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

// inSteps emits a loop that runs body while the row has at least entries left.
func (r sparseRow) inSteps(entries int, body func()) {
	countDown(r.left, entries, func() {
		body()
		advance(entries, r.entry)
	})
}

// sparseGather emits a simd.Sparse that reads x by gathers, with a masked one for the end of a row.
func sparseGather(v vector) fields {
	name := v.begin("sparseGather", sparseSignature)
	narrow := vector{v.target, 4}
	narrow.bytes = 4 * v.lanes()
	sum := v.register(0)
	indices := narrow.register(1)
	entries := v.register(2)
	gathered := v.register(3)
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

// The inserting loops take insertStep entries a step. Registers 0 and 1 hold vectors of sums, scalarSum holds the sum of single
// entries, and filled holds the elements of x.
const (
	insertStep        = 8
	scalarSum, filled = 2, 3
)

// insert fills a 128-bit vector from x a lane at a time.
func (r sparseRow) insert(first int, xOf func(int) Mem) (xs Register) {
	xs = r.register(filled)
	byType(r.vector, VMOVSS, VMOVSD)(xOf(first), xs)
	for lane := 1; lane < r.lanes(); lane++ {
		if r.size == 4 {
			VINSERTPS(U8(lane<<4), xOf(first+lane), xs, xs)
		} else {
			VMOVHPD(xOf(first+lane), xs, xs)
		}
	}
	return xs
}

// inPairs is xOf with one load for two columns, which are asked for in order.
func (r sparseRow) inPairs() func(int) Mem {
	var pair GPVirtual
	return func(i int) Mem {
		if i%2 == 1 {
			SHRQ(U8(32), pair)
			return at(r.x, 0).Idx(pair, uint8(r.size))
		}
		low := GP64()
		pair = GP64()
		MOVQ(r.column(i), pair)
		MOVL(pair.As32(), low.As32())
		return at(r.x, 0).Idx(low, uint8(r.size))
	}
}

// wholeVectors starts a row's sums, and takes all the whole vectors that are left. It calls prefetchAhead before each step.
func (r sparseRow) wholeVectors(ahead int, xOf func(int) Mem, prefetchAhead func(entries int)) {
	vectors := func(entries int) {
		prefetchAhead(entries)
		for first := 0; first < entries; first += r.lanes() {
			r.multiplyAdd(r.value(first), r.insert(first, xOf), r.register(first/r.lanes()%2))
		}
	}
	for i := range scalarSum + 1 {
		r.zero(r.register(i))
	}
	r.prefetch(ahead)
	r.inSteps(insertStep, func() {
		r.prefetch(ahead)
		vectors(insertStep)
	})
	r.inSteps(r.lanes(), func() { vectors(r.lanes()) })
}

func (r sparseRow) scalarTail(prefetchAhead func(entries int)) {
	r.inSteps(1, func() {
		prefetchAhead(1)
		byType(r.vector, VMOVSS, VMOVSD)(r.xOf(0), r.register(filled))
		byType(r.vector, VFMADD231SS, VFMADD231SD)(r.value(0), r.register(filled), r.register(scalarSum))
	})
}

func (r sparseRow) storeSums(y Mem) {
	for i := 1; i <= scalarSum; i++ {
		r.add(r.register(i), r.register(0), r.register(0))
	}
	r.storeSum(0, 1, y)
}

// sparseInsert emits a simd.Sparse for when the reads of x hit in cache, so that the number of loads and branches is the limit. A
// row's last few entries go in one masked vector, which reads into the next row. They go singly if there is only one, or at the
// matrix's end.
func sparseInsert(v vector) fields {
	name := v.begin("sparseInsert", sparseSignature)
	noPrefetch := func(int) {}
	lastVector := loadLen("columns")
	SUBQ(U8(v.lanes()), lastVector)
	eachSparseRow(v, func(row sparseRow, y Mem) {
		scalarTail := newLabel("singly")
		summed := newLabel("summed")
		row.wholeVectors(streamAhead, row.inPairs(), noPrefetch)
		if v.lanes() > 2 {
			CMPQ(row.left, U8(1))
			JLE(LabelRef(scalarTail))
			CMPQ(row.entry, lastVector)
			JG(LabelRef(scalarTail))
			xs := row.insert(0, row.inPairs())
			VMULPS(row.value(0), xs, xs)
			VANDPS(v.firstLanes(row.left, filled+1), xs, v.register(scalarSum))
			JMP(LabelRef(summed))
			Label(scalarTail)
		}
		row.scalarTail(noPrefetch)
		Label(summed)
		row.storeSums(y)
	})
	return fields{"Name": `"insert"`, "Lanes": v.lanes(), "Masked": true, "Run": name}
}

// sparseAhead emits a simd.Sparse that prefetches x.
// That keeps more scattered reads in flight, and only costs loads where they hit.
func sparseAhead(v vector) fields {
	name := v.begin("sparseAhead", sparseSignature)
	eachSparseRow(v, func(row sparseRow, y Mem) {
		row.wholeVectors(scatteredAhead, row.xOf, row.prefetchX)
		row.scalarTail(row.prefetchX)
		row.storeSums(y)
	})
	return fields{"Name": `"insert-ahead"`, "Lanes": v.lanes(), "Run": name}
}
