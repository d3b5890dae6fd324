package cuda

import (
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// The values of EpilogueKind in kernels/layer/epilogue.cuh.
const (
	weigh = iota
	swiGLU
	swiGLUBackward
)

// An epilogueArgument mirrors Epilogue, which explains its fields.
type epilogueArgument struct {
	out                                                  rowsArgument
	weights, saved, weightedActivations, weightGradients uintptr
	kind, columns                                        int32
}

// A productArgument mirrors Product in kernels/layer/product_tiles.cuh.
type productArgument struct {
	epilogue                           epilogueArgument
	offsets, tokenOfRow, tokens        uintptr
	rowScales, weightScales            uintptr
	scalePitch, experts, depth, stages int32
	maxWidth                           divisor
	weightsPolicy                      uint64
	counters                           uintptr
}

const fusedProductThreads = 512

// L2 cache policies, as PTX's createpolicy encodes them for all of the accesses.
const (
	evictNormal = 0x1000000000000000
	evictFirst  = 0x12f0000000000000
)

// launchProduct adds the forward product of some rows and weights, or its input gradient, and an epilogue.
func (s *expertSet) launchProduct(b *builder, rows rowSource, w expertWeights, product device.Product, epilogue epilogueArgument) {
	epilogue.columns = int32(w.rows)
	if product == device.InputGradient {
		epilogue.columns = int32(w.columns)
	}
	if s.plan.fused {
		s.launchFusedProduct(b, rows, w, product, epilogue)
		return
	}
	// The product goes where its epilogue will store its own result, or save it.
	m := matrices{left: rows.values, right: w.forward.values, out: epilogue.out.values}
	if product == device.InputGradient {
		m.right = w.backward.values
	}
	switch epilogue.kind {
	case swiGLU:
		m.out = epilogue.saved
		epilogue.saved = 0
	case swiGLUBackward:
		m.out = epilogue.weightedActivations
	}
	s.launchPlainProduct(b, w, product, m)
	if epilogue.kind == weigh && epilogue.weights == 0 {
		return
	}
	const warpRows = 8 // kWarpRows in apply_epilogue
	warps := ceilDiv(s.rows, warpRows) * ceilDiv(int64(epilogue.columns), scaleBlock)
	usedRows := s.offsets + uintptr((s.count-1)*wordBytes)
	b.launch("layer_rows", "apply_epilogue", b.dependent(gridFor(warps*warpSize)), unsafe.Pointer(&epilogue), m.out, usedRows)
}

// launchFusedProduct adds a kernel of layer_products_sm90a.cu.
func (s *expertSet) launchFusedProduct(b *builder, rows rowSource, w expertWeights, product device.Product, epilogue epilogueArgument) {
	codes := s.plan.format.codes
	dtype := device.BF16
	kernel := "layer_forward_bf16"
	weights := w.forward
	weightRows := s.count * w.halves * w.rows
	boxRows := int64(tileRows)
	tileWidth := s.tileWidth
	switch {
	case codes:
		dtype = device.E4M3
		kernel = "layer_fp8"
		if product == device.InputGradient {
			weights = w.backward
			weightRows = s.count * w.columns
		}
		if epilogue.kind == swiGLUBackward {
			kernel = "layer_swiglu_backward_fp8"
			tileWidth = min(tileWidth, maxSwiGLUBackwardFP8Width)
		}
	case product == device.InputGradient:
		kernel = "layer_backward_bf16"
		boxRows = tileDepth
	}
	depth := int64(rows.pitch) / dtype.Size()
	weightsMap := b.raggedTensorMap(weights.values, dtype, weightRows, int64(weights.pitch)/dtype.Size(), boxRows)
	var rowMaps [tileColumns / tileWidthStep]driver.TensorMap
	for i := range tileWidth / tileWidthStep {
		rowMaps[i] = *b.raggedTensorMap(rows.values, dtype, s.rows, depth, (i+1)*tileWidthStep/clusterBlocks)
	}
	argument := &productArgument{
		epilogue:      epilogue,
		offsets:       s.offsets,
		tokenOfRow:    rows.tokenOfRow,
		tokens:        rows.values,
		rowScales:     rows.scales,
		weightScales:  weights.scales,
		scalePitch:    rows.scalePitch,
		experts:       int32(s.count),
		depth:         int32(depth),
		stages:        int32(layerStages(tileWidth, codes)),
		maxWidth:      newDivisor(tileWidth),
		counters:      b.scratchFrom([]int32{0, 0}).address,
		weightsPolicy: evictNormal,
	}
	if s.fullestRows <= tileWidth {
		// Each weight is read once, and should not push the rows out of L2.
		argument.weightsPolicy = evictFirst
	}
	g := wgmmaGrid(b.residentClusters())
	g.threads = fusedProductThreads
	g.clusterBlocks = clusterBlocks
	b.launch("layer_products_sm90a", kernel, g, weightsMap, unsafe.Pointer(&rowMaps), unsafe.Pointer(argument), b.stallFlag())
}

// grouped describes the products of some weights for the grouped kernels. It gives the output's address for every operand,
// since the inputs are passed separately.
func (s *expertSet) grouped(w expertWeights, output uintptr) device.Grouped {
	out := &buffer{address: output}
	return device.Grouped{
		M: s.rows, N: w.halves * w.rows, K: w.columns, G: s.count,
		Offsets: &buffer{address: s.offsets},
		A:       out, W: out, Y: out, DY: out, DA: out, DW: out,
	}
}

// launchPlainProduct adds a product in bf16 with no epilogue.
func (s *expertSet) launchPlainProduct(b *builder, w expertWeights, product device.Product, m matrices) {
	if b.hopper() {
		b.launchGroupedBF16(s.grouped(w, m.out), product, m, 0)
		return
	}
	b.launchGroupedMMA(s.grouped(w, m.out), product, m)
}

// launchWeightGradient adds leftᵀ · right for each expert. Codes are those of launchColumnsCast.
func (s *expertSet) launchWeightGradient(b *builder, w expertWeights, left, right rowsArgument) {
	out := addressOf(w.gradient)
	if !s.plan.format.codes {
		s.launchPlainProduct(b, w, device.WeightGradient, matrices{left: left.values, right: right.values, out: out})
		return
	}
	p := s.grouped(w, out)
	leftMap := b.raggedTensorMap(left.values, device.E4M3, s.slabs()*p.N, scaleBlock, tileRows)
	rightMap := b.raggedTensorMap(right.values, device.E4M3, s.slabs()*p.K, scaleBlock, tileRows)
	b.launchGroupedWGMMA("slab_scaled", p, device.WeightGradient, leftMap, rightMap, left.scales, right.scales)
}
