package collective

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
)

// reference reduces one class over the bits that every rank holds, and returns the least and greatest bits that pass.
func (r recipe) reference(class int) (low, high uint64) {
	if r.dtype.IsInteger() {
		bits := r.integerReference(class) & r.dtype.Mask()
		return bits, bits
	}
	want := r.dtype.Float(r.held(class, 0))
	for rank := 1; rank < r.ranks; rank++ {
		switch x := r.dtype.Float(r.held(class, rank)); r.reduction {
		case device.Prod:
			want *= x
		case device.Max:
			want = max(want, x)
		case device.Min:
			want = min(want, x)
		case device.MulSum:
			want += x * device.Rank{GroupRank: rank}.Scalar()
		default:
			want += x
		}
	}
	ranks := float64(r.ranks)
	switch {
	case r.inexact() && r.reduction == device.Avg:
		return r.around(want / ranks)
	case r.inexact():
		return r.around(want)
	case r.reduction == device.Avg:
		// NCCL multiplies by the reciprocal, which it first rounds to the type.
		divided, multiplied := r.dtype.Bits(want/ranks), r.dtype.Bits(want*r.dtype.Float(r.dtype.Bits(1/ranks)))
		return min(divided, multiplied), max(divided, multiplied)
	}
	return r.dtype.Bits(want), r.dtype.Bits(want)
}

// around rounds inwards. Between numbers of one sign, greater bits are a greater magnitude.
func (r recipe) around(want float64) (low, high uint64) {
	least, most := want*(1-r.tolerance()), want*(1+r.tolerance())
	if low = r.dtype.Bits(least); math.Abs(r.dtype.Float(low)) < math.Abs(least) {
		low++
	}
	if high = r.dtype.Bits(most); math.Abs(r.dtype.Float(high)) > math.Abs(most) {
		high--
	}
	return low, high
}

func (r recipe) integerReference(class int) uint64 {
	want, sign := r.held(class, 0), r.signBit()
	for rank := 1; rank < r.ranks; rank++ {
		switch x := r.held(class, rank); r.reduction {
		case device.Prod:
			want *= x
		case device.Max:
			want = max(want^sign, x^sign) ^ sign
		case device.Min:
			want = min(want^sign, x^sign) ^ sign
		case device.MulSum:
			want += x * uint64(device.Rank{GroupRank: rank}.Scalar())
		default:
			want += x
		}
	}
	switch {
	case r.reduction != device.Avg:
		return want
	case want&sign != 0:
		return -(-want & r.dtype.Mask() / uint64(r.ranks))
	}
	return want & r.dtype.Mask() / uint64(r.ranks)
}

// strictness says in a few words how close a result must be.
func (r recipe) strictness() string {
	switch {
	case r.inexact():
		return fmt.Sprintf("%.3g of the sum of magnitudes", r.tolerance())
	case r.reduction == device.Avg && !r.dtype.IsInteger() && r.ranks&(r.ranks-1) != 0:
		return "the rounding of 1/ranks"
	}
	return "exact"
}
