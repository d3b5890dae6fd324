package cuda

import (
	"fmt"
	"math/bits"

	"ridgeline/internal/device"
)

// gemvTeamRows is kRows in gemv.cu.
const gemvTeamRows = 4

func gemvBaseline(b *binding, p device.GEMV) device.Kernel {
	g := oneEach(p.M)
	b.launch("gemv", typed("gemv_baseline", p.A), g, p.Y, p.A, p.X, p.M, p.N)
	return device.Kernel{
		Variant: "thread-per-row",
		Model:   map[string]float64{device.ModelImbalance: b.imbalance(g.blocks)},
		Limit:   fmt.Sprintf("a thread to a row: uncoalesced reads, and the busiest SM has %.3g× the mean", b.imbalance(g.blocks)),
	}
}

// A gemvPlan gives each few rows a team of threads, and cuts the rows into slices if that leaves the card short of work.
type gemvPlan struct {
	teamLog2 int
	// slice is in packs.
	slice, slices, blocks int64
}

func (c card) planGEMV(rows, packs int64) gemvPlan {
	// A team of under 8 would not read whole cache lines, and a thread has the loads of two steps in flight.
	team := min(blockThreads, max(packs/2, min(packs, 8)))
	plan := gemvPlan{teamLog2: bits.Len64(uint64(team)) - 1}
	plan.blocks = ceilDiv(ceilDiv(rows, gemvTeamRows)<<plan.teamLog2, blockThreads)
	const leastSlice = 8 * blockThreads
	wanted := max(1, min(4*c.residentThreads()/blockThreads/plan.blocks, packs/leastSlice))
	plan.slice = ceilDiv(ceilDiv(packs, wanted), blockThreads) * blockThreads
	plan.slices = ceilDiv(packs, plan.slice)
	return plan
}

func gemvTuned(b *binding, p device.GEMV) device.Kernel {
	kind, packs := "unaligned", p.N
	if rowBytes := p.N * p.A.DType().Size(); rowBytes%packBytes == 0 {
		kind, packs = "packed", rowBytes/packBytes
	}
	plan := b.planGEMV(p.M, packs)
	sums := p.Y
	if plan.slices > 1 {
		sums = b.scratch(p.Y.DType(), plan.slices*p.M)
	}
	b.launch("gemv", typed("gemv_"+kind, p.A), grid{blocks: plan.blocks, blocksY: plan.slices, threads: blockThreads},
		sums, p.A, p.X, p.M, packs, plan.teamLog2, plan.slice)
	if plan.slices > 1 {
		b.launch("gemv", typed("gemv_join", p.A), oneEach(p.M*warp), p.Y, sums, p.M, plan.slices)
	}
	imbalance := b.imbalance(plan.blocks * plan.slices)
	return device.Kernel{
		Variant: fmt.Sprintf("%s-team%d-slices%d", kind, 1<<plan.teamLog2, plan.slices),
		Model:   map[string]float64{device.ModelImbalance: imbalance},
		Limit:   fmt.Sprintf("A is read once, and the busiest SM has %.3g× the mean", imbalance),
	}
}
