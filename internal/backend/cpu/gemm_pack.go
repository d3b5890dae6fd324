package cpu

import "ridgeline/internal/backend/cpu/simd"

// Packing copies part of a matrix into a panel: the contiguous layout that the GEMM micro-kernel, simd.Tile, reads. A grain is the
// number of elements along K that the micro-kernel takes in one step.

// A packer packs one panel for simd.Tile, from the rows × depth elements of a matrix that start at (row, column).
// It pads with zeros to the tile's size and to whole grains. The loops know a matrix only through its packer,
// so one may decode a narrower type.
type packer[T simd.Float] func(panel []T, row, rows, column, depth int)

// A layout packs the panels of A and B for one tile shape.
type layout[T simd.Float] struct {
	tile      simd.Tile[T]
	transpose simd.Transpose[T]
}

// A packFunc packs rows × depth elements, whose rows are stride apart, into a panel.
type packFunc[T simd.Float] func(panel, from []T, stride, rows, depth int)

// packerOf returns the packer that applies this function to a row-major matrix.
func (l packFunc[T]) packerOf(matrix []T, stride int) packer[T] {
	return func(panel []T, row, rows, column, depth int) {
		l(panel, matrix[row*stride+column:], stride, rows, depth)
	}
}

// pad clears a panel for width rows, unless rows × depth elements will fill it.
func (l *layout[T]) pad(panel []T, width, rows, depth int) {
	if rows < width || depth%l.tile.Grain != 0 {
		clear(panel[:width*roundUp(depth, l.tile.Grain)])
	}
}

// panelOfA is the packFunc for A, whose panel is laid out [depth/grain][rows][grain].
func (l *layout[T]) panelOfA(panel, from []T, stride, rows, depth int) {
	height, grain := l.tile.Rows, l.tile.Grain
	k := 0 // the depth that is packed so far
	l.pad(panel, height, rows, depth)
	if rows == height && l.tile.Pack != nil {
		k = depth - depth%grain
		l.tile.Pack(panel, from, stride, k)
	}
	for ; k < depth; k += grain {
		for i := range rows {
			copy(panel[k*height+i*grain:], from[i*stride+k:][:min(grain, depth-k)])
		}
	}
}

// panelOfB is the packFunc for B, whose panel is laid out [depth][columns], and so is a transpose.
func (l *layout[T]) panelOfB(panel, from []T, stride, rows, depth int) {
	width := l.tile.Columns
	l.pad(panel, width, rows, depth)
	wholeRows := rows - rows%l.transpose.Rows
	wholeDepth := depth - depth%simd.TileGrain
	for i := 0; i < wholeRows; i += l.transpose.Rows {
		l.transpose.Run(panel[i:], width, from[i*stride:], stride, wholeDepth)
	}
	for i := range rows {
		k := 0
		if i < wholeRows {
			k = wholeDepth
		}
		for ; k < depth; k++ {
			panel[k*width+i] = from[i*stride+k]
		}
	}
}
