package matrixmarket

import (
	"fmt"
	"strings"
	"testing"
)

// longArray spans several chunks and read buffers. Its entry number i holds i, on line i+3.
func longArray(side int, ending string) string {
	text := fmt.Appendf(nil, "%s%d %d\n", banner("array integer general"), side, side)
	for i := range side * side {
		text = fmt.Appendf(text, "%d%*s\n", i, 50+i%7, "")
	}
	return strings.ReplaceAll(string(text), "\n", ending)
}

func TestALongFileKeepsOrderAndLineNumbers(t *testing.T) {
	const side = 150
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		text := longArray(side, ending)
		m, err := Read(strings.NewReader(text), ampleBytes)
		if err != nil {
			t.Fatal(err)
		}
		checkCSR(t, m)
		for i, v := range m.Values {
			if want := i/side + i%side*side; v != float64(want) {
				t.Fatalf("%q: value %d is %v, want %d", ending, i, v, want)
			}
		}
		corrupt := func(with string) string { return strings.Replace(text, "17777 ", with, 1) }
		for want, bad := range map[string]string{
			`line 17780: value "x"`:          corrupt("x ") + "y",
			"line 17780: this is binary":     corrupt("\x00"),
			"line 17780: the line is longer": corrupt(strings.Repeat("7", maxLineBytes+1)),
			"line 22502: the file ends":      corrupt(""),
			"line 22503: more entries":       text + "1",
		} {
			if _, err := Read(strings.NewReader(bad), ampleBytes); err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("%q: got %v, want %s", ending, err, want)
			}
		}
	}
}

func TestACRLFAcrossTwoReadsEndsOneLine(t *testing.T) {
	if advance, _, _ := scanTextLines([]byte("1\r"), false); advance != 0 {
		t.Errorf("the line ended at %d, before its LF could arrive", advance)
	}
	if advance, _, _ := scanTextLines([]byte("1\r\n2\r"), false); advance != 3 {
		t.Errorf("the line ends at %d, want 3", advance)
	}
}

func TestTruncatedGzipIsReported(t *testing.T) {
	zipped := gzipped(longArray(100, "\n"))
	for keep := 5; keep < len(zipped); keep += len(zipped) / 23 {
		if _, err := Read(strings.NewReader(zipped[:keep]), ampleBytes); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("first %d bytes: got %v", keep, err)
		}
	}
}
