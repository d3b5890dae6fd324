package lowp

import "math"

// F16 is IEEE 754's binary16: 5 exponent bits and 10 of mantissa.
type F16 uint16

const (
	infinityF16 = 0x7c00
	nanF16      = 0x7fff
)

// ToF16 rounds to nearest, ties to even. It gives the same result as Half.Bits, faster.
func ToF16(x float32) F16 {
	const (
		twoTo16        = 0x47800000 // as a float32's bits
		smallestNormal = 127 - 14   // 2^-14, as a float32's biased exponent
	)
	if x != x {
		return nanF16
	}
	bits := math.Float32bits(x)
	magnitude := min(bits&^(1<<31), twoTo16) // which encodes as infinity
	exponent := max(magnitude>>23, smallestNormal)
	// Add 2^13 times the value's power of two. The sum's last bit is then worth one step of f16, so the addition does the rounding.
	steps := math.Float32bits(math.Float32frombits(magnitude) + math.Float32frombits((exponent+13)<<23))
	return F16(bits>>16&0x8000 | ((exponent-smallestNormal)<<10 + steps))
}

// Float32 converts h exactly.
func (h F16) Float32() float32 {
	sign := uint32(h&0x8000) << 16
	magnitude := uint32(h & 0x7fff)
	if magnitude >= infinityF16 {
		return math.Float32frombits(sign | 0x7f800000 | magnitude<<13)
	}
	if magnitude < 0x400 { // subnormal
		return math.Float32frombits(sign | math.Float32bits(float32(magnitude)*0x1p-24))
	}
	return math.Float32frombits(sign | (magnitude<<13 + (127-15)<<23))
}
