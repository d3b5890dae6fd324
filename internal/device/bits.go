package device

import (
	"fmt"
	"math"

	"ridgeline/internal/lowp"
)

// Code that handles every type holds an element as its bits, in the low end of a uint64.

// IsInteger reports whether the type is a signed or unsigned integer.
func (d DType) IsInteger() bool { return d[0] == 'i' || d[0] == 'u' }

// Mask has a one for each of the type's bits.
func (d DType) Mask() uint64 { return math.MaxUint64 >> (64 - 8*d.Size()) }

// Minifloat returns the format of a floating-point type that is narrower than f32.
func (d DType) Minifloat() (format lowp.Minifloat, narrow bool) {
	switch d {
	case F16:
		return lowp.Half, true
	case BF16:
		return lowp.BFloat16, true
	case E4M3:
		return lowp.E4M3, true
	case E5M2:
		return lowp.E5M2, true
	}
	return format, false
}

// Bits rounds x to a floating-point type, or truncates it to an integer type.
func (d DType) Bits(x float64) uint64 {
	format, narrow := d.Minifloat()
	switch {
	case narrow:
		return uint64(format.Bits(x))
	case d == F32:
		return uint64(math.Float32bits(float32(x)))
	case d == F64:
		return math.Float64bits(x)
	}
	return uint64(int64(x)) & d.Mask()
}

// Float is the value of a floating-point type's bits.
func (d DType) Float(bits uint64) float64 {
	format, narrow := d.Minifloat()
	switch {
	case narrow:
		return format.Value(uint16(bits))
	case d == F32:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// Text formats an element's bits as a decimal number.
func (d DType) Text(bits uint64) string {
	unused := 64 - 8*d.Size()
	switch d[0] {
	case 'i':
		return fmt.Sprint(int64(bits<<unused) >> unused)
	case 'u':
		return fmt.Sprint(bits)
	}
	if d == F64 {
		return fmt.Sprint(d.Float(bits))
	}
	return fmt.Sprint(float32(d.Float(bits)))
}
