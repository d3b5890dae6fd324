package cuda

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ridgeline/internal/device"
)

// These are what the driver reports of an H200.
var (
	h200          = properties{capability: 90, sms: 132, l2Bytes: 60 << 20, memoryKHz: 3201000, busBits: 6016}
	h200Occupancy = clusterOccupancy{0, 132, 66, 39, 30, 22, 17, 15, 15}
)

// quotient is Divisor::quotient, in 32 bits as the kernels compute it.
func (d divisor) quotient(n int32) int32 {
	high := uint32(uint64(n) * uint64(d.multiplier) >> 32)
	return int32((high + uint32(n)) >> d.shift)
}

func TestADivisorDividesExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		value := 1 + random.Int32N(math.MaxInt32>>random.IntN(31))
		d := newDivisor(int64(value))
		multiple := random.Int32() / value * value
		for _, n := range []int32{0, value - 1, value, multiple, max(multiple-1, 0), math.MaxInt32} {
			if got := d.quotient(n); got != n/value {
				t.Fatalf("%d / %d gave %d", n, value, got)
			}
		}
	}
}

func TestTheChosenWGMMAPlanSuitsItsShape(t *testing.T) {
	busyBlocks := func(p wgmmaPlan) int64 { return p.clusters(h200Occupancy) * p.clustersPerTile() * p.clusterBlocks() }
	area := func(p wgmmaPlan) int64 { return p.tile.rows * p.tile.columns }
	for _, c := range []struct {
		name    string
		m, n, k int64
		holds   func(wgmmaPlan) bool
	}{
		{"a large product gets large tiles", 8192, 8192, 8192, func(p wgmmaPlan) bool { return area(p) >= 128*192 && p.splits == 1 }},
		{"a small one gets small tiles", 512, 512, 512, func(p wgmmaPlan) bool { return busyBlocks(p) >= 32 }},
		{"few deep tiles are split", 128, 256, 16384, func(p wgmmaPlan) bool { return p.splits >= 4 }},
		{"deep tiles are split further than a cluster allows", 408, 376, 15360, func(p wgmmaPlan) bool {
			return p.joined && p.group.blocks()*p.splits > maxClusterBlocks
		}},
		{"one token keeps most SMs loading", 1, 8192, 8192, func(p wgmmaPlan) bool { return busyBlocks(p) >= 80 }},
		{"a little over a wave takes no second wave of large tiles", 2048, 2304, 4096, func(p wgmmaPlan) bool {
			return p.waves(h200Occupancy)*area(p) <= 128*320
		}},
		{"a long product shares its loads", 27660, 4096, 14336, func(p wgmmaPlan) bool { return p.group.blocks() > 1 }},
		{"odd rows are padded", 999, 1001, 1003, func(p wgmmaPlan) bool { return p.padding == padBoth }},
		{"a large operand that is read once is not", 256, 16384, 8200, func(p wgmmaPlan) bool { return p.padding != padBoth }},
	} {
		p := h200.planWGMMA(gemmShape{dtype: device.BF16, m: c.m, n: c.n, k: c.k}, h200Occupancy)
		if !c.holds(p) {
			t.Errorf("%s, but got %+v", c.name, p)
		}
	}
}

func TestAJoinedPlanNeedsLittleScratch(t *testing.T) {
	limit := h200.sms * tileRows * tileColumns
	joined := 0
	for _, sides := range [][3]int64{{1, 1, 1 << 20}, {408, 376, 15360}, {1000, 2000, 1 << 20}, {8192, 8192, 8192}} {
		for _, p := range wgmmaPlans(gemmShape{dtype: device.BF16, m: sides[0], n: sides[1], k: sides[2]}, h200Occupancy) {
			joined += flag(p.joined)
			if p.joined && p.partialProductSums() > limit {
				t.Fatalf("%+v has %d sums, more than a tile for each SM", p, p.partialProductSums())
			}
		}
	}
	if joined == 0 {
		t.Error("no plan is joined")
	}
}

// A MIG slice has few SMs, and may have no room for the larger clusters.
func TestEveryShapeHasAWGMMAPlanOnASliceOfAGPU(t *testing.T) {
	slice := h200
	slice.sms = 16
	occupancy := clusterOccupancy{0, 16, 8}
	for _, dtype := range wgmmaTypes {
		for _, sides := range [][3]int64{{1, 1, 1}, {maxDimension, 8, 8}, {3, 5, 1 << 28}, {100_000, 100_001, 64}} {
			p := slice.planWGMMA(gemmShape{dtype: dtype, m: sides[0], n: sides[1], k: sides[2]}, occupancy)
			if p.splits < 1 || p.clusterBlocks() > 2 {
				t.Fatalf("%s %v: %+v", dtype, sides, p)
			}
			if arguments := p.arguments(occupancy); arguments.stages < 3 || arguments.splitKTiles < 1 || arguments.order.tiles < 1 {
				t.Errorf("%s %v: %+v", dtype, sides, arguments)
			}
		}
	}
}

func TestAFlushedProductIsExpectedToTakeLonger(t *testing.T) {
	hot := h200.planWGMMA(gemmShape{dtype: device.BF16, m: 16, n: 2048, k: 2048}, h200Occupancy)
	flushed := hot
	flushed.flushed = true
	if h200.estimateWGMMA(flushed, h200Occupancy) <= h200.estimateWGMMA(hot, h200Occupancy) {
		t.Error("the estimate ignores the flush")
	}
}

func TestThereIsAWGMMAPlanWithoutAMemoryClock(t *testing.T) {
	gpu := h200
	gpu.memoryKHz = 0
	if p := gpu.planWGMMA(gemmShape{dtype: device.BF16, m: 8192, n: 8192, k: 8192}, h200Occupancy); !p.canRun(h200Occupancy) {
		t.Errorf("got %+v", p)
	}
}

func TestOnlyAVeryDeepFP8ProductGivesUpPackedSums(t *testing.T) {
	packs := func(p wgmmaPlan) bool { return p.tile.columns > maxSeparateColumns }
	for k, want := range map[int64]bool{1 << 16: true, 1 << 20: false} {
		plans := wgmmaPlans(gemmShape{dtype: device.FP8, m: 2048, n: 2048, k: k}, h200Occupancy)
		if got := slices.ContainsFunc(plans, packs); got != want {
			t.Errorf("K = %d: a plan with packed sums is offered: %v", k, got)
		}
	}
}

func TestLongGroupsGetTilesThatFitTheirWidth(t *testing.T) {
	for n, want := range map[int64]int64{8: 128, 312: 160, 568: 192, 1408: 240, 2048: 256, 7168: 256} {
		if got := forwardWidth(n); got != want {
			t.Errorf("N = %d: got %d, want %d", n, got, want)
		}
	}
}
