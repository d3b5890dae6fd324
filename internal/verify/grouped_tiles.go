package verify

import (
	"cmp"
	"fmt"
	"math"

	"ridgeline/internal/device"
)

// This file has the tolerances for one tile of a grouped GEMM's output. Each element has its own bound, and the tile's relative error
// in norm has another. A ragged tile is one at an edge, with fewer elements than a full one.

const (
	// TileTolerance bounds a full tile's error in norm. Rounding to bf16 takes 1.7e-3 of it, which leaves 1.1e-3 for the sums.
	TileTolerance = 2e-3
	fullTile      = device.CheckTileSide * device.CheckTileSide
	// The norm of fewer elements than this may be small by chance, so they are held only to their own bounds.
	minElementsForNorm = 16
)

// slack returns the error that accumulation may add to an element, as a share of the element's typical size. FP8 tensor cores keep
// only about 14 bits of a sum, so FP8 recipes get 2^-6 more. That is 15 times the 1.1e-3 that a tile may average, and a correct kernel
// exceeds it in less than one element in 10^10.
func slack(recipe device.Recipe, depth int64) float64 {
	summing := 2*SumTolerance(device.F32, depth, 1) + TruncationTolerance(depth, 1)
	if recipe != device.RecipeBF16 {
		summing += 0x1p-6
	}
	return summing
}

// tileTolerance returns the bound on a tile's error in norm. live counts its elements whose operands are not all zero.
// The rounding error of n elements varies about its mean by a share of about 0.9/√n, so a ragged tile needs a wider bound.
// It gets nine times the amount by which its variation exceeds a full tile's.
func tileTolerance(live float64) float64 {
	return TileTolerance * (1 + 8*(1/math.Sqrt(live)-1.0/device.CheckTileSide))
}

func tileError(tile device.CheckedTile) float64 {
	return math.Sqrt(tile.ErrorSquares / tile.WantSquares)
}

// locateIn converts a position in a tile to a row and a column of the piece.
func locateIn(piece device.TileCheck, tile int64, place float64) (row, column int64) {
	_, across := piece.Tiles()
	const side = device.CheckTileSide
	row = tile/across*side + int64(place)/side
	column = tile%across*side + int64(place)%side
	return row, column
}

// describeTileError describes what is wrong with a tile, or returns "" if it is within tolerance.
func describeTileError(piece device.TileCheck, number int64, tile device.CheckedTile) string {
	normOK := tile.Live < minElementsForNorm || tile.ErrorSquares == 0 || tileError(tile) <= tileTolerance(tile.Live)
	if tile.Bad < 0 && normOK {
		return ""
	}
	_, first, columns := piece.Output()
	row, column := locateIn(piece, number, max(tile.Bad, 0))
	index := first + row*columns + column
	name := OutputNames[piece.Product]
	where := fmt.Sprintf("row %d and column %d of group %d", piece.FirstRow+row, column, piece.Group)
	if piece.Group == piece.G {
		where = "past the last offset"
	}
	if tile.Bad >= 0 {
		return fmt.Sprintf("%s %v (%s)", name, &Mismatch{Index: index, Got: tile.Got, Want: tile.Want, Tolerance: tile.Tolerance}, where)
	}
	return fmt.Sprintf("%s's tile from element %d (%s) is off by %.3g in norm, and may be by %.3g",
		name, index, where, tileError(tile), tileTolerance(tile.Live))
}

// tileTotals accumulates the checked tiles of one product.
type tileTotals struct {
	errorSquares, wantSquares float64
	worstFull, worstRagged    float64
	nonFinite                 int64
	fault                     string
}

func (s *tileTotals) add(tile device.CheckedTile) {
	s.errorSquares += tile.ErrorSquares
	s.wantSquares += tile.WantSquares
	s.nonFinite += int64(tile.NonFinite)
	switch {
	case tile.WantSquares == 0:
	case tile.Live == fullTile:
		s.worstFull = max(s.worstFull, tileError(tile))
	default:
		s.worstRagged = max(s.worstRagged, tileError(tile))
	}
}

func (s *tileTotals) worst() float64 { return cmp.Or(s.worstFull, s.worstRagged) }
