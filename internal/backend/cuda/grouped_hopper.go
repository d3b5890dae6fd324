package cuda

import (
	"fmt"

	"ridgeline/internal/device"
)

// A groupedShape is a product as kernels/hopper/grouped_tiles.cuh sees it.
type groupedShape struct{ rows, columns, depth int64 }

func shapeOf(p device.Grouped, product device.Product) groupedShape {
	return [...]groupedShape{device.Forward: {p.M, p.N, p.K}, device.InputGradient: {p.M, p.K, p.N}, device.WeightGradient: {p.N, p.K, p.M}}[product]
}

// fitsHopper says whether every row starts a pack, and the kernels can count rows and scales in 32 bits.
func fitsHopper(p device.Grouped) bool {
	// Recipe.Check has seen to the rows that are cast, which need twice this.
	pack, side := packBytes/device.BF16.Size(), max(p.N, p.K)+slabCodes
	slabs := max(p.M/slabCodes+p.G, p.G*(side/slabCodes))
	return p.N%pack == 0 && p.K%pack == 0 && float64(slabs)*float64(side) < raggedRows
}

func groupedHopper(b *binding, p device.Grouped) device.Kernel {
	k := device.Kernel{Variant: fmt.Sprintf("wgmma-tma-%dx%d", clusterBlocks*tileRows, tileColumns), Unit: device.Tensor}
	if p.Recipe != device.RecipeBF16 {
		k.Variant, k.Stages = "fp8-"+k.Variant, castThenMultiply(b, p)
		return k
	}
	if b.groupedWGMMA(p, device.Forward, factorsOf(p, device.Forward), 0); p.DY != nil {
		b.backwardWGMMA(p)
	}
	return k
}

// mapFactors is for a product in bf16, which reads transposed operands where they are.
func (b *binding) mapFactors(p device.Grouped, product device.Product, f factors) (left, right *tensorMap) {
	// A box is 128 vectors by a slab, or a slab by 64 vectors.
	const along, across = tileRows, tileDepth
	switch product {
	case device.Forward:
		return b.mapRagged(f.left, device.BF16, p.M, p.K, along), b.mapRagged(f.right, device.BF16, p.G*p.N, p.K, along)
	case device.InputGradient:
		return b.mapRagged(f.left, device.BF16, p.M, p.N, along), b.mapRagged(f.right, device.BF16, p.G*p.N, p.K, across)
	}
	return b.mapRagged(f.left, device.BF16, p.M, p.N, across), b.mapRagged(f.right, device.BF16, p.M, p.K, across)
}

func (b *binding) mapOutput(p device.Grouped, product device.Product) *tensorMap {
	s := shapeOf(p, product)
	if product == device.WeightGradient {
		s.rows *= p.G
	}
	return b.mapRagged(factorsOf(p, product).out, device.BF16, s.rows, s.columns, storeBoxRows)
}

// groupedWGMMA adds one product in bf16. If gate is not 0, the launch does nothing while the word there is 0.
func (b *binding) groupedWGMMA(p device.Grouped, product device.Product, f factors, gate uintptr) {
	left, right := b.mapFactors(p, product, f)
	b.launchGrouped("bf16", p, product, left, right, gate)
}

// backwardWGMMA adds both gradients in bf16, as one launch.
func (b *binding) backwardWGMMA(p device.Grouped) {
	var args []any
	for _, product := range []device.Product{device.WeightGradient, device.InputGradient} {
		left, right := b.mapFactors(p, product, factorsOf(p, product))
		args = append(args, b.mapOutput(p, product), left, right)
	}
	b.launch("grouped_sm90a", "grouped_bf16_backward", b.everyCluster(), append(args, p.Offsets, p.G, p.M, p.N, p.K, b.signals.stalledAddress())...)
}

func (b *binding) launchGrouped(kind string, p device.Grouped, product device.Product, left, right *tensorMap, more ...any) {
	s := shapeOf(p, product)
	b.launch("grouped_sm90a", "grouped_"+kind+"_"+productKernels[product], b.everyCluster(),
		append([]any{b.mapOutput(p, product), left, right, p.Offsets, p.G, s.rows, s.columns, s.depth, b.signals.stalledAddress()}, more...)...)
}

// everyCluster has one on each pair of SMs: how many tiles there are depends on the offsets.
func (c card) everyCluster() grid {
	return grid{blocks: c.sms / clusterBlocks * clusterBlocks, threads: productThreads, sharedBytes: productSharedBytes}
}
