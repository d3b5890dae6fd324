package collective

import (
	"math"

	"ridgeline/internal/device"
)

// A recipe decides what every rank holds in each class of element.
type recipe struct {
	dtype     device.DType
	reduction device.Reduction
	ranks     int
	seed      uint64
}

// A table has the bounds of each class, and a value outside them.
type table struct{ low, high, poison *[device.Classes]uint64 }

func (t table) pattern(key uint64, first int64) device.Pattern {
	return device.Pattern{Key: key, First: first, Low: t.low, High: t.high}
}

// tables are one rank's. noise is for data that is only moved.
type tables struct {
	recipe
	noise, held, reduced table
}

func (r recipe) tables(rank int) tables {
	exactly := func(bits uint64) (low, high uint64) { return bits, bits }
	t := tables{recipe: r, noise: r.table(func(class int) (uint64, uint64) { return exactly(device.Hash(r.seed, uint64(class)) & r.dtype.Mask()) })}
	if r.reduction != "" {
		t.held = r.table(func(class int) (uint64, uint64) { return exactly(r.held(class, rank)) })
		t.reduced = r.table(r.reference)
	}
	return t
}

func (r recipe) table(bounds func(class int) (low, high uint64)) table {
	t := table{new([device.Classes]uint64), new([device.Classes]uint64), new([device.Classes]uint64)}
	for class := range device.Classes {
		t.low[class], t.high[class] = bounds(class)
		t.poison[class] = ^t.low[class] & r.dtype.Mask()
	}
	return t
}

// few is how many ranks contribute to an element where all of them would overflow it, or would hide each other.
const few = 4

// exactUpTo is the last of the run of whole numbers that a floating-point type holds.
func exactUpTo(dtype device.DType) uint64 {
	if format, narrow := dtype.Minifloat(); narrow {
		return 2 << format.MantissaBits
	}
	return 1 << 24
}

// held is a rank's bits in one class. Sums have one sign to a class, so that no error can hide in a cancellation.
func (r recipe) held(class, rank int) uint64 {
	common := device.Hash(r.seed, uint64(class))
	// The ranks whose turn is lowest contribute. The stride brings every rank's turn round within the classes.
	stride := (r.ranks + device.Classes - 1) / device.Classes
	random, turn, negative := device.Hash(common, uint64(rank)), (class*stride+rank)%r.ranks, common&1 == 1
	if r.dtype.IsInteger() {
		return r.heldInteger(random, turn, negative) & r.dtype.Mask()
	}
	limit := exactUpTo(r.dtype)
	upTo := func(most uint64) float64 { return float64(1 + random>>1%most) }
	contributors, identity, value := few, 0.0, 0.0
	switch {
	case r.inexact():
		contributors, value = r.ranks, 0.25+float64(random>>11)*0x1p-53
	case r.reduction == device.Prod && turn == 0:
		value, negative = upTo(7), random&1 == 1
	case r.reduction == device.Prod:
		identity, value, negative = 1, []float64{-1, 2, -2}[random%3], false
	case r.reduction == device.Max:
		identity, value, negative = -float64(limit), upTo(limit-1), random&1 == 1
	case r.reduction == device.Min:
		identity, value, negative = float64(limit), upTo(limit-1), random&1 == 1
	case r.reduction == device.Avg:
		// A narrow type cannot divide exactly, and one term is all that leaves a known answer.
		contributors, value, negative = 1, upTo(limit), false
	default:
		if r.dtype.Size() == 1 {
			contributors = max(2, stride)
		}
		if r.reduction == device.MulSum {
			limit /= 2
		}
		value = upTo(limit / uint64(contributors))
	}
	if turn >= contributors {
		value = identity
	} else if negative {
		value = -value
	}
	return r.dtype.Bits(value)
}

// heldInteger lets sums and products wrap around, which is exact in any order.
func (r recipe) heldInteger(random uint64, turn int, negative bool) uint64 {
	switch {
	case r.reduction == device.Sum || r.reduction == device.MulSum:
		return random
	case r.reduction == device.Prod:
		return random | 1 // even factors would soon leave only zero
	case turn >= few:
		return map[device.Reduction]uint64{device.Max: r.signBit(), device.Min: ^r.signBit(), device.Avg: 0}[r.reduction]
	case r.reduction != device.Avg:
		return random
	}
	term := random % (r.dtype.Mask() / 2 / few)
	if negative && r.signBit() != 0 {
		return -term
	}
	return term
}

// signBit is 0 for an unsigned integer.
func (r recipe) signBit() uint64 {
	if r.dtype == device.U8 || r.dtype == device.U32 || r.dtype == device.U64 {
		return 0
	}
	return r.dtype.Mask()/2 + 1
}

// checkable is false where a narrow mean has too few classes for its one term each, or 1/ranks rounds to nothing.
func (r recipe) checkable() bool {
	_, narrow := r.dtype.Minifloat()
	return !narrow || r.reduction != device.Avg || r.ranks <= device.Classes && r.dtype.Bits(1/float64(r.ranks)) != 0
}

// inexact says that the inputs are fractions whose sum depends on the order of adding.
func (r recipe) inexact() bool {
	return (r.dtype == device.F32 || r.dtype == device.F64) && (r.reduction == device.Sum || r.reduction == device.Avg || r.reduction == device.MulSum)
}

// tolerance is a share of the sum of magnitudes. f64's is f32's, scaled by the ratio of their precisions.
func (r recipe) tolerance() float64 {
	return max(1e-5, 4*0x1p-23*math.Sqrt(float64(r.ranks))) * r.dtype.Roundoff() / device.F32.Roundoff()
}
