package verify

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// This file checks the outputs of a grouped GEMM. An output is cut into pieces, each a range of one group's rows, and a piece into
// tiles of 128 × 128 elements. A tile at an edge may be smaller, and is called ragged. SQNR is the signal-to-quantisation-noise ratio.

// pieceTiles is the most tiles that are checked at once. It bounds the memory, and is enough to fill a GPU many times over.
const pieceTiles = 1 << 14

// Grouped checks the outputs of a grouped product.
type Grouped struct {
	device.Grouped
	// Ends is the host's copy of Offsets: the row at which each group ends.
	Ends []int32
	// Input sets dst to the elements of A, W or DY at first, first + stride and so on. It is called concurrently.
	Input func(dst []lowp.BF16, from device.Buffer, first, stride int64)
	// Device is nil where the host does all the work, in float64.
	Device device.TileChecker
}

// Sources has a function for each input buffer that computes any of its elements on the host.
type Sources map[device.Buffer]func(index int64) float64

// Regenerate implements Grouped.Input by computing the elements again.
// That spares the host a copy of the inputs, and a read from the device for each element of a column.
func (s Sources) Regenerate(dst []lowp.BF16, from device.Buffer, first, stride int64) {
	source := s[from]
	for i := range dst {
		dst[i] = lowp.ToBF16(float32(source(first + int64(i)*stride)))
	}
}

// A GroupedResult is the result of checking one product.
type GroupedResult struct {
	// Fault describes the first error, or is empty.
	Fault string
	// TileError is the relative error in norm of the worst full tile, or of the worst ragged one if none is full.
	TileError float64
	// SQNR is in decibels, against the unquantised product.
	SQNR float64
	// NonFinite counts the elements that are NaN or infinite where the reference is too.
	NonFinite int64
}

// OutputNames names the output of each device.Product.
var OutputNames = [...]string{device.Forward: "Y", device.InputGradient: "dA", device.WeightGradient: "dW"}

// Check compares every element of a product with the exact product of the quantised operands.
// It then measures the SQNR of the whole output against the product of the unquantised operands.
func (g Grouped) Check(product device.Product) (GroupedResult, error) {
	quantisedSums, err := g.checkPieces(product, true)
	if err != nil || quantisedSums.fault != "" {
		return GroupedResult{Fault: quantisedSums.fault}, err
	}
	exactSums := quantisedSums
	if g.Recipe != device.RecipeBF16 {
		plain := g
		plain.Recipe = device.RecipeBF16
		if exactSums, err = plain.checkPieces(product, false); err != nil {
			return GroupedResult{}, err
		}
	}
	grade := GroupedResult{Fault: exactSums.fault, TileError: quantisedSums.worst(), NonFinite: quantisedSums.nonFinite}
	grade.SQNR = 10 * math.Log10(exactSums.wantSquares/exactSums.errorSquares)
	if floor, applies := g.sqnrFloor(product); applies && grade.Fault == "" && grade.SQNR < floor {
		grade.Fault = fmt.Sprintf("%s has an SQNR of %.1f dB, and %s must reach %g", OutputNames[product], grade.SQNR, g.Recipe, floor)
	}
	return grade, nil
}

// sqnrFloor returns the least SQNR, in decibels, that a product must reach, and whether that applies. It applies only to MXFP8.
//
// It does not apply to a product with too few blocks for their errors to average out, nor to a gradient over groups of a few rows: the
// largest element of a block is the one that clips, and in a short block it is most of the block.
// Nor does it apply to a small Y or dA: the SQNR of n elements varies by 8.7/√n dB, and Y's is only 0.7 dB above its floor.
func (g Grouped) sqnrFloor(product device.Product) (floor float64, applies bool) {
	const minElements, minOutputs, minRows = 1 << 16, 1 << 13, 8
	var rows, groups int64
	for _, end := range g.Ends {
		if int64(end) > rows {
			rows = int64(end)
			groups++
		}
	}
	switch product {
	case device.Forward:
		floor = 27
		applies = min(rows, g.N)*g.K >= minElements && rows*g.N >= minOutputs
	case device.InputGradient:
		floor = 26
		applies = min(rows, g.K)*g.N >= minElements && rows*g.K >= minOutputs
	default:
		floor = 24
		applies = min(g.N, g.K)*rows >= minElements && rows >= minRows*groups
	}
	return floor, applies && g.Recipe == device.MXFP8
}

// checkPieces checks a product piece by piece, and stops at the first fault.
// Unless strict, it only sums the errors, and applies no tolerance to them.
func (g Grouped) checkPieces(product device.Product, strict bool) (sum tileTotals, err error) {
	pieces := g.pieces(product)
	probeEvery := len(pieces)/maxProbedPieces + 1
	for i, piece := range pieces {
		var tiles []device.CheckedTile
		if g.Device == nil {
			tiles, err = g.checkTilesOnHost(piece)
		} else {
			tiles, err = g.Device.CheckTiles(piece)
			if err == nil && i%probeEvery == 0 {
				sum.fault, err = g.probe(piece, tiles)
			}
		}
		if err != nil {
			return sum, err
		}
		if sum.fault != "" {
			return sum, nil
		}
		for t, tile := range tiles {
			sum.add(tile)
			if strict {
				sum.fault = describeTileError(piece, int64(t), tile)
			}
			if sum.fault != "" {
				return sum, nil
			}
		}
	}
	return sum, nil
}

// pieces divides a product's output into pieces that cover it once, in order.
func (g Grouped) pieces(product device.Product) (pieces []device.TileCheck) {
	var start int64
	// Group G stands for the rows past the last offset.
	for group := range g.G + 1 {
		end := g.M
		if group < g.G {
			end = int64(g.Ends[group])
		}
		rows := end - start
		start = end
		if product == device.WeightGradient {
			rows = g.N
			if group == g.G {
				break
			}
		}
		piece := device.TileCheck{Grouped: g.Grouped, Ends: g.Ends, Product: product, Group: group}
		piece.Slack = slack(g.Recipe, piece.Depth())
		_, across := piece.Tiles()
		maxRows := max(pieceTiles/across, 1) * device.CheckTileSide
		for ; piece.FirstRow < rows; piece.FirstRow += maxRows {
			piece.Rows = min(maxRows, rows-piece.FirstRow)
			pieces = append(pieces, piece)
		}
	}
	return pieces
}
