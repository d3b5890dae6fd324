package cuda

import "unsafe"

// spanEntries is the most entries that one block takes: kEntries in spmv.cu.
const spanEntries = 8 * blockThreads

// A span is one block's entries, and mirrors Span in spmv.cu. It is either whole rows, or one piece of a split row.
// For a piece, rows is 0, and firstRow is the piece's number.
type span struct{ firstEntry, endEntry, firstRow, rows int32 }

// A splitRow is a row that is too long for one block, and the pieces that it is cut into. It mirrors SplitRow in spmv.cu.
type splitRow struct{ row, firstPiece, endPiece int32 }

// A spanPlan shares a matrix's entries evenly between blocks. It costs one pass over the row offsets,
// as cuSPARSE's preprocessing does, and leaves the matrix as it is.
type spanPlan struct {
	spans     []span
	splitRows []splitRow
	pieces    int32
}

// spanLimit returns the furthest that a span which starts at an entry can end.
// A block's loads start on a warp boundary, so that they are aligned.
func spanLimit(firstEntry int32) int32 { return firstEntry/warpSize*warpSize + spanEntries }

func planSpans(rowStart []int32) spanPlan {
	var plan spanPlan
	rows := int32(len(rowStart) - 1)
	for row := int32(0); row < rows; {
		first := rowStart[row]
		endRow := row
		for endRow < rows && endRow-row < blockThreads && rowStart[endRow+1] <= spanLimit(first) {
			endRow++
		}
		if endRow == row {
			plan.addSplitRow(row, first, rowStart[row+1])
			row++
			continue
		}
		plan.spans = append(plan.spans, span{firstEntry: first, endEntry: rowStart[endRow], firstRow: row, rows: endRow - row})
		row = endRow
	}
	return plan
}

func (plan *spanPlan) addSplitRow(row, firstEntry, endEntry int32) {
	firstPiece := plan.pieces
	for first := firstEntry; first < endEntry; first = spanLimit(first) {
		plan.spans = append(plan.spans, span{firstEntry: first, endEntry: min(spanLimit(first), endEntry), firstRow: plan.pieces})
		plan.pieces++
	}
	plan.splitRows = append(plan.splitRows, splitRow{row: row, firstPiece: firstPiece, endPiece: plan.pieces})
}

// asInt32s returns a table's memory as int32s, for upload. The table must not be empty.
func asInt32s[T span | splitRow](table []T) []int32 {
	return unsafe.Slice((*int32)(unsafe.Pointer(&table[0])), len(table)*int(unsafe.Sizeof(table[0]))/4)
}
