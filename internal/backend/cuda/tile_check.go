package cuda

import (
	"math/bits"
	"unsafe"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// This file runs the kernels of audit.cu, which check a grouped GEMM's output on the GPU against an independent reference.

// recipeCodes are the numbers by which audit.cu knows the recipes.
var recipeCodes = map[device.Recipe]int{device.MXFP8: 1, device.FP8Rowwise: 2, device.FP8Block: 3}

// A referenceOperand mirrors Operand in audit.cu: one bf16 operand of a product, as vectors along the dimension that is summed.
type referenceOperand struct {
	elements uintptr
	// scales is 0 for a recipe that does not quantise.
	scales  uintptr
	vectors int64
	// The strides count elements.
	vectorStride, elementStride int64
	// One scale covers a block of 2^logBlockElements elements in each of 2^logBlockVectors vectors.
	logBlockElements, logBlockVectors int64
}

// CheckTiles compares a grouped product with a reference that the GPU computes.
// It stores no reference: each tile of it is compared as it is computed.
func (d *Device) CheckTiles(c device.TileCheck) ([]device.CheckedTile, error) {
	b := &builder{Device: d}
	defer b.release()
	out, first, columns := c.Output()
	down, across := c.Tiles()
	tiles := make([]device.CheckedTile, down*across)
	results := b.scratch(device.U8, int64(len(rawBytes(tiles))))
	left := b.referenceOperand(c, false, c.Rows)
	right := b.referenceOperand(c, true, columns)
	b.launch("audit", "audit_tiles", grid{blocks: down * across, threads: blockThreads},
		results, addressOf(out)+uintptr(first*device.BF16.Size()), unsafe.Pointer(left), unsafe.Pointer(right), c.Depth(), c.Slack)
	if err := b.run(); err != nil {
		return nil, err
	}
	return tiles, results.Read(0, rawBytes(tiles))
}

// referenceOperand describes the left or the right operand, and adds the launch that computes its scales, if it has any.
func (b *builder) referenceOperand(c device.TileCheck, right bool, vectors int64) *referenceOperand {
	o := &referenceOperand{vectors: vectors}
	depth := c.Depth()
	if depth == 0 {
		return o
	}
	from, first, stride, _ := c.Span(c.Vector(right, 0), c.Ends)
	_, second, _, _ := c.Span(c.Vector(right, 1), c.Ends)
	o.elements = addressOf(from) + uintptr(first*device.BF16.Size())
	o.vectorStride = second - first
	o.elementStride = stride
	if c.Recipe == device.RecipeBF16 {
		return o
	}
	blockElements, blockVectors := c.Block(right)
	o.logBlockElements = ceilLog2(blockElements)
	o.logBlockVectors = ceilLog2(blockVectors)
	blocks := ceilDiv(depth, blockElements) * ceilDiv(vectors, blockVectors)
	o.scales = b.scratch(device.F32, 2*blocks).address
	b.launch("audit", "audit_scalings", gridFor(blocks), unsafe.Pointer(o), depth, recipeCodes[c.Recipe], flag(c.Rule == lowp.RCeil))
	return o
}

func ceilLog2(n int64) int64 { return int64(bits.Len64(uint64(n - 1))) }

// Digest hashes a buffer's bits. Two digests can be compared only if they come from one model of GPU.
func (d *Device) Digest(data device.Buffer) (uint64, error) {
	b := &builder{Device: d}
	defer b.release()
	sum := b.scratchFrom([]int32{0, 0})
	threads := min(max(data.Len(), 1), d.residentThreads())
	b.launch("audit", "audit_digest", gridFor(threads), sum, addressOf(data), data.Len())
	if err := b.run(); err != nil {
		return 0, err
	}
	digest := make([]uint64, 1)
	err := sum.Read(0, device.Bytes(digest))
	return digest[0], err
}
