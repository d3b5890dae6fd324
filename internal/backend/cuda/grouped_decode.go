package cuda

import (
	"fmt"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// decodedOperandBytes is rounded up, so that whatever follows the operand is aligned.
func decodedOperandBytes(elements int64) int64 {
	const alignment = 256
	return ceilDiv(elements*device.BF16.Size(), alignment) * alignment
}

// decodedBytes is the room that decodeMX needs.
func decodedBytes(p device.Grouped, product device.Product) int64 {
	left, right := operandElements(p, product, p.M)
	return decodedOperandBytes(left) + decodedOperandBytes(right)
}

// decodeMX adds one launch, which quantises a product's operands to MXFP8 and leaves their values in room as bf16.
// Rows past the last offset are left as they were. If gate is not 0, the launch does nothing while the word there is 0.
func (b *binding) decodeMX(p device.Grouped, product device.Product, room, gate uintptr) factors {
	const blocksPerSM = 2 // kBlocksPerSM
	b.fail(device.MXFP8.Check(p.N, p.K, product != device.Forward))
	rceil := 0
	if p.Rule == lowp.RCeil {
		rceil = 1
	}
	left, _ := operandElements(p, product, p.M)
	from := factorsOf(p, product)
	to := factors{room, room + uintptr(decodedOperandBytes(left)), from.out}
	b.launch("grouped_decode", "grouped_decode_"+productKernels[product], grid{blocks: blocksPerSM * b.sms, threads: blockThreads},
		to.left, to.right, from.left, from.right, p.Offsets, p.M, p.N, p.K, p.G, rceil, gate)
	return to
}

// vectorAt reads a vector of bf16 operands that are laid out as the problem's own.
func (d *Device) vectorAt(p device.Grouped, f factors, v device.Vector) ([]float64, error) {
	bounds, err := readOffsets(p)
	if err != nil {
		return nil, err
	}
	if v.Group < 0 || v.Group >= p.G {
		return nil, fmt.Errorf("there is no %+v in %d groups", v, p.G)
	}
	from, first, stride, length := p.Span(v, bounds[1:])
	if length > 0 && (v.Index < 0 || first+(length-1)*stride >= from.Len()) {
		return nil, fmt.Errorf("there is no %+v in operands of this shape", v)
	}
	operand := f.left
	if v.Right {
		operand = f.right
	}
	raw := device.Bytes(make([]lowp.BF16, length))
	if err := d.readStrided(raw, operand, first, stride, device.BF16.Size()); err != nil {
		return nil, err
	}
	values := make([]float64, length)
	device.BF16.Decode(values, raw)
	return values, nil
}
