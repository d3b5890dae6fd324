package nccltests

import "testing"

// Logs are fuzzed in package intake, which reads them as a user's would be.
func FuzzSizesAndSplits(f *testing.F) {
	f.Add("1.5e3 KiB")
	f.Add("MOD 0x8")
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := ParseSize(text); err == nil && (size < 1 || size > 1<<50) {
			t.Errorf("a size of %d", size)
		}
		if split, err := ParseSplit(text); err == nil {
			if again, err := ParseSplit(split.String()); err != nil || again != split || split.Colour(5) < 0 {
				t.Errorf("%v became %v: %v", split, again, err)
			}
		}
	})
}
