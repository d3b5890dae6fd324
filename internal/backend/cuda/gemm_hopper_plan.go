package cuda

import (
	"fmt"
	"math"
	"slices"

	"ridgeline/internal/device"
)

// This file lists the ways to run a GEMM on Hopper's tensor cores (wgmma), and picks the one that gemm_hopper_cost.go expects to be
// fastest. A block computes one tile of C at a time. The blocks of a thread block cluster may share the loads of the operands, or split
// K between them. Several clusters may split K too.
// A k-tile is the part of A and B that a block loads in one step along K, and a stage holds one.

// A blockGroup is the blocks of a cluster that share loads, as a rectangle of neighbouring tiles.
// Blocks that are side by side share the first operand, and those one above the other share the second.
type blockGroup struct{ down, across int64 }

// blockGroups are the groups that a plan may have. Larger ones ask less of L2, but leave some SMs without a cluster.
var blockGroups = []blockGroup{{2, 1}, {1, 2}, {1, 1}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}}

func (g blockGroup) blocks() int64 { return g.down * g.across }

// swizzleRows is the rows of one swizzle pattern. Each block loads whole patterns.
const swizzleRows = 8

// An epilogue is how tiles are stored. Epilogue in kernels/hopper/dense_plan.cuh explains its values.
type epilogue int32

const (
	overlapped epilogue = iota
	inTurn
	partialSums
	partialProducts
)

// Tall tiles have twice the standard rows, and these widths. They mirror kernels/hopper/dense_gemm.cuh.
const (
	minTallColumns = 144
	maxTallColumns = 192
)

// maxSeparateColumns is kMaxSeparateColumns in kernels/hopper/fp8_accumulation.cuh.
const maxSeparateColumns = 192

// maxPackedDepth is the largest K for FP8 tiles wider than that. They leave the low bits of each total in the tensor core,
// whose cuts then add up with K. Near K = 2^20 the error would pass the check's tolerance.
const maxPackedDepth = 1 << 17

// maxClusterBlocks is the largest cluster that every Hopper GPU can run.
const maxClusterBlocks = 8

// maxJoinedSplits is the most clusters that divide a tile's depth.
const maxJoinedSplits = 24

// clusterOccupancy is how many clusters of a wgmma kernel run at once, indexed by the blocks in each.
type clusterOccupancy [maxClusterBlocks + 1]int64

// A wgmmaPlan is one way to run a GEMM on the kernel of kernels/hopper/dense_gemm.cuh.
type wgmmaPlan struct {
	gemmShape
	// transposed computes Cᵀ = B·Aᵀ, so that a tile's columns divide M. The other fields then describe that product.
	transposed bool
	tile       tile
	group      blockGroup
	// splits is the number of blocks that divide a tile's depth.
	splits int64
	// joined is split-K through global memory. Each split has a cluster of its own, and a second kernel adds up their products.
	joined  bool
	padding padding
}

func (s gemmShape) kTiles() int64 { return ceilDiv(s.rowBytes(), kTileBytes) }

// size returns the rows and columns that the tiles cover.
func (p wgmmaPlan) size() tile {
	if p.transposed {
		return tile{rows: p.n, columns: p.m}
	}
	return tile{rows: p.m, columns: p.n}
}

// clustersPerTile returns how many clusters work on each cluster tile.
func (p wgmmaPlan) clustersPerTile() int64 {
	if p.joined {
		return p.splits
	}
	return 1
}

func (p wgmmaPlan) clusterBlocks() int64 { return p.group.blocks() * p.splits / p.clustersPerTile() }

// clusterTile returns the part of the product that a cluster computes at a time.
func (p wgmmaPlan) clusterTile() tile {
	return tile{rows: p.tile.rows * p.group.down, columns: p.tile.columns * p.group.across}
}

// clusterGrid returns how many cluster tiles cover the product, down and across.
func (p wgmmaPlan) clusterGrid() (rows, columns int64) {
	return ceilDiv(p.size().rows, p.clusterTile().rows), ceilDiv(p.size().columns, p.clusterTile().columns)
}

func (p wgmmaPlan) clusterTiles() int64 {
	rows, columns := p.clusterGrid()
	return rows * columns
}

func (p wgmmaPlan) tall() bool { return p.tile.rows > tileRows }

// aRows returns the rows of the first operand that a stage holds.
func (p wgmmaPlan) aRows() int64 {
	return min(p.tile.rows, roundUp(p.size().rows, swizzleRows*p.group.across))
}

func (p wgmmaPlan) stageRows() int64 { return p.aRows() + p.tile.columns }

// needsPartialSums reports whether the tiles must be stored as partial sums or products. Otherwise the blocks are persistent.
func (p wgmmaPlan) needsPartialSums() bool {
	if p.splits > 1 || p.tile.columns < storeBoxColumns {
		return true
	}
	if p.dtype == device.TF32 {
		return p.transposed || p.n%2 != 0
	}
	return p.n*p.dtype.OutputType().Size()%packBytes != 0
}

