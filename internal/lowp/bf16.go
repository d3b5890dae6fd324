// Package lowp implements the low-precision number formats (bf16, f16 and FP8), and quantisation to FP8 with scales.
// A "code" is the byte of an FP8 element. The GPU's kernels are checked against this package bit for bit.
package lowp

import "math"

// BF16 is the top half of a float32: 8 exponent bits and 7 of mantissa.
type BF16 uint16

// ToBF16 rounds to nearest, ties to even. NaN stays NaN.
func ToBF16(x float32) BF16 {
	bits := math.Float32bits(x)
	if x != x {
		return BF16(bits>>16 | 0x40) // the quiet bit keeps the mantissa from being 0
	}
	// Adding just under half of the dropped part, plus the lowest kept bit, rounds ties to even.
	return BF16((bits + 0x7fff + bits>>16&1) >> 16)
}

// Float32 converts b exactly.
func (b BF16) Float32() float32 { return math.Float32frombits(uint32(b) << 16) }
