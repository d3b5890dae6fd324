package verify

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// pieceTiles bounds an audit's memory, and is enough to fill a GPU many times over.
const pieceTiles = 1 << 14

// Grouped checks the outputs of a grouped product.
type Grouped struct {
	device.Grouped
	Ends []int32
	// Input sets dst to the elements of A, W or DY at first, first + stride and so on. It is called concurrently.
	Input func(dst []lowp.BF16, from device.Buffer, first, stride int64)
	// Device is nil where the host does all the work, in float64.
	Device device.TileChecker
}

// Sources give each input's elements on the host.
type Sources map[device.Buffer]func(index int64) float64

// Regenerate is a Grouped's Input. It spares the host a copy of the inputs, and a read from the device for each element of a column.
func (s Sources) Regenerate(dst []lowp.BF16, from device.Buffer, first, stride int64) {
	source := s[from]
	for i := range dst {
		dst[i] = lowp.ToBF16(float32(source(first + int64(i)*stride)))
	}
}

// A Grade is the result of checking one product.
type Grade struct {
	// Fault says what is wrong, if anything is.
	Fault string
	// TileError is that of the worst full tile, or of the worst ragged one where none is full.
	TileError float64
	// SQNR is in decibels, against the unquantised product.
	SQNR float64
	// NonFinite counts the elements that are NaN or infinite where the reference is too.
	NonFinite int64
}

// OutputNames are by device.Product.
var OutputNames = [...]string{device.Forward: "Y", device.InputGradient: "dA", device.WeightGradient: "dW"}

// Check compares every element with the product of the decoded operands, and grades the whole against the unquantised one.
func (g Grouped) Check(product device.Product) (Grade, error) {
	tight, err := g.audit(product, true)
	if err != nil || tight.fault != "" {
		return Grade{Fault: tight.fault}, err
	}
	loose := tight
	if g.Recipe != device.RecipeBF16 {
		plain := g
		plain.Recipe = device.RecipeBF16
		if loose, err = plain.audit(product, false); err != nil {
			return Grade{}, err
		}
	}
	grade := Grade{Fault: loose.fault, TileError: tight.worst(), NonFinite: tight.nonFinite}
	grade.SQNR = 10 * math.Log10(loose.wantSquares/loose.errorSquares)
	if floor, applies := g.sqnrFloor(product); applies && grade.Fault == "" && grade.SQNR < floor {
		grade.Fault = fmt.Sprintf("%s has an SQNR of %.1f dB, and %s must reach %g", OutputNames[product], grade.SQNR, g.Recipe, floor)
	}
	return grade, nil
}

// sqnrFloor does not apply to a product too small to average out the luck of its blocks, nor to a gradient over groups of a
// few rows: the largest element of a block is the one that clips, and in a short block it is most of the block.
// Nor does it to a small Y or dA: the SQNR of n elements strays by 8.7/√n dB, and Y's is only 0.7 dB above its floor.
func (g Grouped) sqnrFloor(product device.Product) (floor float64, applies bool) {
	const fewestElements, fewestOutputs, fewestRows = 1 << 16, 1 << 13, 8
	var rows, groups int64
	for _, end := range g.Ends {
		if int64(end) > rows {
			rows, groups = int64(end), groups+1
		}
	}
	switch product {
	case device.Forward:
		floor, applies = 27, min(rows, g.N)*g.K >= fewestElements && rows*g.N >= fewestOutputs
	case device.InputGradient:
		floor, applies = 26, min(rows, g.K)*g.N >= fewestElements && rows*g.K >= fewestOutputs
	default:
		floor, applies = 24, min(g.N, g.K)*rows >= fewestElements && rows >= fewestRows*groups
	}
	return floor, applies && g.Recipe == device.MXFP8
}

// audit stops at the first fault. Unless strict, it only adds up.
func (g Grouped) audit(product device.Product, strict bool) (sum tileSum, err error) {
	pieces := g.pieces(product)
	for i, piece := range pieces {
		var tiles []device.CheckedTile
		if g.Device == nil {
			tiles, err = g.auditHere(piece)
		} else if tiles, err = g.Device.CheckTiles(piece); err == nil && i%(len(pieces)/probedPieces+1) == 0 {
			sum.fault, err = g.probe(piece, tiles)
		}
		if err != nil {
			return sum, err
		}
		for t := 0; t < len(tiles) && sum.fault == ""; t++ {
			if sum.add(tiles[t]); strict {
				sum.fault = objection(piece, int64(t), tiles[t])
			}
		}
		if sum.fault != "" {
			break
		}
	}
	return sum, nil
}

// pieces cover the product's output once, in order.
func (g Grouped) pieces(product device.Product) (pieces []device.TileCheck) {
	var start int64
	for group := range g.G + 1 {
		end := g.M
		if group < g.G {
			end = int64(g.Ends[group])
		}
		rows := end - start
		if start = end; product == device.WeightGradient {
			if rows = g.N; group == g.G {
				break
			}
		}
		piece := device.TileCheck{Grouped: g.Grouped, Ends: g.Ends, Product: product, Group: group}
		piece.Slack = slack(g.Recipe, piece.Depth())
		_, across := piece.Tiles()
		for most := max(pieceTiles/across, 1) * device.CheckTileSide; piece.FirstRow < rows; piece.FirstRow += most {
			piece.Rows = min(most, rows-piece.FirstRow)
			pieces = append(pieces, piece)
		}
	}
	return pieces
}
