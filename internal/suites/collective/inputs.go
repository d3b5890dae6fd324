package collective

import (
	"math"

	"ridgeline/internal/device"
)

// This file chooses the values that ranks contribute to a collective, so that every element of the result can be checked cheaply.
// Each element belongs to one of device.Classes classes, by a hash of its index.
// All elements of a class have the same value, so the right result is computed once for each class.

// An inputSpec decides what every rank contributes to a call.
type inputSpec struct {
	dtype     device.DType
	reduction device.Reduction
	ranks     int
	seed      uint64
}

// A valueTable has, for each class, the least and greatest bit patterns that count as right, and a poison value that is wrong.
type valueTable struct{ low, high, poison *[device.Classes]uint64 }

func (t valueTable) pattern(key uint64, first int64) device.Pattern {
	return device.Pattern{Key: key, First: first, Low: t.low, High: t.high}
}

// valueTables are one rank's tables: of data that is only moved, of its contribution to a reduction, and of the reduced result.
type valueTables struct {
	inputSpec
	moved, contribution, reduced valueTable
}

func (spec inputSpec) valueTables(rank int) valueTables {
	exactly := func(bits uint64) (low, high uint64) { return bits, bits }
	t := valueTables{inputSpec: spec}
	t.moved = spec.valueTable(func(class int) (uint64, uint64) {
		return exactly(device.Hash(spec.seed, uint64(class)) & spec.dtype.Mask())
	})
	if spec.reduction != "" {
		t.contribution = spec.valueTable(func(class int) (uint64, uint64) { return exactly(spec.contribution(class, rank)) })
		t.reduced = spec.valueTable(spec.reference)
	}
	return t
}

func (spec inputSpec) valueTable(bounds func(class int) (low, high uint64)) valueTable {
	t := valueTable{low: new([device.Classes]uint64), high: new([device.Classes]uint64), poison: new([device.Classes]uint64)}
	for class := range device.Classes {
		t.low[class], t.high[class] = bounds(class)
		t.poison[class] = ^t.low[class] & spec.dtype.Mask()
	}
	return t
}

// maxContributors is how many ranks contribute to an element, where the values of all ranks would overflow the type or hide each
// other. The other ranks give the reduction's identity.
const maxContributors = 4

// exactUpTo returns the number up to which a floating-point type holds every integer.
func exactUpTo(dtype device.DType) uint64 {
	if format, narrow := dtype.Minifloat(); narrow {
		return 2 << format.MantissaBits
	}
	return 1 << 24
}

// contribution returns the bits of a rank's input in one class.
// The terms of a sum all have the same sign, so that no error can hide in a cancellation.
func (spec inputSpec) contribution(class, rank int) uint64 {
	common := device.Hash(spec.seed, uint64(class))
	// Each rank has a turn in each class, and those with the lowest turns contribute.
	// The turns shift by stride from one class to the next, so that every rank contributes to some class.
	stride := (spec.ranks + device.Classes - 1) / device.Classes
	random := device.Hash(common, uint64(rank))
	turn := (class*stride + rank) % spec.ranks
	negative := common&1 == 1
	if spec.dtype.IsInteger() {
		return spec.integerContribution(random, turn, negative) & spec.dtype.Mask()
	}
	limit := exactUpTo(spec.dtype)
	upTo := func(most uint64) float64 { return float64(1 + random>>1%most) }
	contributors := maxContributors
	identity := 0.0
	value := 0.0
	switch {
	case spec.inexact():
		contributors = spec.ranks
		value = 0.25 + float64(random>>11)*0x1p-53
	case spec.reduction == device.Prod && turn == 0:
		value, negative = upTo(7), random&1 == 1
	case spec.reduction == device.Prod:
		identity = 1
		value = []float64{-1, 2, -2}[random%3]
		negative = false
	case spec.reduction == device.Max:
		identity = -float64(limit)
		value = upTo(limit - 1)
		negative = random&1 == 1
	case spec.reduction == device.Min:
		identity = float64(limit)
		value = upTo(limit - 1)
		negative = random&1 == 1
	case spec.reduction == device.Avg:
		// A narrow type cannot divide exactly, so only a mean with one nonzero term has a known answer.
		contributors = 1
		value = upTo(limit)
		negative = false
	default:
		if spec.dtype.Size() == 1 {
			contributors = max(2, stride)
		}
		if spec.reduction == device.MulSum {
			limit /= 2
		}
		value = upTo(limit / uint64(contributors))
	}
	if turn >= contributors {
		value = identity
	} else if negative {
		value = -value
	}
	return spec.dtype.Bits(value)
}

// integerContribution is contribution for integer types. It lets sums and products wrap around, which is exact in any order.
func (spec inputSpec) integerContribution(random uint64, turn int, negative bool) uint64 {
	switch {
	case spec.reduction == device.Sum || spec.reduction == device.MulSum:
		return random
	case spec.reduction == device.Prod:
		return random | 1 // even factors would soon leave only zero
	case turn >= maxContributors:
		return spec.integerIdentity()
	case spec.reduction != device.Avg:
		return random
	}
	term := random % (spec.dtype.Mask() / 2 / maxContributors)
	if negative && spec.signBit() != 0 {
		return -term
	}
	return term
}

// integerIdentity returns the value that changes no maximum, minimum or sum, whichever the reduction takes.
func (spec inputSpec) integerIdentity() uint64 {
	switch spec.reduction {
	case device.Max:
		return spec.signBit()
	case device.Min:
		return ^spec.signBit()
	}
	return 0
}

// signBit returns the mask of an integer type's sign bit, or 0 if it is unsigned.
func (spec inputSpec) signBit() uint64 {
	if spec.dtype == device.U8 || spec.dtype == device.U32 || spec.dtype == device.U64 {
		return 0
	}
	return spec.dtype.Mask()/2 + 1
}

// checkable reports whether the result can be verified. A mean of a narrow type cannot be if there are more ranks than classes,
// since each class has one term, or if 1/ranks rounds to zero.
func (spec inputSpec) checkable() bool {
	_, narrow := spec.dtype.Minifloat()
	if !narrow || spec.reduction != device.Avg {
		return true
	}
	return spec.ranks <= device.Classes && spec.dtype.Bits(1/float64(spec.ranks)) != 0
}

// inexact says that the inputs are fractions whose sum depends on the order of adding.
func (spec inputSpec) inexact() bool {
	wide := spec.dtype == device.F32 || spec.dtype == device.F64
	adds := spec.reduction == device.Sum || spec.reduction == device.Avg || spec.reduction == device.MulSum
	return wide && adds
}

// tolerance returns the error allowed, as a share of the sum of magnitudes. For f32 it is 4 × epsilon × √ranks, and at least 1e-5.
// For f64 that is scaled by the ratio of the two types' precisions.
func (spec inputSpec) tolerance() float64 {
	return max(1e-5, 4*0x1p-23*math.Sqrt(float64(spec.ranks))) * spec.dtype.Roundoff() / device.F32.Roundoff()
}
