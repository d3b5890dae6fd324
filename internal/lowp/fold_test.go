package lowp

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFoldEveryCodeAtEverySpread(t *testing.T) {
	const top = 127 + FoldRange
	for spread := range top + 1 {
		for code := range 256 {
			if code&0x7f == NaNE4M3 {
				continue
			}
			exact := math.Ldexp(float64(FromE4M3(byte(code))), -spread)
			codes := make([]byte, MXBlock+1)
			codes[0] = 0x78
			codes[MXBlock] = byte(code)
			folded, scale, allowed := Fold(codes, []E8M0{top, E8M0(top - spread)})
			want := nearestCode(exact)
			unchanged := e4m3Magnitudes[want&0x7f] == math.Abs(exact)
			if scale != top || folded[0] != 0x78 || folded[MXBlock] != want || allowed != (spread <= 5 || unchanged) {
				t.Fatalf("%#x, %d below: got %#x under %d, allowed %v", code, spread, folded[MXBlock], scale, allowed)
			}
		}
	}
}

func TestFoldIsAllowedOnlyWithinItsBounds(t *testing.T) {
	for name, c := range map[string]struct {
		first, second []float64
		allowed       bool
	}{
		"changed, at the bound":     {[]float64{256}, []float64{8, 0x1p-14}, true},
		"changed, past the bound":   {[]float64{256}, []float64{4, 0x1p-14}, false},
		"unchanged, far past it":    {[]float64{256}, []float64{0x1p-9}, true},
		"a zero block":              {[]float64{256}, nil, true},
		"all zero":                  {[]float64{math.Copysign(0, -1)}, nil, true},
		"the largest scale":         {[]float64{0x1p68}, nil, true},
		"too large a scale":         {[]float64{0x1p69}, nil, false},
		"the least scale":           {[]float64{0x1p-52}, nil, true},
		"too small a scale":         {[]float64{0x1p-53}, nil, false},
		"not zero, with scale zero": {[]float64{0x1p-130}, nil, false},
		"NaN":                       {[]float64{1}, []float64{math.NaN()}, false},
		"infinity":                  {[]float64{math.Inf(-1)}, []float64{1}, false},
	} {
		folded, scale, allowed := Fold(QuantiseMX(slices.Concat(padded(c.first...), padded(c.second...)), Floor))
		if allowed != c.allowed {
			t.Errorf("%s: allowed is %v", name, allowed)
		}
		isNaN := name == "NaN" || name == "infinity"
		if isNaN != (scale == NaNE8M0) || isNaN != (bytes.Count(folded, []byte{NaNE4M3}) == len(folded)) {
			t.Errorf("%s: got %d: % x", name, scale, folded)
		}
	}
}

// decodeExactAndFolded quantises a vector to MXFP8, and returns its values with the block scales (exact)
// and after Fold has replaced them by one scale.
func decodeExactAndFolded(length int, element func(k int) float64) (exact, folded []float64, allowed bool) {
	x := make([]BF16, length)
	for k := range x {
		x[k] = ToBF16(float32(element(k)))
	}
	codes, scales := QuantiseMX(x, Floor)
	moved, scale, allowed := Fold(codes, scales)
	for k := range x {
		exact = append(exact, math.Ldexp(float64(FromE4M3(codes[k])), scales[k/MXBlock].Exponent()))
		folded = append(folded, math.Ldexp(float64(FromE4M3(moved[k])), scale.Exponent()))
	}
	return exact, folded, allowed
}

// The test uses the worst case: each block has one large element, and the others are small enough for Fold to round them.
func TestFoldSpreadIsTheLastWithinAQuarterOfTheTolerance(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, spread := range []int{FoldSpread, FoldSpread + 1} {
		exact, folded, allowed := decodeExactAndFolded(200*MXBlock, func(k int) float64 {
			switch {
			case k == 0:
				return math.Ldexp(256, spread)
			case k%MXBlock == 0:
				return 256
			}
			return math.Ldexp(random.Float64(), spread-8)
		})
		var change, norm float64
		for k := MXBlock; k < len(exact); k++ {
			change = math.Hypot(change, folded[k]-exact[k])
			norm = math.Hypot(norm, exact[k])
		}
		if within := spread == FoldSpread; allowed != within || (change/norm < 0x1p-11) != within {
			t.Errorf("%d below: blocks change by %.2g, and allowed is %v", spread, change/norm, allowed)
		}
	}
}

func TestFoldingErrorOfAProduct(t *testing.T) {
	const depth = 7168
	random := rand.New(rand.NewPCG(5, 6))
	normal := func(int) float64 { return random.NormFloat64() }
	student := func(int) float64 {
		return normal(0) / math.Hypot(math.Hypot(normal(0), normal(0)), normal(0)) * math.Sqrt(3)
	}
	scaled := func(factor float64, where func(k int) bool) func(int) float64 {
		return func(k int) float64 {
			if where(k) {
				return factor * normal(k)
			}
			return normal(k)
		}
	}
	for _, c := range []struct {
		name  string
		a, w  func(k int) float64
		pairs int
		about float64
	}{
		{"normal", normal, normal, 24, 2e-7},
		// Rare rows make most of this error.
		{"Student's t", student, student, 512, 5e-6},
		{"a few large columns", scaled(100, func(k int) bool { return k%1000 == 7 }), normal, 24, 1e-5},
		{
			"opposed blocks",
			scaled(0x1p12, func(k int) bool { return k/MXBlock%2 == 0 }),
			scaled(0x1p12, func(k int) bool { return k/MXBlock%2 == 1 }),
			24,
			3e-2,
		},
	} {
		var change, norm float64
		refused := 0
		for range c.pairs {
			a, foldedA, allowedA := decodeExactAndFolded(depth, c.a)
			w, foldedW, allowedW := decodeExactAndFolded(depth, c.w)
			// With random signs, the squares of a sum's terms add up to the mean of its square.
			for k := range depth {
				term := a[k] * w[k]
				moved := foldedA[k]*foldedW[k] - a[k]*w[k]
				change += moved * moved
				norm += term * term
			}
			if !allowedA || !allowedW {
				refused++
			}
		}
		if got := math.Sqrt(change / norm); got < c.about/3 || got > 3*c.about {
			t.Errorf("%s: the error is %.2g, want about %.2g", c.name, got, c.about)
		}
		if c.name == "normal" && refused > 0 || c.about > 2e-3 && refused < c.pairs {
			t.Errorf("%s: the guard refused %d of %d", c.name, refused, c.pairs)
		}
	}
}