func (p wgmmaPlan) epilogue(occupancy clusterOccupancy) epilogue {
	canOverlap := p.dtype.Size() == 2 && !p.tall()
	switch {
	case p.joined:
		return partialProducts
	case p.needsPartialSums():
		return partialSums
	case canOverlap && p.waves(occupancy) > 1:
		return overlapped
	}
	return inTurn
}

// waves returns how many rounds it takes to compute every tile, with as many clusters as run at once.
func (p wgmmaPlan) waves(occupancy clusterOccupancy) int64 {
	return ceilDiv(p.clusterTiles()*p.clustersPerTile(), occupancy[p.clusterBlocks()])
}

// clusters returns how many clusters are launched, or how many for each split if the plan is joined.
func (p wgmmaPlan) clusters(occupancy clusterOccupancy) int64 {
	if p.needsPartialSums() {
		return p.clusterTiles()
	}
	return min(p.clusterTiles(), occupancy[p.clusterBlocks()])
}

// inC returns a tile of the plan as rows and columns of C.
func (p wgmmaPlan) inC(t tile) tile {
	if p.transposed {
		return tile{rows: t.columns, columns: t.rows}
	}
	return t
}

// variant names the plan by the part of C that a cluster computes.
func (p wgmmaPlan) variant() string {
	t := p.inC(p.clusterTile())
	name := fmt.Sprintf("wgmma-tma-%dx%d", t.rows, t.columns)
	if p.transposed {
		name += "-transposed"
	}
	if p.splits > 1 {
		name += fmt.Sprintf("-split%d", p.splits)
	}
	if p.joined {
		name += "-joined"
	}
	if p.padding != padNeither {
		name += "-padded"
	}
	return name
}

// wgmmaTiles yields the family of tiles.
func wgmmaTiles(yield func(tile) bool) {
	for columns := int64(maxTallColumns); columns >= minTallColumns; columns -= tileWidthStep {
		if !yield(tile{rows: 2 * tileRows, columns: columns}) {
			return
		}
	}
	for rows := int64(tileRows); rows > 0; rows -= warpgroupRows {
		for columns := int64(tileColumns); columns > 0; columns -= tileWidthStep {
			if !yield(tile{rows: rows, columns: columns}) {
				return
			}
		}
	}
}

func (p wgmmaPlan) canRun(occupancy clusterOccupancy) bool {
	if p.tile.columns%(swizzleRows*p.group.down) != 0 {
		return false
	}
	if p.tall() && (p.dtype == device.FP8 || p.needsPartialSums()) {
		return false
	}
	if p.dtype == device.FP8 && p.tile.columns > maxSeparateColumns && p.k > maxPackedDepth {
		return false
	}
	return occupancy[p.clusterBlocks()] > 0
}

// withSplits returns the plan with its depth whole, and with each way to split it.
func (p wgmmaPlan) withSplits(occupancy clusterOccupancy) []wgmmaPlan {
	var plans []wgmmaPlan
	for p.splits = 1; p.splits <= min(maxClusterBlocks/p.group.blocks(), p.kTiles()); p.splits++ {
		plans = append(plans, p)
	}
	// A joined plan takes one wave, which bounds its scratch.
	p.joined = true
	for p.splits = 2; p.splits <= min(occupancy[p.group.blocks()]/p.clusterTiles(), maxJoinedSplits, p.kTiles()); p.splits++ {
		plans = append(plans, p)
	}
	return plans
}

// wgmmaPlans returns every plan that can run a shape.
func wgmmaPlans(s gemmShape, occupancy clusterOccupancy) []wgmmaPlan {
	var plans []wgmmaPlan
	for t := range wgmmaTiles {
		for _, group := range blockGroups {
			for _, padding := range s.paddings() {
				for _, transposed := range []bool{false, true} {
					p := wgmmaPlan{gemmShape: s, transposed: transposed, tile: t, group: group, padding: padding}
					plans = append(plans, p.withSplits(occupancy)...)
				}
			}
		}
	}
	return slices.DeleteFunc(plans, func(p wgmmaPlan) bool { return !p.canRun(occupancy) })
}

// planWGMMA returns the plan that the cost model expects to be fastest. Clusters of one block must be able to run.
func (gpu properties) planWGMMA(s gemmShape, occupancy clusterOccupancy) wgmmaPlan {
	var best wgmmaPlan
	least := math.Inf(1)
	for _, p := range wgmmaPlans(s, occupancy) {
		if nanoseconds := gpu.estimateWGMMA(p, occupancy); nanoseconds < least {
			best = p
			least = nanoseconds
		}
	}
	return best
}
