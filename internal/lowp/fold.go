package lowp

import "math"

const (
	// FoldSpread is how far below its vector's scale a block may be and still have its elements changed by folding.
	//
	// Under the scale 2^E an element moves by at most half a subnormal step, an rms of 2^(E-9)/√12. A block s below E has an
	// rms of at least 224·2^(E-s)/√32, so it changes by 2^s × 1.42e-5 of its own norm, whatever the other operand holds.
	// This is the largest s that keeps that under 2^-11, a quarter of the check's 2e-3.
	FoldSpread = 5
	// FoldRange bounds the exponent of a folded vector's scale, so that two of them multiply safely in f32.
	FoldRange = 60
)

// Fold rescales a vector's MX blocks to the largest of their scales, and reports whether a product may use the result.
// A NaN block makes the whole vector NaN.
func Fold(codes []byte, scales []E8M0) (folded []byte, scale E8M0, allowed bool) {
	for _, s := range scales {
		scale = max(scale, s)
	}
	folded = make([]byte, len(codes))
	if scale == NaNE8M0 {
		for i := range folded {
			folded[i] = NaNE4M3
		}
		return folded, scale, false
	}
	inRange := -FoldRange <= scale.Exponent() && scale.Exponent() <= FoldRange
	allowed = true
	for b, s := range scales {
		spread := int(scale - s)
		// Every code is zero long before 2^-64, and the product stays exact in f32.
		factor := float32(math.Ldexp(1, -min(spread, 64)))
		for i := b * MXBlock; i < min((b+1)*MXBlock, len(codes)); i++ {
			exact := FromE4M3(codes[i]) * factor
			folded[i] = ToE4M3(exact)
			tooCoarse := spread > FoldSpread && FromE4M3(folded[i]) != exact
			outOfRange := !inRange && exact != 0
			if tooCoarse || outOfRange {
				allowed = false
			}
		}
	}
	return folded, scale, allowed
}
