package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// RecipeName gives the scale's rule only where it is not the default.
func RecipeName(r record.Record) string {
	recipe := cmp.Or(r.Params.Text(record.ParamRecipe), "no recipe")
	if scale := r.Params.Text(record.ParamScale); scale != "floor" {
		return human.Join(" ", recipe, scale)
	}
	return recipe
}

func scaledDownTag(r record.Record) string {
	if slices.Contains(r.Labels, record.LabelScaledDown) {
		return "[" + record.LabelScaledDown + "]"
	}
	return ""
}

// family is what neighbouring shapes have in common.
func family(r record.Record) string {
	split := view.Around("", r.Params.Text(record.ParamSplit), " split")
	if offsets := r.Params.Text(record.ParamOffsets); offsets != "" {
		split = "offsets " + view.FirstFew(strings.Split(offsets, ","))
	}
	tokens := ""
	if n, known := r.Params.Int(record.ParamTokens); known {
		tokens = human.Plural(n, "token")
	}
	return human.Join(", ", r.Params.Text(record.ParamModel), tokens, split)
}

// projection names a shape that --ep derived.
func projection(r record.Record) string {
	return human.Join(" ", view.Around("EP ", r.Params.Text(record.ParamEP), ""), r.Params.Text(record.ParamProjection))
}

// origin says how a shape came to be.
func origin(r record.Record) string {
	return human.Join(", ", projection(r), view.Around("in place of ", r.Details[record.DetailFullShape], ""))
}

// A standing is where a speedup's interval lies.
type standing int

const (
	faster standing = iota
	level
	slower
	noInterval
)

var standingWords = [...]string{faster: "faster", level: "no measurable difference", slower: "slower", noInterval: "no interval"}

func speedupInterval(r record.Record) (low, high float64, ok bool) {
	low, hasLow := view.Metric(r, record.Speedup+"_low")
	high, hasHigh := view.Metric(r, record.Speedup+"_high")
	return low, high, hasLow && hasHigh
}

func standingOf(r record.Record) standing {
	switch low, high, ok := speedupInterval(r); {
	case !ok:
		return noInterval
	case low > 1:
		return faster
	case high < 1:
		return slower
	}
	return level
}

// speedupText has a digit more than times, since a few percent decide here.
func speedupText(v float64) string { return fmt.Sprintf("%.3f×", v) }

// intervalText is empty for a record with no speedup.
func intervalText(r record.Record) string {
	if low, high, ok := speedupInterval(r); ok {
		return fmt.Sprintf("%.3f to %.3f", low, high)
	}
	return view.MetricText(r, record.Speedup, func(float64) string { return standingWords[noInterval] })
}

// levelText is empty unless the speedup's interval includes 1.
func levelText(r record.Record) string {
	if standingOf(r) == level {
		return standingWords[level]
	}
	return ""
}

func castShare(r record.Record) string {
	return view.Around("casts ", view.MetricText(r, record.CastFraction, human.Percent), "")
}

func decibels(v float64) string { return fmt.Sprintf("%.1f dB", v) }

// pathText names each product's path where they differ.
func pathText(r record.Record) string {
	paths := strings.Split(r.Details[record.DetailPath], ",")
	if len(paths) != 3 {
		return r.Details[record.DetailPath]
	}
	return fmt.Sprintf("Y %s, dA %s, dW %s", paths[0], paths[1], paths[2])
}

// eachPass says a thing once where both passes agree on it.
func (c contender) eachPass(text func(record.Record) string) []string {
	records := c.present()
	if first := text(records[0]); len(records) == len(passes) && first == text(records[1]) {
		return view.Distinct(records, text)
	}
	return view.Distinct(records, func(r record.Record) string { return view.Around(r.Case+": ", text(r), "") })
}
