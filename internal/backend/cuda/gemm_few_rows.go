package cuda

import (
	"fmt"
	"slices"
	"unsafe"

	"ridgeline/internal/device"
)

// This file launches kernels/gemm_few_rows_mma.cu, for a product in which one operand has a few rows and the rows are not aligned.
// The other kernels would first copy the large operand, or read it an element at a time.

// These mirror the kernel's constants.
const (
	fewRowsOfA      = 8
	fewRowsOfB      = 16
	maxFewRowsWarps = 16
	// fewRowsRoundBytes is how much of a row one warp loads at once.
	fewRowsRoundBytes = 256
)

// maxFewRows is the most rows for which the kernel is the fastest. It reads the large operand again for every fewRowsOfA of them.
const maxFewRows = 24

// fewRowsParams mirrors FewRows in the kernel.
type fewRowsParams struct {
	c, a, b                 uintptr
	scaleA, scaleB          uintptr
	rowBytes                int64
	m, n                    int32
	rowStride, columnStride int32
	rowStep, tilesOfA       int32
}

// A fewRowsPlan divides a product among blocks. Its A is the operand with fewer rows.
type fewRowsPlan struct {
	// rowStep is the distance between rows of B that start at the same offset within a pack.
	rowStep            int64
	tilesOfA, tilesOfB int64
	// warps counts one that multiplies the ends of the rows, and those that divide the rest.
	warps int64
}

func (gpu properties) suitsFewRows(s gemmShape) bool {
	canRun := slices.Contains(wgmmaTypes, s.dtype) && gpu.hasTensorCores(s.dtype)
	return canRun && s.rowBytes()%packBytes != 0 && min(s.m, s.n) <= maxFewRows
}

func (gpu properties) planFewRows(s gemmShape) fewRowsPlan {
	p := fewRowsPlan{rowStep: packBytes / s.rowAlignment(packBytes)}
	p.tilesOfA = ceilDiv(min(s.m, s.n), fewRowsOfA)
	p.tilesOfB = ceilDiv(max(s.m, s.n), fewRowsOfB*p.rowStep) * p.rowStep
	// An SM's registers hold maxFewRowsWarps warps. Where there are enough blocks, several small ones hide each other's start and end.
	const minWarps = 4
	blocksPerSM := ceilDiv(p.tilesOfA*p.tilesOfB, gpu.sms)
	p.warps = min(max(maxFewRowsWarps/blocksPerSM, minWarps), 1+ceilDiv(s.rowBytes(), fewRowsRoundBytes))
	return p
}

func gemmFewRows(b *builder, p device.GEMM) device.Kernel {
	plan := b.planFewRows(gemmShapeOf(p))
	b.launchFewRows(p, plan)
	block := tile{rows: fewRowsOfA, columns: fewRowsOfB}
	if p.M > p.N {
		block = tile{rows: block.columns, columns: block.rows}
	}
	return device.Kernel{
		Variant: fmt.Sprintf("mma-few-rows-%dx%d", block.rows, block.columns),
		Unit:    device.Tensor,
		Model:   b.gemmTraffic(p, tiling{block: block, register: block, bandRows: p.M}),
		Limit:   "a product with a few rows, which reads the large operand once",
	}
}

func (b *builder) launchFewRows(p device.GEMM, plan fewRowsPlan) {
	params := &fewRowsParams{
		c:            addressOf(p.C),
		a:            addressOf(p.A),
		b:            addressOf(p.B),
		rowBytes:     gemmShapeOf(p).rowBytes(),
		m:            int32(p.M),
		n:            int32(p.N),
		rowStride:    int32(p.N),
		columnStride: 1,
		rowStep:      int32(plan.rowStep),
		tilesOfA:     int32(plan.tilesOfA),
	}
	if p.M > p.N {
		params.a, params.b = params.b, params.a
		params.m, params.n = params.n, params.m
		params.rowStride, params.columnStride = params.columnStride, params.rowStride
	}
	if p.DType == device.FP8 {
		params.scaleA = addressOf(p.ScaleA)
		params.scaleB = addressOf(p.ScaleB)
	}
	g := grid{blocks: plan.tilesOfA * plan.tilesOfB, threads: plan.warps * warpSize}
	b.launch("gemm_few_rows_mma", fmt.Sprintf("gemm_few_rows_%s", p.DType), g, unsafe.Pointer(params))
}
