package human

import (
	"fmt"
	"strings"
)

// FirstFew lists up to limit names, and counts the rest: "a, b and 3 more".
func FirstFew(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// List lists all the names: "a, b and c".
func List(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// CompareNatural compares names in natural order, in which n2 comes before n10.
func CompareNatural(a, b string) int {
	const digits = "0123456789"
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	start := len(strings.TrimRight(a[:common], digits))
	digitCount := func(text string) int { return len(text) - start - len(strings.TrimLeft(text[start:], digits)) }
	if digitCount(a) > 0 && digitCount(b) > 0 && digitCount(a) != digitCount(b) {
		return digitCount(a) - digitCount(b)
	}
	return strings.Compare(a, b)
}
