package lowp

import (
	"math"
	"math/rand/v2"
	"sort"
	"testing"
)

// The tests in this file compare the package with an oracle: a slow, independent implementation that uses only
// comparisons and exact float64 arithmetic.

// e4m3Magnitudes has the non-negative finite values of e4m3, indexed by their codes.
var e4m3Magnitudes = func() (values []float64) {
	for value, step := 0.0, 0x1p-9; value <= 448; value += step {
		values = append(values, value)
		if value == 16*step {
			step *= 2
		}
	}
	return values
}()

// nearestCode returns the e4m3 code that is nearest to x, with ties to even.
func nearestCode(x float64) byte {
	code := sort.Search(len(e4m3Magnitudes)-1, func(i int) bool {
		middle := (e4m3Magnitudes[i] + e4m3Magnitudes[i+1]) / 2
		return math.Abs(x) < middle || math.Abs(x) == middle && i%2 == 0
	})
	if math.Signbit(x) {
		code += 0x80
	}
	return byte(code)
}

// oracleScale returns the smallest power of two, from 2^-127 on, for which amax/scale is within the range that the rule allows.
func oracleScale(amax float64, rule ScaleRule) float64 {
	scale := 0x1p-127
	for rule == Floor && amax >= 512*scale || rule == RCeil && amax > 448*scale {
		scale *= 2
	}
	return scale
}

func toFloat64(b BF16) float64 { return float64(b.Float32()) }

const infinity BF16 = 0x7f80

func TestE4M3AgainstTheOracle(t *testing.T) {
	for code, value := range e4m3Magnitudes {
		if float64(FromE4M3(byte(code))) != value || float64(FromE4M3(byte(code)|0x80)) != -value {
			t.Fatalf("%#x is %v, want %v", code, FromE4M3(byte(code)), value)
		}
	}
	// Every tie is a bf16 value, so these fall on it and on either side.
	for bits := range uint32(1 << 16) {
		for _, low := range []uint32{0, 1, 0xffff} {
			x := math.Float32frombits(bits<<16 | low)
			want := nearestCode(float64(x))
			if x != x {
				want = NaNE4M3
			}
			if got := ToE4M3(x); got != want {
				t.Fatalf("%v became %#x, want %#x", x, got, want)
			}
		}
	}
}

func TestEveryE8M0DecodesToItsPowerOfTwo(t *testing.T) {
	for s, want := E8M0(0), 0x1p-127; s < NaNE8M0; s, want = s+1, 2*want {
		got := s.Scaling()
		if float64(got.Scale) != want || float64(got.Multiplier) != 1/want || math.Ldexp(1, s.Exponent()) != want {
			t.Errorf("%d is %+v, want %v", s, got, want)
		}
	}
	if got := NaNE8M0.Scaling(); got.Scale == got.Scale {
		t.Errorf("255 is %v", got.Scale)
	}
}

// blockWithLargest returns an MX block that has largest at a random position. The other values are random, and up to 2^20 times smaller.
func blockWithLargest(random *rand.Rand, largest BF16) []BF16 {
	x := make([]BF16, MXBlock)
	for i := range x {
		x[i] = BF16(max(0, int(largest&0x7fff)-random.IntN(20<<7)) | random.IntN(2)<<15)
	}
	x[random.IntN(len(x))] = largest
	return x
}

func TestEveryBF16AsTheLargestOfABlock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for bits := range 1 << 16 {
		x := blockWithLargest(random, BF16(bits))
		amax := math.Abs(toFloat64(BF16(bits)))
		special := math.IsNaN(amax) || math.IsInf(amax, 0)
		check := func(recipe string, codes []byte, scale float32, want func() (scale, multiplier float64)) {
			wantScale := math.NaN()
			multiplier := math.NaN()
			if !special {
				wantScale, multiplier = want()
			}
			if float64(scale) != wantScale && !(special && scale != scale) {
				t.Fatalf("%s: amax %v has the scale %v, want %v", recipe, amax, scale, wantScale)
			}
			for i, code := range codes {
				if special && code != NaNE4M3 || !special && code != nearestCode(float64(float32(toFloat64(x[i])*multiplier))) {
					t.Fatalf("%s: %v under amax %v became %#x", recipe, toFloat64(x[i]), amax, code)
				}
			}
		}
		for _, rule := range []ScaleRule{Floor, RCeil} {
			codes, scales := QuantiseMX(x, rule)
			check("MX "+string(rule), codes, scales[0].Scaling().Scale, func() (float64, float64) {
				scale := oracleScale(amax, rule)
				return scale, 1 / scale
			})
		}
		codes, scale := QuantiseRowwise(x)
		check("rowwise", codes, scale, func() (float64, float64) {
			// The published rule: an f32 quotient with its mantissa dropped.
			multiplier := float64(math.Float32frombits(math.Float32bits(448/max(float32(amax), 1e-12)) &^ (1<<23 - 1)))
			return 1 / multiplier, multiplier
		})
		a := max(amax, float64(float32(1e-4)))
		codes, scales := QuantiseBlock(x, Floor)
		check("block", codes, scales[0], func() (float64, float64) { return float64(float32(a / 448)), float64(float32(448 / a)) })
		codes, scales = QuantiseBlock(x, RCeil)
		check("block rceil", codes, scales[0], func() (float64, float64) {
			scale := oracleScale(a, RCeil)
			return scale, 1 / scale
		})
	}
}

func TestEveryBF16AsAnElementUnderEveryMXScale(t *testing.T) {
	var x []BF16
	for b := range infinity {
		x = append(x, b, b|0x8000)
	}
	codes := make([]byte, len(x))
	for s, scale := E8M0(0), 0x1p-127; s < NaNE8M0; s, scale = s+1, 2*scale {
		s.Scaling().Encode(codes, x)
		for i, code := range codes {
			if want := nearestCode(toFloat64(x[i]) / scale); code != want {
				t.Fatalf("%v under the scale %d became %#x, want %#x", toFloat64(x[i]), s, code, want)
			}
		}
	}
}
