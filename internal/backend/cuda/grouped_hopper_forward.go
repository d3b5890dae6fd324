package cuda

import (
	"unsafe"

	"ridgeline/internal/device"
)

// launchForwardBF16 adds the forward product with the tiles that suit its groups, and returns its variant.
func (b *builder) launchForwardBF16(p device.Grouped) string {
	if hasShortGroups(p) {
		plan := b.planTransposed(p)
		b.launchTransposedForward(p, plan)
		return plan.variant()
	}
	width := forwardWidth(p.N)
	if width < tileColumns {
		b.launchNarrowForward(p, width)
	} else {
		b.launchGroupedBF16(p, device.Forward, matricesOf(p, device.Forward), 0)
	}
	return groupedVariant(width)
}

// forwardWidth returns the narrowest tiles that cover N in as few as standard ones would.
func forwardWidth(n int64) int64 {
	// minColumns is kMinColumns in kernels/grouped_narrow_sm90a.cu.
	const minColumns = 128
	tiles := ceilDiv(n, tileColumns)
	return max(roundUp(ceilDiv(n, tiles), tileWidthStep), minColumns)
}

// weightMaps describes the rows of all experts' weights, in boxes of so many.
func (b *builder) weightMaps(p device.Grouped, boxRows int64) unsafe.Pointer {
	weights := pitchedMatrix{address: addressOf(p.W), dtype: device.BF16, rows: p.G * p.N, columns: p.K, pitchBytes: p.K * device.BF16.Size()}
	return b.edgeMaps(weights, p.N, boxRows)
}

// launchNarrowForward adds the kernel of grouped_narrow_sm90a.cu, with tiles of that width.
func (b *builder) launchNarrowForward(p device.Grouped, width int64) {
	output := b.outputTensorMap(p, device.Forward)
	rows := b.raggedTensorMap(addressOf(p.A), device.BF16, p.M, p.K, tileRows)
	weights := b.weightMaps(p, width/clusterBlocks)
	b.launch("grouped_narrow_sm90a", "grouped_bf16_forward_narrow", wgmmaGrid(b.residentClusters()),
		output, rows, weights, p.Offsets, p.G, p.M, p.N, p.K, width, pipelineStages(tileRows+width), b.stallFlag())
}
