package human

import (
	"fmt"
	"strings"
)

// FirstFew lists up to few names, and counts the rest.
func FirstFew(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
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

// Naturally orders names so that n2 comes before n10.
func Naturally(a, b string) int {
	const digits = "0123456789"
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	start := len(strings.TrimRight(a[:same], digits))
	length := func(text string) int { return len(text) - start - len(strings.TrimLeft(text[start:], digits)) }
	if length(a) > 0 && length(b) > 0 && length(a) != length(b) {
		return length(a) - length(b)
	}
	return strings.Compare(a, b)
}
