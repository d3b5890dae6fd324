package cuda

import (
	"cmp"
	"fmt"
	"math"

	"ridgeline/internal/device"
)

// A gemmShape is all that planning needs of a GEMM.
type gemmShape struct {
	dtype   device.DType
	m, n, k int64
	// flushed says that the caches are flushed before each launch.
	flushed bool
}

func gemmShapeOf(p device.GEMM) gemmShape {
	return gemmShape{dtype: p.DType, m: p.M, n: p.N, k: p.K, flushed: p.Cold}
}

func (s gemmShape) rowBytes() int64 { return s.k * s.dtype.Size() }

// rowAlignment returns the largest power of two, up to limit, that divides the offset of every row.
func (s gemmShape) rowAlignment(limit int64) int64 { return min(s.rowBytes()&-s.rowBytes(), limit) }

func (s gemmShape) outputBytes() int64 { return s.m * s.n * s.dtype.OutputType().Size() }

// startsInDRAM reports whether a launch finds its matrices in DRAM. The roofline suite flushes those that take over half of L2.
func (gpu properties) startsInDRAM(s gemmShape) bool {
	return s.flushed || gemmBytes(s.dtype, s.m, s.n, s.k) > float64(gpu.l2Bytes/2)
}

// plannedDRAMGBytes returns the bandwidth that the cost models assume, in GB/s. It is a low guess where the driver reports no memory clock.
func (gpu properties) plannedDRAMGBytes() float64 {
	const guessPerSM = 3
	return cmp.Or(gpu.dramGBytes(), guessPerSM*float64(gpu.sms))
}

// A tile is a rectangle of C. Its rows come from rows of A, and its columns from rows of B.
type tile struct{ rows, columns int64 }

// A tiling is how a GEMM kernel reuses its operands.
type tiling struct {
	// block is the tile of a thread block, which reads its operands from L2 once. register is the tile that is kept in registers,
	// whose operands are read from L1 or shared memory once.
	block, register tile
	// bandRows is the rows of A that are multiplied in one sweep over B.
	bandRows int64
}

// bandTiles is kBandTiles in tile_order.cuh.
const bandTiles = 8

// maxDimension leaves a kernel's 32-bit indices room to run past the last tile.
const maxDimension = math.MaxInt32 - 1024

// tiles counts the block tiles that cover C.
func (t tiling) tiles(p device.GEMM) int64 {
	return ceilDiv(p.M, t.block.rows) * ceilDiv(p.N, t.block.columns)
}

// gemmTraffic models the bytes that a tiling moves through each level of memory.
func (gpu properties) gemmTraffic(p device.GEMM, t tiling) map[string]float64 {
	size := float64(p.A.DType().Size())
	aBytes := float64(p.M*p.K) * size
	bBytes := float64(p.N*p.K) * size
	cBytes := float64(p.M * p.N * p.DType.OutputType().Size())
	traffic := func(reuse tile) float64 {
		return aBytes*float64(ceilDiv(p.N, reuse.columns)) + bBytes*float64(ceilDiv(p.M, reuse.rows)) + cBytes
	}
	sweeps := 1.0
	if bBytes > float64(gpu.l2Bytes) {
		sweeps = float64(ceilDiv(p.M, t.bandRows))
	}
	return map[string]float64{
		device.ModelTraffic("l1"):        traffic(t.register),
		device.ModelTraffic("l2"):        traffic(t.block),
		device.ModelTraffic(device.DRAM): aBytes + bBytes*sweeps + cBytes,
	}
}

// gemmUnit returns the unit that multiplies a type fastest.
func (gpu properties) gemmUnit(dtype device.DType) device.Unit {
	if gpu.hasTensorCores(dtype) {
		return device.Tensor
	}
	return device.FMA
}

func checkGEMM(b *builder, p device.GEMM) {
	if max(p.M, p.N, p.K) > maxDimension {
		b.check(fmt.Errorf("a GEMM's sides can each be at most %d on a GPU, not %d × %d × %d", maxDimension, p.M, p.N, p.K))
	}
}

func gemmTuned(b *builder, p device.GEMM) device.Kernel {
	checkGEMM(b, p)
	if b.err != nil {
		return device.Kernel{}
	}
	if b.suitsFewRows(gemmShapeOf(p)) {
		return gemmFewRows(b, p)
	}
	if b.hasWGMMA(p.DType) {
		return gemmHopper(b, p)
	}
	return gemmPortable(b, p)
}
