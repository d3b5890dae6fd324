package device

import "ridgeline/internal/lowp"

// An TileChecker checks results where they are, with plain code that shares nothing with the kernels that made them.
type TileChecker interface {
	// CheckTiles returns the piece's tiles, row by row.
	CheckTiles(TileCheck) ([]CheckedTile, error)
	// Digest depends on every bit of a bf16 buffer, and on its place.
	Digest(Buffer) (uint64, error)
}

// CheckTileSide is the side of the tiles that a piece is cut into, from its first row.
const CheckTileSide = 128

// An TileCheck compares a piece of a grouped product's output with the product of the operands as its Recipe decodes them.
// MXFP8 is never folded.
type TileCheck struct {
	Grouped
	Ends    []int32
	Product Product
	// Group is G for the rows past the last offset, which are sums of nothing.
	Group int64
	// The piece is Rows of the group's left vectors from FirstRow on, by all of its right vectors.
	FirstRow, Rows int64
	// An element may be off by bf16's rounding and Slack × its usual size, which is ‖left‖ × ‖right‖ / √depth.
	// Where the reference is NaN or infinite, the element must be one of those too.
	Slack float64
}

// An CheckedTile is all float64, so that a kernel can write it. Places count from the tile's corner, AuditTile to a row.
type CheckedTile struct {
	// The sums leave out the elements whose reference is not finite. Live counts those in them whose usual size is not 0.
	ErrorSquares, WantSquares, Live, NonFinite float64
	// Bad is the place of the first element out of tolerance, or -1.
	Bad, Got, Want, Tolerance float64
	// Probe is the place of some element, and ProbeWant its reference, by which the auditor can itself be checked.
	Probe, ProbeWant float64
}

// Output says where the piece is: its element (i, j) is element first + i × columns + j of out.
func (a TileCheck) Output() (out Buffer, first, columns int64) {
	var start int64
	if a.Group > 0 {
		start = int64(a.Ends[a.Group-1])
	}
	switch a.Product {
	case Forward:
		return a.Y, (start + a.FirstRow) * a.N, a.N
	case InputGradient:
		return a.DA, (start + a.FirstRow) * a.K, a.K
	}
	return a.DW, (a.Group*a.N + a.FirstRow) * a.K, a.K
}

// Tiles counts the piece's tiles.
func (a TileCheck) Tiles() (down, across int64) {
	_, _, columns := a.Output()
	return (a.Rows + CheckTileSide - 1) / CheckTileSide, (columns + CheckTileSide - 1) / CheckTileSide
}

// Vector is the left one of the piece's row i, or the right one of its column i.
func (a TileCheck) Vector(right bool, i int64) Vector {
	if !right {
		i += a.FirstRow
	}
	return Vector{a.Product, right, a.Group, i}
}

// Depth is how many terms an element has.
func (a TileCheck) Depth() int64 {
	if a.Group == a.G {
		return 0
	}
	_, _, _, length := a.Span(a.Vector(false, 0), a.Ends)
	return length
}

// Block says what shares a scale in one operand: so many elements of each of so many vectors.
func (a TileCheck) Block(right bool) (elements, vectors int64) {
	switch {
	case a.Recipe == MXFP8:
		return lowp.MXBlock, 1
	case a.Recipe != FP8Block:
		return a.Depth(), 1
	case right && a.Product != WeightGradient:
		return lowp.FP8Block, lowp.FP8Block
	}
	return lowp.FP8Block, 1
}
