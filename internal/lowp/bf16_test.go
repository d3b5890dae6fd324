package lowp

import (
	"math"
	"testing"
)

func TestEveryBF16RoundTripsAndTiesGoToEven(t *testing.T) {
	for bits := range uint32(1 << 16) {
		b := BF16(bits)
		x := b.Float32()
		if x != x {
			if got := ToBF16(x).Float32(); got == got {
				t.Fatalf("NaN %#x became %v", bits, got)
			}
			continue
		}
		if math.IsInf(float64(x), 0) {
			continue
		}
		for low, want := range map[uint32]BF16{0: b, 0x7fff: b, 0x8000: b + b&1, 0x8001: b + 1} {
			if got := ToBF16(math.Float32frombits(bits<<16 | low)); got != want {
				t.Fatalf("%#08x became %#04x, want %#04x", bits<<16|low, got, want)
			}
		}
	}
	if got := ToBF16(math.Float32frombits(0x7f800001)).Float32(); got == got {
		t.Errorf("a NaN with only low bits became %v", got)
	}
}
