package cuda

import (
	"math/bits"
	"unsafe"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// auditRecipes are audit.cu's numbers.
var auditRecipes = map[device.Recipe]int{device.MXFP8: 1, device.FP8Rowwise: 2, device.FP8Block: 3}

// An auditOperand is audit.cu's Operand.
type auditOperand struct {
	bits, scalings                                         uintptr
	vectors, vectorStride, stride, logElements, logVectors int64
}

// CheckTiles keeps no reference: each tile of it is compared as it is computed.
func (d *Device) CheckTiles(a device.TileCheck) ([]device.CheckedTile, error) {
	b := &binding{Device: d}
	defer b.release()
	out, first, columns := a.Output()
	down, across := a.Tiles()
	tiles := make([]device.CheckedTile, down*across)
	raw := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(tiles))), len(tiles)*int(unsafe.Sizeof(device.CheckedTile{})))
	found := b.scratch(device.U8, int64(len(raw)))
	left, right := b.auditOperand(a, false, a.Rows), b.auditOperand(a, true, columns)
	b.launch("audit", "audit_tiles", grid{blocks: down * across, threads: blockThreads},
		found, addressOf(out)+uintptr(first*device.BF16.Size()), unsafe.Pointer(left), unsafe.Pointer(right), a.Depth(), a.Slack)
	if err := b.run(); err != nil {
		return nil, err
	}
	return tiles, found.Read(0, raw)
}

// auditOperand adds the launch that finds the operand's scales, if it has any.
func (b *binding) auditOperand(a device.TileCheck, right bool, vectors int64) *auditOperand {
	o, depth := &auditOperand{vectors: vectors}, a.Depth()
	if depth == 0 {
		return o
	}
	from, first, stride, _ := a.Span(a.Vector(right, 0), a.Ends)
	_, second, _, _ := a.Span(a.Vector(right, 1), a.Ends)
	o.bits, o.vectorStride, o.stride = addressOf(from)+uintptr(first*device.BF16.Size()), second-first, stride
	if a.Recipe == device.RecipeBF16 {
		return o
	}
	elements, together := a.Block(right)
	o.logElements, o.logVectors = int64(bits.Len64(uint64(elements-1))), int64(bits.Len64(uint64(together-1)))
	blocks := ceilDiv(depth, elements) * ceilDiv(vectors, together)
	o.scalings = b.scratch(device.F32, 2*blocks).address
	rceil := 0
	if a.Rule == lowp.RCeil {
		rceil = 1
	}
	b.launch("audit", "audit_scalings", oneEach(blocks), unsafe.Pointer(o), depth, auditRecipes[a.Recipe], rceil)
	return o
}

// Digest is the same for the same bits only on one model of card.
func (d *Device) Digest(of device.Buffer) (uint64, error) {
	b := &binding{Device: d}
	defer b.release()
	sum, digest := b.table([]int32{0, 0}), []uint64{0}
	b.launch("audit", "audit_digest", oneEach(min(max(of.Len(), 1), d.residentThreads())), sum, addressOf(of), of.Len())
	if err := b.run(); err != nil {
		return 0, err
	}
	err := sum.Read(0, device.Bytes(digest))
	return digest[0], err
}
