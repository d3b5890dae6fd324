package cuda

import (
	"fmt"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// This file plans and launches kernels/grouped_transposed_sm90a.cu, which computes the forward product of short groups as W·Aᵀ.
// A plan goes by the groups' mean rows, since the offsets may change between launches. Any plan is right for any offsets.
// The thresholds come from timings of 5,000 random shapes on an H200.

// hasShortGroups reports whether transposing the groups costs less than padding them to whole standard tiles.
func hasShortGroups(p device.Grouped) bool {
	const longGroup = 320
	return ceilDiv(p.M, p.G) <= longGroup
}

// sharedRowsStep is kSharedRowsStep in the kernel. A stage holds a multiple of so many of a group's rows.
const sharedRowsStep = clusterBlocks * tileWidthStep

// A transposedPlan is one way to run the kernel.
type transposedPlan struct {
	// A tile has weightRows of the weights, and at most maxWidth of a group's rows.
	weightRows, maxWidth int64
	// maxSplits is the most clusters that may divide a tile's depth.
	maxSplits int64
}

// variant names the plan by the largest part of the output that a cluster computes.
func (t transposedPlan) variant() string {
	return fmt.Sprintf("wgmma-tma-%dx%d-transposed", t.maxWidth, clusterBlocks*t.weightRows)
}

func (gpu properties) planTransposed(p device.Grouped) transposedPlan {
	return transposedPlan{
		weightRows: evenWeightRows(p.N),
		maxWidth:   gpu.transposedWidth(p),
		maxSplits:  maxTransposedSplits(p.K),
	}
}

// columnPairs returns how many pairs of tiles cover N.
func columnPairs(n int64) int64 { return ceilDiv(n, clusterBlocks*tileRows) }

// evenWeightRows divides N evenly among the tiles. Those of a group then keep pace, and share its rows in L2.
func evenWeightRows(n int64) int64 {
	rows := ceilDiv(n, clusterBlocks*columnPairs(n))
	return max(roundUp(rows, swizzleRows), warpgroupRows)
}

// maxTransposedSplits allows splits only where they save more than adding up their sums costs.
func maxTransposedSplits(k int64) int64 {
	const (
		minDepth  = 2048
		maxSplits = 4
	)
	if k < minDepth {
		return 1
	}
	return maxSplits
}

// transposedWidth returns the most of a group's rows that a tile should have.
func (gpu properties) transposedWidth(p device.Grouped) int64 {
	const (
		minWidth = 64
		// From longDepth on, splitting a tile's depth is faster than cutting it to under minDeepWidth rows.
		longDepth    = 4096
		minDeepWidth = 128
	)
	// Three times the mean holds most groups whole. A rare longer one must not take the others' stages.
	width := min(max(roundUp(3*ceilDiv(p.M, p.G), sharedRowsStep), minWidth), tileColumns)
	narrowest := int64(minWidth)
	if p.K >= longDepth {
		narrowest = minDeepWidth
	}
	// Where SMs would be idle, narrower tiles cut the groups in parts.
	for width > narrowest && likelyPairs(p, width-sharedRowsStep) <= float64(gpu.residentClusters()) {
		width -= sharedRowsStep
	}
	return width
}

// likelyPairs returns how many pairs of tiles of that width the groups are likely to need at most.
func likelyPairs(p device.Grouped, width int64) float64 {
	// A group's last part is half empty on average. margin allows for offsets that are less lucky.
	const margin = 1.15
	meanParts := max(float64(p.M)/float64(p.G*width)+0.5, 1)
	return margin * meanParts * float64(p.G*columnPairs(p.N))
}

// transposedArguments mirrors TransposedPlan in the kernel.
type transposedArguments struct {
	groups, m, n, k         int32
	weightRows, columnPairs int32
	maxWidth                divisor
	maxSplits               int32
}

func (t transposedPlan) arguments(p device.Grouped) *transposedArguments {
	return &transposedArguments{
		groups:      int32(p.G),
		m:           int32(p.M),
		n:           int32(p.N),
		k:           int32(p.K),
		weightRows:  int32(t.weightRows),
		columnPairs: int32(ceilDiv(p.N, clusterBlocks*t.weightRows)),
		maxWidth:    newDivisor(t.maxWidth),
		maxSplits:   int32(t.maxSplits),
	}
}

// A splitScratch mirrors SplitScratch in kernels/hopper/split_sums.cuh.
type splitScratch struct {
	sums, ready uintptr
	slotPacks   int32
}

// newSplitScratch allocates room for the sums of one tile for each block of the grid, if the plan may split any.
func (b *builder) newSplitScratch(plan transposedPlan) *splitScratch {
	if plan.maxSplits == 1 {
		return &splitScratch{}
	}
	slots := b.residentClusters() * clusterBlocks * tileRows / warpRows
	slotSums := warpRows * plan.maxWidth
	return &splitScratch{
		sums:      b.scratch(device.F32, slots*slotSums).address,
		ready:     b.scratchFrom(make([]int32, slots)).address,
		slotPacks: int32(slotSums * device.F32.Size() / packBytes),
	}
}

// launchTransposedForward adds the launch of one plan.
func (b *builder) launchTransposedForward(p device.Grouped, plan transposedPlan) {
	m := matricesOf(p, device.Forward)
	var rowMaps [tileColumns / sharedRowsStep]driver.TensorMap
	for i := range rowMaps {
		rowMaps[i] = *b.raggedTensorMap(m.left, device.BF16, p.M, p.K, int64(i+1)*tileWidthStep)
	}
	output := b.raggedTensorMap(m.out, device.BF16, p.M, p.N, storeBoxColumns)
	weights := b.weightMaps(p, plan.weightRows)
	scratch := b.newSplitScratch(plan)
	b.launch("grouped_transposed_sm90a", "grouped_bf16_forward_transposed", wgmmaGrid(b.residentClusters()),
		output, weights, unsafe.Pointer(&rowMaps), p.Offsets, unsafe.Pointer(plan.arguments(p)), unsafe.Pointer(scratch), b.stallFlag())
}
