package lowp

import "math"

// A ScaleRule chooses an MX block's scale from its largest magnitude.
type ScaleRule string

const (
	// Floor is the Open Compute Project's rule, which rounds the scale down. It clips the largest elements by up to 12.5%.
	Floor ScaleRule = "floor"
	// RCeil is NVIDIA's rule, which rounds the scale up. It never clips.
	RCeil ScaleRule = "rceil"
)

// exponent returns the base-2 exponent of the scale for a positive amax. Any rule other than RCeil acts as Floor.
func (r ScaleRule) exponent(amax float32) int {
	const mantissaOf448 = 0x600000
	bits := math.Float32bits(amax)
	if r == RCeil {
		// This carries into the exponent exactly when the mantissa is above 448's.
		bits += 1<<23 - 1 - mantissaOf448
	}
	// 127 is float32's exponent bias, and 2^8 is the largest power of two in e4m3.
	return int(bits>>23) - 127 - 8
}

// Amax is the largest magnitude in x. NaN counts as larger than infinity.
func Amax(x []BF16) BF16 {
	var amax uint32
	for _, b := range x {
		amax = max(amax, uint32(b&0x7fff))
	}
	return BF16(amax)
}

const infinityBF16 = 0x7f80

func finite(amax BF16) bool { return amax < infinityBF16 }

// A Scaling is a block's quantisation factor and its inverse. Both are NaN if the block's Amax is NaN or infinite.
type Scaling struct {
	// Multiplier takes a value to its element, and Scale takes the element back.
	Multiplier, Scale float32
}

var nanScaling = Scaling{float32(math.NaN()), float32(math.NaN())}

// powerScaling returns the scaling whose scale is 2^e, for e in [-127, 126]. The lowest is subnormal.
func powerScaling(e int) Scaling {
	return Scaling{math.Float32frombits(uint32(127-e) << 23), math.Float32frombits(max(uint32(127+e)<<23, 1<<22))}
}

// Encode quantises x into the first len(x) codes.
func (s Scaling) Encode(codes []byte, x []BF16) {
	codes = codes[:len(x)]
	for i, b := range x {
		codes[i] = ToE4M3(b.Float32() * s.Multiplier)
	}
}
