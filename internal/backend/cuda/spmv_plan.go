package cuda

import "unsafe"

// spanEntries is kEntries in spmv.cu, whose Span and CutRow these types mirror.
const spanEntries = 8 * blockThreads

type span struct{ firstEntry, endEntry, firstRow, rows int32 }

type cutRow struct{ row, firstPiece, endPiece int32 }

// A spanPlan shares a matrix's entries evenly between blocks. It costs one pass over the row offsets,
// as the vendor's preprocessing does, and leaves the matrix as it is.
type spanPlan struct {
	spans   []span
	cutRows []cutRow
	pieces  int32
}

func planSpans(rowStart []int32) spanPlan {
	var plan spanPlan
	// A block's loads start on a warp boundary, so that they are aligned.
	reach := func(first int32) int32 { return first&^(warp-1) + spanEntries }
	rows := int32(len(rowStart) - 1)
	for row := int32(0); row < rows; {
		first, end := rowStart[row], row
		for end < rows && end-row < blockThreads && rowStart[end+1] <= reach(first) {
			end++
		}
		if end > row {
			plan.spans = append(plan.spans, span{first, rowStart[end], row, end - row})
			row = end
			continue
		}
		cut := cutRow{row: row, firstPiece: plan.pieces}
		for ; first < rowStart[row+1]; first = reach(first) {
			plan.spans = append(plan.spans, span{first, min(reach(first), rowStart[row+1]), plan.pieces, 0})
			plan.pieces++
		}
		cut.endPiece = plan.pieces
		plan.cutRows = append(plan.cutRows, cut)
		row++
	}
	return plan
}

func words[T span | cutRow](table []T) []int32 {
	return unsafe.Slice((*int32)(unsafe.Pointer(&table[0])), len(table)*int(unsafe.Sizeof(table[0]))/4)
}
