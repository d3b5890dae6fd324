package lowp

import (
	"math"
	"testing"
)

func TestMinifloatKnownValues(t *testing.T) {
	for _, c := range []struct {
		format Minifloat
		bits   uint16
		value  float64
	}{
		{Half, 0x3c00, 1}, {Half, 0x7bff, 65504}, {Half, 0x0001, 0x1p-24}, {Half, 0xfc00, math.Inf(-1)},
		{E4M3, 0x7e, 448}, {E4M3, 0x01, 0x1p-9}, {E4M3, 0xb8, -1}, {E5M2, 0x7b, 57344}, {E5M2, 0x01, 0x1p-16}, {E5M2, 0x7c, math.Inf(1)},
	} {
		value := c.format.Value(c.bits)
		bits := c.format.Bits(c.value)
		if value != c.value || bits != c.bits {
			t.Errorf("%+v: got %v and %#x", c, value, bits)
		}
	}
	keepsNaN := math.IsNaN(E4M3.Value(0x7f)) && math.IsNaN(Half.Value(Half.Bits(math.NaN())))
	if !keepsNaN || E4M3.Bits(1e9) != 0x7e || Half.Bits(65520) != 0x7c00 {
		t.Error("NaN or overflow is wrong")
	}
}

func TestEveryMinifloatRoundTripsAndTiesGoToEven(t *testing.T) {
	for _, m := range []Minifloat{Half, BFloat16, E4M3, E5M2} {
		for bits := range m.overflowBits() - 1 {
			value := m.Value(bits)
			next := m.Value(bits + 1)
			if m.Bits(value) != bits || m.Bits(-value) != bits|m.signBit() || m.Bits((value+next)/2) != bits+bits&1 {
				t.Fatalf("%+v: %#x is %v", m, bits, value)
			}
			if m == BFloat16 && float64(BF16(bits).Float32()) != value {
				t.Fatalf("%#x is %v as a BF16, and %v here", bits, BF16(bits).Float32(), value)
			}
		}
	}
}
