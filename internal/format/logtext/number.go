package logtext

import (
	"strconv"
	"strings"
)

// ParseMeasurement reads a measurement, which is never negative, and never so large or small that a product of two could overflow.
func ParseMeasurement(text string) (float64, bool) {
	v, err := strconv.ParseFloat(text, 64)
	inRange := v == 0 || v >= 1e-30 && v <= 1e30
	if err != nil || strings.ContainsAny(text, "xX_") || !inRange {
		return 0, false
	}
	return v, true
}

// ParseCount reads a whole number that JSON keeps exactly.
func ParseCount(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return 0, false
	}
	return int64(n), true
}

// CountNumbers counts the fields that are numbers, and those of them that have a decimal point.
func CountNumbers(fields []string) (numbers, decimals int) {
	for _, field := range fields {
		if !isDigit(field[0]) {
			continue
		}
		if _, isNumber := ParseMeasurement(field); isNumber {
			numbers++
			decimals += strings.Count(field, ".")
		}
	}
	return numbers, decimals
}
