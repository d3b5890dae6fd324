package cuda

import (
	"fmt"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// launchForwardBF16 adds the forward product with the tiles that suit its groups, and returns its variant.
func (b *builder) launchForwardBF16(p device.Grouped) string {
	if width := b.transposedWidth(p); width > 0 {
		b.launchTransposedForward(p, width)
		return fmt.Sprintf("wgmma-tma-%dx%d-transposed", width, clusterBlocks*tileRows)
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

// transposedWidth returns the widest tile that the forward product needs as W·Aᵀ, or 0 if it should not be transposed.
// It goes by the groups' mean rows, since the offsets may change between launches. Any width is right for any offsets.
func (gpu properties) transposedWidth(p device.Grouped) int64 {
	const (
		// Beyond longGroup rows, padding a group to whole standard tiles costs less than transposing them.
		longGroup = 320
		minWidth  = 64
		widthStep = clusterBlocks * tileWidthStep
	)
	meanRows := ceilDiv(p.M, p.G)
	if meanRows > longGroup {
		return 0
	}
	// Narrower tiles leave room for more stages. Three times the mean holds most groups whole.
	width := min(max(roundUp(3*meanRows, widthStep), minWidth), tileColumns)
	// Where SMs would be idle, narrower tiles cut the groups in parts.
	for width > minWidth && gpu.fitsOneWave(p, width-widthStep) {
		width -= widthStep
	}
	return width
}

// fitsOneWave reports whether the transposed forward product is likely to need one wave of tiles of that width.
func (gpu properties) fitsOneWave(p device.Grouped, width int64) bool {
	// A group's last part is half empty on average. margin allows for offsets that are less lucky.
	const margin = 1.15
	meanParts := max(float64(p.M)/float64(p.G*width)+0.5, 1)
	pairsAcross := ceilDiv(p.N, clusterBlocks*tileRows)
	return margin*meanParts*float64(p.G*pairsAcross) <= float64(gpu.residentClusters())
}

// launchTransposedForward adds the kernel of grouped_transposed_sm90a.cu, with tiles of at most that width.
func (b *builder) launchTransposedForward(p device.Grouped, width int64) {
	m := matricesOf(p, device.Forward)
	var rowMaps [tileColumns / (clusterBlocks * tileWidthStep)]driver.TensorMap
	for i := range rowMaps {
		rowMaps[i] = *b.raggedTensorMap(m.left, device.BF16, p.M, p.K, int64(i+1)*tileWidthStep)
	}
	output := b.raggedTensorMap(m.out, device.BF16, p.M, p.N, storeBoxColumns)
	weights := b.weightMaps(p, tileRows)
	stages := pipelineStages(tileRows + width)
	b.launch("grouped_transposed_sm90a", "grouped_bf16_forward_transposed", wgmmaGrid(b.residentClusters()),
		output, weights, unsafe.Pointer(&rowMaps), p.Offsets, p.G, p.M, p.N, p.K, unsafe.Pointer(new(newDivisor(width))), stages, b.stallFlag())
}
