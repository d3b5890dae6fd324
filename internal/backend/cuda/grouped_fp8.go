package cuda

import (
	"fmt"
	"slices"
	"unsafe"

	"ridgeline/internal/device"
)

// carryStride is how many slabs the tensor cores sum before the total is carried out of their short accumulators.
// On normal data a tile's error is then 1.8e-3 at any depth, of which rounding to bf16 is 1.66e-3. Every 4 costs a tenth of the speed.
const carryStride = 12

// castThenMultiply gives each product its casts and then its FP8 launch.
//
// Where a cast finds that MXFP8 cannot be folded, that launch does nothing, and two more decode the operands and multiply
// them in bf16. They write over the codes, all of which have been used by then or are yet to be made.
func castThenMultiply(b *binding, p device.Grouped) device.Stages {
	bounds, err := readOffsets(p)
	if b.fail(err); err != nil {
		return device.Stages{}
	}
	plan := planCasts(p)
	arena := b.scratch(device.U8, plan.bytes).address
	casts, products := &binding{Device: b.Device}, &binding{Device: b.Device}
	if plan.zeroedBytes > 0 {
		casts.steps = append(casts.steps, func() error { return b.call(driver, "cuMemsetD32Async", arena, 0, uintptr(plan.zeroedBytes/4), 0) })
	}
	b.steps = slices.Clone(casts.steps)
	unfoldable := func(product device.Product) uintptr {
		if p.Recipe != device.MXFP8 {
			return 0
		}
		return arena + 4*uintptr(product)
	}
	var castElements int64
	for _, product := range p.Products() {
		cast, multiply := &binding{Device: b.Device}, &binding{Device: b.Device}
		left, right := plan.operands[product][0], plan.operands[product][1]
		// The right is cast last: every tile of a group reads it, and some of it will still be in L2.
		cast.cast(p, left, arena, unfoldable(product))
		cast.cast(p, right, arena, unfoldable(product))
		leftMap, rightMap := b.mapCodes(left, arena), b.mapCodes(right, arena)
		if leftScales, rightScales := arena+left.scales, arena+right.scales; p.Recipe == device.FP8Block {
			multiply.launchGrouped("slab_scaled", p, product, leftMap, rightMap, leftScales, rightScales)
		} else {
			multiply.launchGrouped("vector_scaled", p, product, leftMap, rightMap, leftScales, rightScales, unfoldable(product), carryStride)
		}
		if p.Recipe == device.MXFP8 {
			multiply.groupedWGMMA(p, product, multiply.decodeMX(p, product, arena+plan.codes, unfoldable(product)), unfoldable(product))
		}
		b.fail(cast.err)
		b.fail(multiply.err)
		casts.steps, products.steps, b.steps = append(casts.steps, cast.run), append(products.steps, multiply.run), append(b.steps, cast.run, multiply.run)
		l, r := operandElements(p, product, int64(bounds[p.G]))
		castElements += l + r
	}
	stages := device.Stages{Casts: casts.run, Products: products.run, CastBytes: float64(castElements * (device.BF16.Size() + device.E4M3.Size()))}
	stages.Values = func(v device.Vector) ([]float64, bool, error) {
		if int(v.Product) >= len(plan.operands) || v.Group < 0 || v.Group >= p.G {
			return nil, false, fmt.Errorf("these products have no %+v", v)
		}
		values, err := b.castVector(p, plan.operandOf(v), arena, v)
		return values, p.Recipe == device.MXFP8, err
	}
	if p.Recipe == device.MXFP8 {
		stages.Path = func(product device.Product) (string, error) {
			var word int32
			if err := b.call(driver, "cuMemcpyDtoH_v2", uintptr(unsafe.Pointer(&word)), unfoldable(product), 4); err != nil || word != 0 {
				return device.Decoded, err
			}
			return device.Folded, nil
		}
	}
	return stages
}

func (b *binding) mapCodes(o castOperand, arena uintptr) *tensorMap {
	rows, columns := o.codeMatrix()
	return b.mapRagged(arena+o.codes, device.E4M3, rows, columns, tileRows)
}
