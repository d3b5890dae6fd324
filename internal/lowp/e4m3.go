package lowp

import "math"

const (
	// MaxE4M3 is the largest e4m3 value.
	MaxE4M3 = 448
	// NaNE4M3 is the code that the quantisers give every element under a NaN scale.
	NaNE4M3 = 0x7f
)

// ToE4M3 rounds to nearest, ties to even, and saturates. It is E4M3.Bits made fast.
func ToE4M3(x float32) byte {
	const largest, smallestNormal = 0x43e00000, 127 - 6
	if x != x {
		return NaNE4M3
	}
	bits := math.Float32bits(x)
	magnitude := min(bits&^(1<<31), largest)
	binade := max(magnitude>>23, smallestNormal)
	// Adding 2^20 times the binade leaves e4m3's step as the last place, so the adder does the rounding.
	steps := math.Float32bits(math.Float32frombits(magnitude) + math.Float32frombits((binade+20)<<23))
	return byte(bits>>24&0x80 | ((binade-smallestNormal)<<3 + steps))
}

// FromE4M3 returns the exact value of a code.
func FromE4M3(code byte) float32 { return e4m3Values[code] }

var e4m3Values = func() (values [256]float32) {
	for code := range values {
		values[code] = float32(E4M3.Value(uint16(code)))
	}
	return values
}()
