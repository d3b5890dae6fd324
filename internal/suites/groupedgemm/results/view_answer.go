package results

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// values are a metric's, from the records that have it.
func values(records []record.Record, name string) (found []float64) {
	for _, r := range records {
		if v, ok := view.Metric(r, name); ok {
			found = append(found, v)
		}
	}
	return found
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}

// across is a statistic of a metric in words, or "" if no record has it.
func across(records []record.Record, name string, statistic func([]float64) float64, format func(float64) string) string {
	if found := values(records, name); len(found) > 0 {
		return format(statistic(found))
	}
	return ""
}

func (s study) pass(name string, bf16 bool) []record.Record {
	return view.Filter(s.records, func(r record.Record) bool { return r.Case == name && IsBF16(r) == bf16 })
}

// answers are a tile for each quantising recipe and pass that has a speedup.
func (s study) answers() (tiles []view.Tile) {
	for _, recipe := range partition.By(view.Filter(s.records, func(r record.Record) bool { return !IsBF16(r) }), RecipeName) {
		for _, pass := range passes {
			records := study{records: recipe}.pass(pass, false)
			if speedup := across(records, record.Speedup, geometricMean, speedupText); speedup != "" {
				notes := []string{pays(records), spread(records), accuracy(records, s.pass(pass, true))}
				tiles = append(tiles, view.Tile{Name: RecipeName(recipe[0]) + " " + pass, Value: speedup, Notes: notes, Tags: view.AllLabels(records)})
			}
		}
	}
	return tiles
}

// pays counts the shapes by where their intervals lie.
func pays(records []record.Record) string {
	var counts [len(standingWords)]int
	compared := view.Filter(records, func(r record.Record) bool { _, ok := view.Metric(r, record.Speedup); return ok })
	for _, r := range compared {
		counts[standingOf(r)]++
	}
	answer := "on some shapes"
	switch {
	case counts[faster] == len(records):
		answer = "yes"
	case counts[faster] == 0 && counts[level]+counts[slower] == len(records):
		answer = "no"
	case counts[faster] == 0:
		answer = "not known"
	}
	var tallies []string
	for standing, n := range counts {
		tallies = append(tallies, view.UnlessZero(n, fmt.Sprintf("%s on %d", standingWords[standing], n)))
	}
	missing := len(records) - len(compared)
	tallies = append(tallies, view.UnlessZero(missing, fmt.Sprintf("no figure on %d", missing)))
	return fmt.Sprintf("%s: %s of %s", answer, human.Join(", ", tallies...), human.Plural(len(records), "shape"))
}

func spread(records []record.Record) string {
	extremes := ""
	if speedups := values(records, record.Speedup); len(speedups) > 1 {
		extremes = "from " + speedupText(slices.Min(speedups)) + " to " + speedupText(slices.Max(speedups))
	}
	paths := view.Distinct(records, func(r record.Record) string { return r.Details[record.DetailPath] })
	paths = slices.Compact(slices.Sorted(strings.SplitSeq(strings.Join(paths, ","), ",")))
	return human.Join(", ", extremes, view.Around("casts ", across(records, record.CastFraction, geometricMean, human.Percent), ""),
		strings.Join(paths, " and "))
}

// accuracy is the worst shape's, beside that of bf16.
func accuracy(records, bf16 []record.Record) string {
	least := values(records, record.SQNR)
	if len(least) == 0 {
		return ""
	}
	noise := human.Percent(math.Pow(10, -slices.Min(least)/20))
	return fmt.Sprintf("least SQNR %s (%s error)", decibels(slices.Min(least)), noise) +
		view.Around(", bf16's ", across(bf16, record.SQNR, slices.Min, decibels), "")
}

// baselines say how fast each bf16 path is.
func (s study) baselines() (tiles []view.Tile) {
	for _, pass := range passes {
		for _, records := range partition.By(s.pass(pass, true), contenderName) {
			if rate := across(records, record.GFLOPs, geometricMean, view.FLOPRate); rate != "" {
				note := human.Join(", ", human.Plural(len(values(records, record.GFLOPs)), "shape"),
					view.Around("", across(records, record.SpeedupOverVendor, geometricMean, speedupText), " "+view.ImplVendor))
				tiles = append(tiles, view.Tile{Name: contenderName(records[0]) + " " + pass, Value: rate, Notes: []string{note}, Tags: view.AllLabels(records)})
			}
		}
	}
	return tiles
}

// question heads a study's figures, and the note says what they are.
func (s study) question() (heading, note string) {
	if len(s.answers()) == 0 {
		return "How fast is grouped bf16 on " + s.name, "Geometric means over the shapes."
	}
	note = "Geometric means over the shapes. A speedup is over the fastest bf16 path, with every cast counted. A shape is faster or slower only if its 95% interval excludes 1."
	if slices.Contains(view.AllLabels(s.records), record.LabelEmulated) {
		note += " An emulated recipe was multiplied in a wider format: its accuracy is the recipe's, and its speed is not that of FP8 hardware."
	}
	return "Does low precision pay on " + s.name, note
}
