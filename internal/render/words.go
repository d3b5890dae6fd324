package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// around puts words on either side of a text, unless it is empty.
func around(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

func unlessZero(n int, text string) string {
	if n == 0 {
		return ""
	}
	return text
}

func unlessSame(text, other string) string {
	if text == other {
		return ""
	}
	return text
}

func capitalised(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// brief cuts a reason that quotes a whole log.
func brief(text string) string {
	const most = 400
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

const few = 6

func firstFew(names []string) string { return human.FirstFew(names, few) }

func andMore(n int) string { return unlessZero(max(n, 0), fmt.Sprintf(" and %d more", n)) }

// stopsAt says where a list was cut.
func stopsAt(most, of int, what string) string {
	return unlessZero(max(of-most, 0), fmt.Sprintf("These are the first %d of %d %s.", most, of, what))
}

// hostList is in Slurm's notation, with as many hosts as fit a line or two.
func hostList(hosts []string) string {
	const room = 160
	shown, list := len(hosts), hostlist.Compress(hosts)
	for len(list) > room && shown > 1 {
		shown = shown * 3 / 4
		list = hostlist.Compress(hosts[:shown])
	}
	return list + andMore(len(hosts)-shown)
}

// placeList folds the hosts that share a device.
func placeList(places []record.Place) string {
	var lists []string
	for _, alike := range partition.By(places, func(p record.Place) string { return p.Device }) {
		lists = append(lists, human.Join(" ", hostList(distinct(alike, func(p record.Place) string { return p.Host })), alike[0].Device))
	}
	return firstFew(lists)
}

func flopRate(giga float64) string { return human.SI(giga*1e9, "FLOP/s") }

func byteRate(giga float64) string { return human.SI(giga*1e9, "B/s") }

func times(ratio float64) string {
	if ratio >= 0.1 && ratio < 1 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return human.Number(ratio) + "×"
}

// plainNumber rounds only a fraction's far digits, since the metric's meaning is not known.
func plainNumber(v float64) string {
	if math.Abs(v) >= 1e5 && math.Abs(v) < 1e15 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 5, 64)
}

func wholeUnits(unit string) func(float64) string {
	return func(v float64) string { return strings.TrimSpace(fmt.Sprintf("%.0f %s", v, unit)) }
}
