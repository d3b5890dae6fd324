package cuda

import "math/bits"

// This file converts a wgmmaPlan into the arguments of Hopper's GEMM kernel. The types mirror those of the same name in
// kernels/hopper/dense_plan.cuh, which explains their fields. Tiles of C are computed in bands, a few tiles wide, so that the blocks
// that run together share operands in L2.

type tileOrder struct {
	tiles                               int32
	longSide, rowsAreShort              int32
	lastBand                            int32
	bandTiles, bandWidth, lastBandWidth divisor
}

// newTileOrder prepares the order of kernels/tile_order.cuh, for a grid of rows × columns tiles.
func newTileOrder(rows, columns int64) tileOrder {
	shortSide := min(rows, columns)
	longSide := max(rows, columns)
	width := ceilDiv(shortSide, countBands(shortSide))
	lastBand := (shortSide - 1) / width
	return tileOrder{
		tiles:         int32(rows * columns),
		longSide:      int32(longSide),
		rowsAreShort:  int32(flag(rows <= columns)),
		lastBand:      int32(lastBand),
		bandTiles:     newDivisor(width * longSide),
		bandWidth:     newDivisor(width),
		lastBandWidth: newDivisor(shortSide - lastBand*width),
	}
}

// countBands returns how many bands the tiles form, given the number of tiles along the shorter side of C.
func countBands(shortSide int64) int64 { return max((shortSide+bandTiles/2)/bandTiles, 1) }

type operandPlan struct {
	rows, tileRows       int32
	stageRows            int32
	slicesLog2, stepLog2 int32
	firstSharers         uint32
}

// sharedBy returns the plan of an operand that so many blocks share, whose ranks are step apart. Both are powers of two.
func (o operandPlan) sharedBy(blocks, step int64) operandPlan {
	o.slicesLog2 = int32(bits.TrailingZeros64(uint64(blocks)))
	o.stepLog2 = int32(bits.TrailingZeros64(uint64(step)))
	for block := range blocks {
		o.firstSharers |= 1 << (block * step)
	}
	return o
}

// boxRows returns the rows that one block loads into each stage.
func (o operandPlan) boxRows() int64 { return int64(o.stageRows >> o.slicesLog2) }

type densePlan struct {
	a, b                              operandPlan
	transposed                        int32
	order                             tileOrder
	splits, splitKTiles, longerSplits int32
	stages, consumerWarps             int32
	epilogue                          epilogue
}

// arguments returns the plan as the kernel takes it.
func (p wgmmaPlan) arguments(occupancy clusterOccupancy) *densePlan {
	a := operandPlan{rows: int32(p.size().rows), tileRows: int32(p.tile.rows), stageRows: int32(p.aRows())}
	b := operandPlan{rows: int32(p.size().columns), tileRows: int32(p.tile.columns), stageRows: int32(p.tile.columns)}
	return &densePlan{
		a:             a.sharedBy(p.group.across, 1),
		b:             b.sharedBy(p.group.down, p.group.across),
		transposed:    int32(flag(p.transposed)),
		order:         newTileOrder(p.clusterGrid()),
		splits:        int32(p.splits),
		splitKTiles:   int32(p.kTiles() / p.splits),
		longerSplits:  int32(p.kTiles() % p.splits),
		stages:        int32(pipelineStages(p.stageRows())),
		consumerWarps: int32(min(p.tile.rows, tileRows) / warpRows),
		epilogue:      p.epilogue(occupancy),
	}
}
