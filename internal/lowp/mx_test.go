package lowp

import (
	"bytes"
	"math"
	"slices"
	"testing"
)

// padded returns one MX block that starts with the given values and ends in zeros.
func padded(leading ...float64) []BF16 {
	x := make([]BF16, MXBlock)
	for i, value := range leading {
		x[i] = ToBF16(float32(value))
	}
	return x
}

func TestMXKnownAnswers(t *testing.T) {
	type answer struct {
		scale E8M0
		codes string
	}
	nan := answer{255, string(bytes.Repeat([]byte{0x7f}, MXBlock))}
	for _, c := range []struct {
		leading      []float64
		floor, rceil answer
	}{
		{[]float64{0, math.Copysign(0, -1)}, answer{0, "\x00\x80"}, answer{}},
		{[]float64{1, -1, 0.5, 0.75}, answer{119, "\x78\xf8\x70\x74"}, answer{}},
		{[]float64{448, 1, -2}, answer{127, "\x7e\x38\xc0"}, answer{}},
		// The least bf16 above 448. 449 itself is not one.
		{[]float64{450, 1}, answer{127, "\x7e\x38"}, answer{128, "\x76\x30"}},
		{[]float64{480, 256, 1}, answer{127, "\x7e\x78\x38"}, answer{128, "\x77\x70\x30"}},
		// The greatest bf16 below 512. Nor is 511 one.
		{[]float64{510, -510, 3}, answer{127, "\x7e\xfe\x44"}, answer{128, "\x78\xf8\x3c"}},
		{[]float64{256, 17, 19, 21, 23}, answer{127, "\x78\x58\x5a\x5a\x5c"}, answer{}},
		{[]float64{256, 0x1p-6, 0x1p-9, 0x1p-10, 0x3p-10, -0x1p-11}, answer{127, "\x78\x08\x01\x00\x02\x80"}, answer{}},
		{[]float64{1.75, 0.1}, answer{119, "\x7e\x5d"}, answer{}},
		{[]float64{1.875, 0.1}, answer{119, "\x7e\x5d"}, answer{120, "\x77\x55"}},
		{[]float64{3.140625, -2.71875, 0.333984375}, answer{120, "\x7d\xfb\x63"}, answer{}},
		{[]float64{57344, 1, 0.125}, answer{134, "\x7e\x04\x00"}, answer{}},
		{[]float64{0x1.fep127, 0x1p119}, answer{246, "\x7e\x38"}, answer{247, "\x78\x30"}},
		{[]float64{0x1p-126, 0x1p-127, 0x1p-133}, answer{0, "\x40\x38\x08"}, answer{}},
		{[]float64{0x1p-118, 0x1p-127}, answer{1, "\x78\x30"}, answer{}},
		{[]float64{math.NaN(), 1}, nan, nan},
		{[]float64{math.Inf(1), 1}, nan, nan},
	} {
		if c.rceil == (answer{}) {
			c.rceil = c.floor
		}
		for rule, want := range map[ScaleRule]answer{Floor: c.floor, RCeil: c.rceil} {
			wantCodes := make([]byte, MXBlock)
			copy(wantCodes, want.codes)
			codes, scales := QuantiseMX(padded(c.leading...), rule)
			if scales[0] != want.scale || !bytes.Equal(codes, wantCodes) {
				t.Errorf("%v by %s: got %d: % x, want %d: % x", c.leading, rule, scales[0], codes, want.scale, want.codes)
			}
		}
	}
}

func TestKnownAnswersThatAreNotBF16(t *testing.T) {
	for _, c := range []struct {
		value    float32
		rule     ScaleRule
		exponent int
		code     byte
	}{{449, Floor, 0, 0x7e}, {449, RCeil, 1, 0x76}, {511, Floor, 0, 0x7e}, {511, RCeil, 1, 0x78}} {
		e := c.rule.exponent(c.value)
		scaled := c.value * powerScaling(e).Multiplier
		if e != c.exponent || ToE4M3(scaled) != c.code || ToE4M3(-scaled) != c.code|0x80 {
			t.Errorf("%+v: got 2^%d and %#x", c, e, ToE4M3(scaled))
		}
	}
}

func TestBlocksCountFromTheStartAndTheLastIsShort(t *testing.T) {
	x := slices.Concat(padded(1), padded(math.NaN()), padded(), padded(4), padded(1024)[:3])
	codes, scales := QuantiseMX(x, Floor)
	if len(codes) != len(x) || !slices.Equal(scales, []E8M0{119, 255, 0, 121, 129}) || codes[0] != 0x78 || codes[128] != 0x78 {
		t.Errorf("MX gave the scales %v and the codes % x", scales, codes)
	}
	codes, blocks := QuantiseBlock(x, RCeil)
	if len(blocks) != 2 || blocks[0] == blocks[0] || blocks[1] != 4 || codes[127] != NaNE4M3 || codes[128] != 0x78 {
		t.Errorf("blocks of 128 gave the scales %v and the codes % x", blocks, codes)
	}
}
