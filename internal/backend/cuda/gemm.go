package cuda

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
)

// A tiling is how a GEMM kernel shares its operands, as rows of A by rows of B.
type tiling struct {
	// block is what one trip to L2 feeds, and register what one trip to L1 or shared memory does.
	block, register [2]int64
	// band is the rows of A that are multiplied in one sweep over B.
	band int64
}

// bandTiles is kBandTiles in tile_order.cuh.
const bandTiles = 8

func (t tiling) blocks(p device.GEMM) int64 {
	return ceilDiv(p.M, t.block[0]) * ceilDiv(p.N, t.block[1])
}

func (c card) gemmTraffic(p device.GEMM, t tiling) map[string]float64 {
	size := float64(p.A.DType().Size())
	a, b, product := float64(p.M*p.K)*size, float64(p.N*p.K)*size, float64(p.M*p.N)*size
	through := func(tile [2]int64) float64 {
		return a*float64(ceilDiv(p.N, tile[1])) + b*float64(ceilDiv(p.M, tile[0])) + product
	}
	sweeps := 1.0
	if b > float64(c.l2Bytes) {
		sweeps = float64(ceilDiv(p.M, t.band))
	}
	return map[string]float64{
		device.ModelTraffic("l1"): through(t.register), device.ModelTraffic("l2"): through(t.block), device.ModelTraffic(device.DRAM): a + b*sweeps + product,
	}
}

func checkGEMM(b *binding, p device.GEMM) {
	if max(p.M, p.N, p.K) > math.MaxInt32-1024 {
		b.fail(fmt.Errorf("a GEMM's sides must each be under 2^31, not %d × %d × %d", p.M, p.N, p.K))
	}
}

func gemmBaseline(b *binding, p device.GEMM) device.Kernel {
	checkGEMM(b, p)
	t := tiling{block: [2]int64{32, 8}, register: [2]int64{1, 1}}
	g := grid{blocks: ceilDiv(p.N, t.block[1]), blocksY: ceilDiv(p.M, t.block[0]), threads: t.block[1], threadsY: t.block[0]}
	t.band = t.block[0] * ceilDiv(b.residentThreads()/blockThreads, g.blocks)
	b.launch("gemm_baseline", typed("gemm_baseline", p.A), g, p.C, p.A, p.B, p.M, p.N, p.K)
	return device.Kernel{
		Variant: "thread-per-element",
		// It is held to the roof that its type is meant for, though it does not use it.
		Unit:  b.gemmUnit(p.A.DType()),
		Model: b.gemmTraffic(p, t),
		Limit: "no blocking: two uncoalesced L1 reads for every multiply-add",
	}
}

func (c card) gemmUnit(dtype device.DType) device.Unit {
	if c.hasTensor(dtype) {
		return device.Tensor
	}
	return device.FMA
}

func gemmTuned(b *binding, p device.GEMM) device.Kernel {
	checkGEMM(b, p)
	dtype := p.A.DType()
	pack := packBytes / dtype.Size()
	var (
		variant string
		t       tiling
		slots   = b.sms
	)
	// start launches a block for each tile, of a kernel whose fast form needs K to be a multiple of depth.
	start := func(kind string, depth, threads, sharedBytes int64) {
		name := "gemm_" + kind
		if variant = kind; p.K%depth != 0 {
			name, variant = name+"_unaligned", kind+"-unaligned"
		}
		b.launch("gemm_"+kind, typed(name, p.A), grid{blocks: t.blocks(p), threads: threads, sharedBytes: sharedBytes},
			p.C, p.A, p.B, p.M, p.N, p.K)
	}
	switch {
	case dtype == device.BF16 && b.hopper() && p.K%pack == 0 && p.N%pack == 0:
		variant, t, slots = "wgmma-tma", launchWGMMA(b, p), b.sms/clusterBlocks
	case b.hasTensor(dtype):
		const stages, rowBytes = 3, 128
		t = tiling{block: [2]int64{128, 64}, register: [2]int64{64, 32}}
		start("mma", pack, 128, stages*(t.block[0]+t.block[1])*rowBytes)
	default:
		t = tiling{block: [2]int64{32 * pack, 32 * pack}, register: [2]int64{4 * pack, 2 * pack}}
		start("fma", 2*pack, 128, 0)
	}
	t.band = bandTiles * t.block[0]
	filled := float64(p.M*p.N) / float64(ceilDiv(t.blocks(p), slots)*slots*t.block[0]*t.block[1])
	return device.Kernel{
		Variant: fmt.Sprintf("%s-%dx%d", variant, t.block[0], t.block[1]),
		Unit:    b.gemmUnit(dtype),
		Model:   b.gemmTraffic(p, t),
		Limit:   fmt.Sprintf("%d × %d tiles fill %.0f%% of their waves, and feeding them takes the rest", t.block[0], t.block[1], 100*filled),
	}
}
