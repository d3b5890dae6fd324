package view

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file has small helpers that format text for reports. Many return "" for nothing to say, which human.Join then drops.

// NotApplicable is shown in place of a number that does not apply.
const NotApplicable = "n/a"

// Few is how many names a list gives before it counts the rest.
const Few = 6

// WrapUnlessEmpty puts a prefix and a suffix on a text, unless it is empty.
func WrapUnlessEmpty(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

// UnlessZero returns the text, or "" if n is 0.
func UnlessZero(n int, text string) string {
	if n == 0 {
		return ""
	}
	return text
}

// UnlessSame returns the text, or "" if it equals the other.
func UnlessSame(text, other string) string {
	if text == other {
		return ""
	}
	return text
}

// Capitalised puts a first letter from a to z in upper case.
func Capitalised(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// Brief cuts a long text, such as a reason that quotes a whole log.
func Brief(text string) string {
	const maxRunes = 400
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return text
}

// FirstFew lists the first Few names, and counts the rest.
func FirstFew(names []string) string { return human.FirstFew(names, Few) }

// AndMore is " and n more", or "" unless n is positive.
func AndMore(n int) string { return UnlessZero(max(n, 0), fmt.Sprintf(" and %d more", n)) }

// CutNote says that only the first `limit` of a list's items are shown, or is "" if all of them are.
func CutNote(limit, total int, what string) string {
	return UnlessZero(max(total-limit, 0), fmt.Sprintf("These are the first %d of %d %s.", limit, total, what))
}

// Tagged puts labels in square brackets, or is "" for none.
func Tagged(labels []string) string { return WrapUnlessEmpty("[", strings.Join(labels, ", "), "]") }

// HostList is in Slurm's notation, with as many hosts as fit a line or two.
func HostList(hosts []string) string {
	const maxLength = 160
	shown := len(hosts)
	list := hostlist.Compress(hosts)
	for len(list) > maxLength && shown > 1 {
		shown = shown * 3 / 4
		list = hostlist.Compress(hosts[:shown])
	}
	return list + AndMore(len(hosts)-shown)
}

// PlaceName is a host and its device, as in "n01 mlx5_0".
func PlaceName(at record.Place) string { return human.Join(" ", at.Host, at.Device) }

// PlaceList names places, with one host list for those that share a device's name.
func PlaceList(places []record.Place) string {
	var lists []string
	for _, same := range partition.By(places, func(p record.Place) string { return p.Device }) {
		hosts := Distinct(same, func(p record.Place) string { return p.Host })
		lists = append(lists, human.Join(" ", HostList(hosts), same[0].Device))
	}
	return FirstFew(lists)
}

// DeviceTitle is a device's place and model.
func DeviceTitle(at record.Place, device record.Device) string {
	return cmp.Or(human.Join(": ", PlaceName(at), device.Model), "Unnamed device")
}

// FLOPRate formats a rate that is given in GFLOP/s.
func FLOPRate(giga float64) string { return human.SI(giga*1e9, "FLOP/s") }

// ByteRate formats a rate that is given in GB/s.
func ByteRate(giga float64) string { return human.SI(giga*1e9, "B/s") }

// Times formats a ratio, as in "1.50×".
func Times(ratio float64) string {
	if ratio >= 0.1 && ratio < 1 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return human.Number(ratio) + "×"
}

// PlainNumber formats a number whose meaning is not known. It keeps five significant digits, or all of a larger whole part.
func PlainNumber(v float64) string {
	if math.Abs(v) >= 1e5 && math.Abs(v) < 1e15 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 5, 64)
}

// WholeUnits returns a format that rounds to a whole number, and adds the unit.
func WholeUnits(unit string) func(float64) string {
	return func(v float64) string { return strings.TrimSpace(fmt.Sprintf("%.0f %s", v, unit)) }
}
