// Package human writes numbers and other people's text for a person to read.
package human

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode"
)

// Number formats v with three significant digits, or with all of its whole digits if it has more.
func Number(v float64) string {
	size := math.Abs(v)
	switch {
	case v == 0:
		return "0"
	case size < 0.001 || size >= 1e9 || math.IsNaN(v):
		return strconv.FormatFloat(v, 'g', 3, 64)
	default:
		decimals := 2 - int(math.Floor(math.Log10(threeDigits(size))))
		return strconv.FormatFloat(v, 'f', max(decimals, 0), 64)
	}
}

// ShortNumber is Number without trailing zeros, for a sentence: "96" and not "96.0".
func ShortNumber(v float64) string {
	text := Number(v)
	if !strings.Contains(text, ".") || strings.Contains(text, "e") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func threeDigits(v float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	return rounded
}

// withPrefix returns v in units of the SI prefix that suits it. It rounds before it chooses, so that 999.7 G becomes 1.00 T.
func withPrefix(v float64) (float64, string) {
	prefixes := []string{"p", "n", "µ", "m", "", "k", "M", "G", "T", "P", "E"}
	for i, prefix := range prefixes {
		if size := threeDigits(math.Abs(v)); size >= math.Pow10(3*i-12) && size < math.Pow10(3*i-9) {
			return v / math.Pow10(3*i-12), prefix
		}
	}
	return v, ""
}

// SI is a measurement with a decimal prefix: "3.09 TB/s".
func SI(v float64, unit string) string {
	v, prefix := withPrefix(v)
	return Number(v) + " " + prefix + unit
}

// Round is SI without trailing zeros, for an axis: "10 GB/s".
func Round(v float64, unit string) string {
	v, prefix := withPrefix(v)
	return strconv.FormatFloat(v, 'g', 3, 64) + " " + prefix + unit
}

// Microseconds is a time in the unit that suits it.
func Microseconds(us float64) string {
	if us >= 1e6 {
		return Number(us/1e6) + " s"
	}
	return SI(us/1e6, "s")
}

// Percent formats a fraction as a percentage, with one decimal below 10%.
func Percent(fraction float64) string {
	switch {
	case fraction > 0 && fraction < 0.0005:
		return "<0.1%"
	case fraction > 0 && fraction < 0.0995:
		return fmt.Sprintf("%.1f%%", 100*fraction)
	}
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

// Count formats n exactly. A large power of two is written as one: "2^26".
func Count(n int64) string {
	if n >= 1<<17 && n&(n-1) == 0 {
		return fmt.Sprintf("2^%d", bits.TrailingZeros64(uint64(n)))
	}
	return strconv.FormatInt(n, 10)
}

// Bytes is a message's size, which by custom has a binary prefix: "64 KiB".
func Bytes(n float64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
	for n >= 1023.5 && len(units) > 1 {
		n = n / 1024
		units = units[1:]
	}
	return strconv.FormatFloat(math.Round(n*100)/100, 'g', 4, 64) + " " + units[0]
}

// Plural is "1 thread" or "2 threads".
func Plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Printable escapes the characters that could move a terminal's cursor, reorder a line or break an XML file.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
