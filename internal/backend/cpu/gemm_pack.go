package cpu

import "ridgeline/internal/backend/cpu/simd"

// A packer lays out one panel for simd.Tile: so many rows of a matrix from row on, and depth columns from column on.
// It pads with zeros to the tile's size and to whole grains. The loops know a matrix only through its packer,
// so one may decode a narrower type.
type packer[T simd.Float] func(panel []T, row, rows, column, depth int)

func packerOfA[T simd.Float](tileRows int, a []T, stride int) packer[T] {
	const grain = simd.TileGrain
	return func(panel []T, row, rows, column, depth int) {
		if rows < tileRows || depth%grain != 0 {
			clear(panel[:tileRows*roundUp(depth, grain)])
		}
		from := a[row*stride+column:]
		k := 0
		// Crossing the rows in the inner loop keeps a miss in flight for each.
		for ; k+grain <= depth; k += grain {
			to := panel[k*tileRows:][:rows*grain]
			for i := range rows {
				piece := [grain]T(from[i*stride+k:]) // via a copy, which the compiler knows cannot overlap
				*(*[grain]T)(to[i*grain:]) = piece
			}
		}
		for i := 0; i < rows && k < depth; i++ {
			copy(panel[k*tileRows+i*grain:], from[i*stride+k:i*stride+depth])
		}
	}
}

func packerOfB[T simd.Float](routines *simd.Routines[T], b []T, stride int) packer[T] {
	width, transpose := routines.Tile.Columns, routines.Transpose
	return func(panel []T, row, rows, column, depth int) {
		if rows < width || depth%simd.TileGrain != 0 {
			clear(panel[:width*roundUp(depth, simd.TileGrain)])
		}
		from := b[row*stride+column:]
		wholeRows, wholeDepth := rows-rows%transpose.Rows, depth-depth%simd.TileGrain
		for i := 0; i < wholeRows; i += transpose.Rows {
			transpose.Run(panel[i:], width, from[i*stride:], stride, wholeDepth)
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
}
