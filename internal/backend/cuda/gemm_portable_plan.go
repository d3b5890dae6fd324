package cuda

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/device"
)

// A GEMM runs as one block for each tile of C, in waves of as many blocks as the GPU holds at once. The last wave may leave SMs idle,
// so a plan can split its tiles along K among more blocks. This file lists the possible plans and picks one.

const (
	maxSplits = 64
	// maxSplitWaves bounds the waves of split tiles, and so their scratch.
	maxSplitWaves = 5
)

// A portablePlan is one way to run a GEMM on a portable kernel. See kernels/gemm_split.cuh.
type portablePlan struct {
	kernel portableKernel
	dtype  device.DType
	// transposed computes Cᵀ = B·Aᵀ, so that a tile's rows divide N. m and n then describe that product.
	transposed bool
	m, n, k    int64
	// The last splitTiles tiles are each cut along K into `splits` parts of splitDepth elements.
	splitTiles         int64
	splits, splitDepth int64
}

func (p portablePlan) tiles() int64 {
	return ceilDiv(p.m, p.kernel.block.rows) * ceilDiv(p.n, p.kernel.block.columns)
}

func (p portablePlan) wholeTiles() int64  { return p.tiles() - p.splitTiles }
func (p portablePlan) splitBlocks() int64 { return p.splitTiles * p.splits }

// partialSums returns the elements of scratch that the split tiles need.
func (p portablePlan) partialSums() int64 { return p.splitBlocks() * p.kernel.block.area() }

// inC returns a tile of the plan as rows and columns of C.
func (p portablePlan) inC(t tile) tile {
	if p.transposed {
		return tile{rows: t.columns, columns: t.rows}
	}
	return t
}

// variant names the plan by the part of C that a block computes.
func (p portablePlan) variant() string {
	name := p.kernel.loop
	if p.kernel.unaligned {
		name += "-unaligned"
	}
	t := p.inC(p.kernel.block)
	name += fmt.Sprintf("-%dx%d", t.rows, t.columns)
	if p.transposed {
		name += "-transposed"
	}
	switch {
	case p.splitTiles == 0:
		return name
	case p.wholeTiles() == 0:
		return fmt.Sprintf("%s-split%d", name, p.splits)
	}
	return fmt.Sprintf("%s-tail-split%d", name, p.splits)
}

// unsplitPlans returns a kernel's plans that split no tile: one for C, and one for its transpose.
func unsplitPlans(p device.GEMM, k portableKernel) []portablePlan {
	return []portablePlan{
		{kernel: k, dtype: p.DType, m: p.M, n: p.N, k: p.K},
		{kernel: k, dtype: p.DType, m: p.N, n: p.M, k: p.K, transposed: true},
	}
}

// split cuts the last tiles into at most splits parts, each of whole cache lines.
func (p portablePlan) split(tiles, splits int64) portablePlan {
	p.splitTiles = tiles
	p.splitDepth = roundUp(ceilDiv(p.k, splits), lineBytes/p.dtype.OperandType().Size())
	p.splits = ceilDiv(p.k, p.splitDepth)
	return p
}

// waveBlocks returns how many of a kernel's blocks the GPU runs at once.
func (gpu properties) waveBlocks(k portableKernel) int64 { return gpu.sms * gpu.blocksPerSM(k) }

// splitPlans returns the ways to split a plan's last wave, or its last two.
// The whole tiles fill whole waves, since the GPU would not spread long and short blocks evenly over its SMs.
func (gpu properties) splitPlans(unsplit portablePlan) (plans []portablePlan) {
	wave := gpu.waveBlocks(unsplit.kernel)
	tail := unsplit.tiles() % wave
	if tail == 0 {
		return nil
	}
	for _, tiles := range []int64{tail, tail + wave} {
		if tiles > unsplit.tiles() {
			break
		}
		for splits := int64(2); splits <= min(maxSplits, maxSplitWaves*wave/tiles); splits++ {
			if plan := unsplit.split(tiles, splits); plan.splits == splits {
				plans = append(plans, plan)
			}
		}
	}
	return plans
}

// portablePlans returns every plan that the cost model chooses from.
func (gpu properties) portablePlans(p device.GEMM) (plans []portablePlan) {
	for _, k := range gpu.usableKernels(p) {
		for _, unsplit := range unsplitPlans(p, k) {
			plans = append(plans, unsplit)
			plans = append(plans, gpu.splitPlans(unsplit)...)
		}
	}
	return plans
}

// planPortable returns the plan that the cost model expects to be fastest.
func (gpu properties) planPortable(p device.GEMM) portablePlan {
	cold := gpu.startsInDRAM(gemmShapeOf(p))
	return slices.MinFunc(gpu.portablePlans(p), func(a, b portablePlan) int {
		return cmp.Compare(gpu.portableClocks(a, cold), gpu.portableClocks(b, cold))
	})
}

// filled returns the plan's utilisation: the useful work of the average SM, over all the work of the busiest.
func (gpu properties) filled(p portablePlan) float64 {
	depth := ceilDiv(p.wholeTiles(), gpu.sms)*p.k + ceilDiv(p.splitBlocks(), gpu.sms)*p.splitDepth
	return float64(p.m*p.n) * float64(p.k) / (float64(depth) * float64(gpu.sms*p.kernel.block.area()))
}
