package cuda

import (
	"fmt"

	"ridgeline/internal/device"
)

// These mirror kernels/mma_ring.cuh.
const (
	mmaRows, mmaColumns, mmaThreads = 128, 64, 128
	mmaSharedBytes                  = 3 * (mmaRows + mmaColumns) * 128
)

// mmaForm is "" for the fast kernels, which need every row to start a pack.
func mmaForm(p device.Grouped, unaligned string) string {
	if pack := packBytes / device.BF16.Size(); p.N%pack != 0 || p.K%pack != 0 {
		return unaligned
	}
	return ""
}

// groupedMMA adds the launch of one product in bf16.
func (b *binding) groupedMMA(p device.Grouped, product device.Product, f factors) {
	slots := p.M/mmaRows + p.G + 1 // see kernels/group_spans.cuh
	blocks := [...]int64{
		device.Forward:        slots * ceilDiv(p.N, mmaColumns),
		device.InputGradient:  slots * ceilDiv(p.K, mmaColumns),
		device.WeightGradient: p.G * ceilDiv(p.N, mmaRows) * ceilDiv(p.K, mmaColumns),
	}[product]
	b.launch("grouped_mma", "grouped_mma_"+mmaForm(p, "unaligned_")+productKernels[product],
		grid{blocks: blocks, threads: mmaThreads, sharedBytes: mmaSharedBytes}, f.out, f.left, f.right, p.Offsets, p.M, p.N, p.K, p.G)
}

func groupedPortable(b *binding, p device.Grouped) device.Kernel {
	k := device.Kernel{Variant: fmt.Sprintf("mma%s-%dx%d", mmaForm(p, "-unaligned"), mmaRows, mmaColumns), Unit: device.Tensor}
	switch p.Recipe {
	case device.RecipeBF16:
		for _, product := range p.Products() {
			b.groupedMMA(p, product, factorsOf(p, product))
		}
	case device.MXFP8:
		k.Stages = decodeThenMMA(b, p)
		k.Limit = "the operands are decoded to bf16 first, so it cannot be faster than bf16"
	default:
		b.fail(hopperOnly(p.Name()))
	}
	return k
}

// decodeThenMMA has the products take turns in one room, since a room for each would be twice the operands.
// So Values decodes again for a product whose turn was not the last.
func decodeThenMMA(b *binding, p device.Grouped) device.Stages {
	bounds, err := readOffsets(p)
	if b.fail(err); err != nil {
		return device.Stages{}
	}
	var roomBytes, castElements int64
	for _, product := range p.Products() {
		left, right := operandElements(p, product, int64(bounds[p.G]))
		roomBytes, castElements = max(roomBytes, decodedBytes(p, product)), castElements+left+right
	}
	room := b.scratch(device.BF16, roomBytes/device.BF16.Size())

	casts, products := &binding{Device: b.Device}, &binding{Device: b.Device}
	var decoded []factors
	inRoom := device.Product(-1)
	for _, product := range p.Products() {
		cast, multiply := &binding{Device: b.Device}, &binding{Device: b.Device}
		decoded = append(decoded, cast.decodeMX(p, product, room.address, 0))
		multiply.groupedMMA(p, product, decoded[product])
		b.fail(cast.err)
		b.fail(multiply.err)
		casts.steps = append(casts.steps, func() error { inRoom = product; return cast.run() })
		products.steps = append(products.steps, multiply.run)
		b.steps = append(b.steps, casts.steps[product], multiply.run)
	}
	return device.Stages{
		Casts:     casts.run,
		Products:  products.run,
		CastBytes: float64(2 * castElements * device.BF16.Size()),
		Path:      func(device.Product) (string, error) { return device.Decoded, nil },
		Values: func(v device.Vector) ([]float64, bool, error) {
			if int(v.Product) >= len(decoded) {
				return nil, false, fmt.Errorf("there is no %+v without the backward products", v)
			}
			if v.Product != inRoom {
				if err := casts.steps[v.Product](); err != nil {
					return nil, false, err
				}
			}
			values, err := b.vectorAt(p, decoded[v.Product], v)
			return values, false, err
		},
	}
}
