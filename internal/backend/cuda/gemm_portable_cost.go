package cuda

import (
	"cmp"
	"math"

	"ridgeline/internal/device"
)

// The portable GEMMs are our kernels for every GPU, which use none of Hopper's own instructions.
// This file estimates the time of each of their plans, so that planPortable can choose one. A wave is the blocks that the
// GPU runs at once, and a k-tile is the part of A and B that a block loads in one step along K. A split tile is one whose K is divided
// among several blocks, and the join is the launch that adds up their sums.

// The cost model's constants, in SM clocks. They are fitted to timings of every plan over many shapes on an H200.
// The number of SMs, the sizes of shared memory and L2, and the rates of arithmetic and DRAM come from the card in use.
const (
	// waveClocks covers a wave's first loads and last stores.
	waveClocks = 3050
	// l2Latency and dramLatency are the time that a k-tile takes to arrive.
	l2Latency   = 600
	dramLatency = 1320
	// smBytesPerClock is how fast one SM fetches operands.
	smBytesPerClock = 58
	dramEfficiency  = 0.92
	// loneFMAStall is the share by which a block on the FMA units is slower when no other block on its SM hides its stalls.
	loneFMAStall = 0.21
	// These are the extra clocks that an SM takes to store one element of C transposed, in gemm_fma.cu and in gemm_join.cu.
	fmaScatterClocks  = 0.95
	joinScatterClocks = 2.8
	// transposedFactor breaks ties in favour of storing C by rows.
	transposedFactor = 1.005

	// The launch that adds the splits takes joinClocks, and joinBatchClocks for each joinBatch (kBatch in gemm_join.cu).
	joinClocks        = 3900
	joinBatchClocks   = 1070
	joinBatch         = 8
	joinBytesPerClock = 1560
)

// portableClocks estimates a plan's time, less what every launch takes. If cold, the operands start in DRAM.
func (gpu properties) portableClocks(p portablePlan, cold bool) float64 {
	clocks := gpu.blocksClocks(p, cold, p.wholeTiles(), p.k)
	if p.splitTiles > 0 {
		clocks += gpu.blocksClocks(p, cold, p.splitBlocks(), p.splitDepth)
		clocks += joinCost(p)
	}
	if p.transposed {
		return transposedFactor * (clocks + gpu.scatterClocks(p))
	}
	return clocks
}

// scatterClocks estimates the extra time of a transposed plan's stores.
func (gpu properties) scatterClocks(p portablePlan) float64 {
	clocks := joinScatterClocks * float64(p.splitTiles)
	if p.kernel.loop == "fma" {
		clocks += fmaScatterClocks * float64(p.wholeTiles())
	}
	tileElements := float64(p.m*p.n) / float64(p.tiles())
	return clocks * tileElements / float64(gpu.sms)
}

func joinCost(p portablePlan) float64 {
	block := p.kernel.block
	bytes := p.splitBlocks() * min(block.rows, p.m) * block.columns * p.dtype.SumType().Size()
	return joinClocks + joinBatchClocks*float64(ceilDiv(p.splits, joinBatch)) + float64(bytes)/joinBytesPerClock
}

// blocksClocks estimates the time of the given number of blocks, which each cover depth elements of K.
func (gpu properties) blocksClocks(p portablePlan, cold bool, blocks, depth int64) float64 {
	wave := func(blocks int64) float64 { return waveClocks + float64(depth)*gpu.depthClocks(p, cold, blocks) }
	full := gpu.waveBlocks(p.kernel)
	clocks := float64(blocks/full) * wave(full)
	if rest := blocks % full; rest > 0 {
		clocks += wave(rest)
	}
	return clocks
}

// depthClocks estimates the time in which a wave of the given number of blocks advances by one element of K.
func (gpu properties) depthClocks(p portablePlan, cold bool, blocks int64) float64 {
	k := p.kernel
	size := p.dtype.OperandType().Size()
	onBusiestSM := float64(ceilDiv(blocks, gpu.sms))

	work := onBusiestSM
	if gpu.gemmUnit(p.dtype) == device.FMA {
		work += loneFMAStall / onBusiestSM
	}
	arithmetic := work * float64(k.block.area()) / (k.efficiency * gpu.multiplyAddsPerClock(p.dtype))

	fetchedRows := min(k.block.rows, p.m) + min(k.block.columns, p.n)
	fetch := onBusiestSM * float64(fetchedRows*size) / smBytesPerClock

	depthInFlight := float64((k.stages - 1) * k.depthBytes / size)
	if !cold {
		return smoothMax(arithmetic, fetch, l2Latency/depthInFlight)
	}
	share := float64(blocks) / float64(p.tiles()) / float64(p.k)
	dram := share * gemmBytes(p.dtype, p.m, p.n, p.k) / (dramEfficiency * gpu.dramBytesPerClock())
	return smoothMax(arithmetic, fetch, dramLatency/depthInFlight, dram)
}

// smoothMax returns the time of activities that overlap, but not perfectly: their 4-norm.
func smoothMax(times ...float64) float64 {
	var sum float64
	for _, t := range times {
		sum += t * t * t * t
	}
	return math.Sqrt(math.Sqrt(sum))
}

// multiplyAddsPerClock returns an SM's peak in a type, or a low guess where that is unknown.
func (gpu properties) multiplyAddsPerClock(dtype device.DType) float64 {
	rate := throughputs[gpu.capability]
	switch {
	case dtype == device.F32:
		return max(rate.f32, 64)
	case dtype == device.F64:
		return max(rate.tensorF64, rate.f64, 2)
	}
	// Tensor cores take as many bytes a clock in every other type. mma.sync gains little beyond an A100's rate.
	bf16 := min(max(rate.tensorBF16, 512), throughputs[80].tensorBF16)
	return bf16 * float64(device.BF16.Size()) / float64(dtype.OperandType().Size())
}

// dramBytesPerClock returns DRAM's bandwidth for each SM clock.
func (gpu properties) dramBytesPerClock() float64 {
	const guessedClockKHz = 1_500_000
	return gpu.plannedDRAMGBytes() * 1e6 / float64(cmp.Or(gpu.clockKHz, guessedClockKHz))
}

// gemmBytes returns the size of a GEMM's three matrices.
func gemmBytes(dtype device.DType, m, n, k int64) float64 {
	operands := float64(m+n) * float64(k*dtype.OperandType().Size())
	return operands + float64(m)*float64(n*dtype.OutputType().Size())
}
