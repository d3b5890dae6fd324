package collective

import (
	"slices"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// Multiplier returns a function that sets dst to src times the factor, rounded to the type.
func Multiplier(isa *simd.ISA, dtype device.DType, factor float64) func(dst, src []byte) {
	multiply := isa.Reducer(simd.ReduceOp{DType: dtype, Reduction: device.Prod})
	factors := slices.Repeat(device.Bytes([]uint64{dtype.Bits(factor)})[:dtype.Size()], 4096/int(dtype.Size()))
	return func(dst, src []byte) {
		for start := 0; start < len(src); start += len(factors) {
			end := min(start+len(factors), len(src))
			multiply(dst[start:end], src[start:end], factors)
		}
	}
}

// Averager returns a function that divides sums by the number of ranks, in place.
func Averager(isa *simd.ISA, dtype device.DType, ranks int) func(sums []byte) {
	switch dtype {
	case device.I8:
		return divider[int8, int64](ranks)
	case device.U8:
		return divider[uint8, uint64](ranks)
	case device.I32:
		return divider[int32, int64](ranks)
	case device.U32:
		return divider[uint32, uint64](ranks)
	case device.I64:
		return divider[int64, int64](ranks)
	case device.U64:
		return divider[uint64, uint64](ranks)
	}
	scale := Multiplier(isa, dtype, 1/float64(ranks))
	return func(sums []byte) { scale(sums, sums) }
}

// divider is Averager for an integer type. It divides in a wide type, since the number of ranks may not fit in T.
func divider[T device.Element, Wide int64 | uint64](ranks int) func([]byte) {
	return func(sums []byte) {
		elements := device.View[T](sums)
		for i, sum := range elements {
			elements[i] = T(Wide(sum) / Wide(ranks))
		}
	}
}
