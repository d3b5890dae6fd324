package nccltests

import "testing"

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"8": 8, "1.5K": 1536, "8G": 8 << 30, "8gb": 8 << 30, "8 GiB": 8 << 30, "1e3": 1000, "2.9": 2, "8B": 0, "1T": 0, "-1": 0, "0": 0, "1e999": 0, "": 0,
	} {
		if got, err := ParseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: %d, %v", text, got, err)
		}
	}
}

func TestSplits(t *testing.T) {
	for text, want := range map[string]int{"MOD 8": 5, "%010": 3, "div 8": 1, "AND 0x6": 4, "| 0b10": 15, "DIV 0": -1, "XOR 1": -1, "MOD": -1} {
		if split, err := ParseSplit(text); (err != nil) != (want < 0) || err == nil && split.Colour(13) != want {
			t.Errorf("%q: %v, %v", text, split, err)
		}
	}
}
