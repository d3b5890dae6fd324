package lowp

import "math"

// A Minifloat is a binary format of up to 16 bits, with a sign and subnormals.
type Minifloat struct {
	ExponentBits, MantissaBits int
	// Finite formats have no infinity: only the pattern of all ones is NaN, and overflow saturates.
	Finite bool
}

// The formats of IEEE 754, of bfloat16 and of the Open Compute Project's FP8.
var (
	Half     = Minifloat{ExponentBits: 5, MantissaBits: 10}
	BFloat16 = Minifloat{ExponentBits: 8, MantissaBits: 7}
	E4M3     = Minifloat{ExponentBits: 4, MantissaBits: 3, Finite: true}
	E5M2     = Minifloat{ExponentBits: 5, MantissaBits: 2}
)

func (m Minifloat) signBit() uint16  { return 1 << (m.ExponentBits + m.MantissaBits) }
func (m Minifloat) minExponent() int { return 2 - 1<<(m.ExponentBits-1) }

// overflowBits returns what overflow rounds to: infinity, or the largest number.
func (m Minifloat) overflowBits() uint16 {
	if m.Finite {
		return m.signBit() - 2
	}
	return m.signBit() - 1<<m.MantissaBits
}

// Value returns the exact value of a bit pattern.
func (m Minifloat) Value(bits uint16) float64 {
	magnitude := bits & (m.signBit() - 1)
	// binade counts the doublings above the subnormals and the lowest normal numbers, which have the same step.
	binade := max(int(magnitude>>m.MantissaBits)-1, 0)
	value := math.Ldexp(float64(int(magnitude)-binade<<m.MantissaBits), binade+m.minExponent()-m.MantissaBits)
	if magnitude > m.overflowBits() {
		return math.NaN()
	}
	if magnitude == m.overflowBits() && !m.Finite {
		value = math.Inf(1)
	}
	if bits&m.signBit() != 0 {
		return -value
	}
	return value
}

// Bits encodes x, rounding to nearest, ties to even.
func (m Minifloat) Bits(x float64) (bits uint16) {
	if math.IsNaN(x) {
		return m.signBit() - 1
	}
	if math.Signbit(x) {
		bits = m.signBit()
	}
	x = min(math.Abs(x), math.MaxFloat64)
	exponent := max(math.Ilogb(x), m.minExponent())
	// A mantissa that rounds up to a power of two carries into the exponent, as it should.
	steps := int(math.RoundToEven(math.Ldexp(x, m.MantissaBits-exponent)))
	return bits | uint16(min((exponent-m.minExponent())<<m.MantissaBits+steps, int(m.overflowBits())))
}
