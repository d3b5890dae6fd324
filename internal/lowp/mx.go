package lowp

// MXBlock is how many consecutive elements share a scale in the Open Compute Project's microscaling (MX) formats.
const MXBlock = 32

// E8M0 is an MX scale: 2^-127 to 2^127, and NaN.
type E8M0 uint8

// NaNE8M0 is the scale of a block that has a NaN or an infinity.
const NaNE8M0 E8M0 = 255

// Exponent is the power of two, unless the scale is NaN.
func (s E8M0) Exponent() int { return int(s) - 127 }

// Scaling returns the scale and its reciprocal, both exact.
func (s E8M0) Scaling() Scaling {
	switch s {
	case NaNE8M0:
		return nanScaling
	case NaNE8M0 - 1:
		return Scaling{0x1p-127, 0x1p127}
	}
	return powerScaling(s.Exponent())
}

// MXScale returns the scale of a block whose largest magnitude is amax.
func MXScale(amax BF16, rule ScaleRule) E8M0 {
	if !finite(amax) {
		return NaNE8M0
	}
	return E8M0(max(rule.exponent(amax.Float32())+127, 0))
}

// QuantiseMX gives a code for each element and a scale for each block. The last block may be short.
func QuantiseMX(x []BF16, rule ScaleRule) (codes []byte, scales []E8M0) {
	codes = make([]byte, len(x))
	scales = make([]E8M0, (len(x)+MXBlock-1)/MXBlock)
	for i := range scales {
		block := x[i*MXBlock : min((i+1)*MXBlock, len(x))]
		scales[i] = MXScale(Amax(block), rule)
		scales[i].Scaling().Encode(codes[i*MXBlock:], block)
	}
	return codes, scales
}
