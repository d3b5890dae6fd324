package cuda

import (
	"fmt"
	"math/bits"

	"ridgeline/internal/device"
)

// gemvGroupRows is how many rows one group of threads multiplies: kRows in gemv.cu.
const gemvGroupRows = 4

func gemvBaseline(b *builder, p device.GEMV) device.Kernel {
	g := gridFor(p.M)
	b.launch("gemv", typedName("gemv_baseline", p.A), g, p.Y, p.A, p.X, p.M, p.N)
	imbalance := b.imbalance(g.blocks)
	return device.Kernel{
		Variant: "thread-per-row",
		Model:   map[string]float64{device.ModelImbalance: imbalance},
		Limit:   fmt.Sprintf("a thread to a row: uncoalesced reads, and the busiest SM has %.3g× the mean", imbalance),
	}
}

// A gemvPlan gives every gemvGroupRows rows a group of threads. If that leaves the GPU short of work,
// it also cuts the rows into slices, whose sums a second kernel adds.
type gemvPlan struct {
	groupThreadsLog2 int
	slicePacks       int64
	slices           int64
	// blocks is the number of thread blocks for one slice.
	blocks int64
}

// planGEMV plans for a matrix whose rows are each packs long. A pack is the 16 bytes that a thread loads at once.
func (gpu properties) planGEMV(rows, packs int64) gemvPlan {
	// A group has at least 8 threads, to read whole cache lines, and at most packs/2, so that each has two loads in flight.
	groupThreads := min(blockThreads, max(packs/2, min(packs, 8)))
	plan := gemvPlan{groupThreadsLog2: bits.Len64(uint64(groupThreads)) - 1}
	plan.blocks = ceilDiv(ceilDiv(rows, gemvGroupRows)<<plan.groupThreadsLog2, blockThreads)
	const minSlicePacks = 8 * blockThreads
	wantedSlices := max(1, min(4*gpu.residentThreads()/blockThreads/plan.blocks, packs/minSlicePacks))
	plan.slicePacks = roundUp(ceilDiv(packs, wantedSlices), blockThreads)
	plan.slices = ceilDiv(packs, plan.slicePacks)
	return plan
}

func gemvTuned(b *builder, p device.GEMV) device.Kernel {
	// To the unaligned kernel, a pack is one element.
	kind := "unaligned"
	packs := p.N
	if rowBytes := p.N * p.A.DType().Size(); rowBytes%packBytes == 0 {
		kind = "packed"
		packs = rowBytes / packBytes
	}
	plan := b.planGEMV(p.M, packs)
	sums := p.Y
	if plan.slices > 1 {
		sums = b.scratch(p.Y.DType(), plan.slices*p.M)
	}
	b.launch("gemv", typedName("gemv_"+kind, p.A), grid{blocks: plan.blocks, blocksY: plan.slices, threads: blockThreads},
		sums, p.A, p.X, p.M, packs, plan.groupThreadsLog2, plan.slicePacks)
	if plan.slices > 1 {
		b.launch("gemv", typedName("gemv_join", p.A), gridFor(p.M*warpSize), p.Y, sums, p.M, plan.slices)
	}
	imbalance := b.imbalance(plan.blocks * plan.slices)
	return device.Kernel{
		Variant: fmt.Sprintf("%s-team%d-slices%d", kind, 1<<plan.groupThreadsLog2, plan.slices),
		Model:   map[string]float64{device.ModelImbalance: imbalance},
		Limit:   fmt.Sprintf("A is read once, and the busiest SM has %.3g× the mean", imbalance),
	}
}
