package rdma

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var digitsOrNot = regexp.MustCompile(`\d+|\D+`)

// naturally orders names as people do, with a run of digits taken as one number.
func naturally(a, b string) int {
	return slices.CompareFunc(digitsOrNot.FindAllString(a, -1), digitsOrNot.FindAllString(b, -1), func(x, y string) int {
		if isDigit(x[0]) && isDigit(y[0]) {
			return cmp.Or(len(x)-len(y), strings.Compare(x, y))
		}
		return strings.Compare(x, y)
	})
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func byName(a, b Port) int { return cmp.Or(naturally(a.Device, b.Device), a.Number-b.Number) }
