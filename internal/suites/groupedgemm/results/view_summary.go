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

// This file averages a device's grouped GEMM results over the shapes, as summary cards, which package view calls tiles.
// A recipe is a number format with its scaling, such as bf16 or mxfp8. A pass is the forward GEMM alone, or with both gradients.

const (
	meansNote   = "Geometric means over the shapes."
	speedupNote = "A speedup is over the fastest bf16 path, with every cast counted. " +
		"A shape is faster or slower only if its 95% interval excludes 1. Means leave out the speedups that are too noisy."
	emulationNote = "An emulated recipe was multiplied in a wider format: " +
		"its accuracy is the recipe's, and its speed is not that of FP8 hardware."
)

// A summary is a device's results averaged over the shapes. The terminal and the page both show it.
type summary struct {
	heading, note string
	// speedups has a card for each FP8 recipe and pass. bf16Rates has one for each bf16 implementation and pass.
	speedups, bf16Rates []view.Tile
}

func (d deviceResults) summary() summary {
	s := summary{speedups: speedupCards(d.records), bf16Rates: bf16RateCards(d.records)}
	if len(s.speedups) == 0 {
		s.heading = "How fast is grouped bf16 on " + d.name
		s.note = meansNote
		return s
	}
	s.heading = "Does low precision pay on " + d.name
	s.note = meansNote + " " + speedupNote
	if slices.Contains(view.AllLabels(d.records), LabelEmulated) {
		s.note += " " + emulationNote
	}
	return s
}

func (s summary) cards() []view.Tile { return slices.Concat(s.speedups, s.bf16Rates) }

// speedupCards returns the mean speedup of each quantising recipe in each pass, where it has one.
func speedupCards(all []record.Record) (cards []view.Tile) {
	bf16 := partition.Filter(all, IsBF16)
	for _, recipe := range partition.By(partition.Filter(all, isQuantised), RecipeName) {
		for _, pass := range passes {
			records := inPass(recipe, pass)
			speedup := meanSpeedupText(records, Speedup)
			if speedup == "" {
				continue
			}
			notes := []string{conclusionText(records), rangeAndCastsText(records), accuracyText(records, inPass(bf16, pass))}
			if precast := precastText(records...); precast != "" {
				notes = append(notes, precast)
			}
			cards = append(cards, view.Tile{
				Name:  RecipeName(recipe[0]) + " " + pass,
				Value: speedup,
				Notes: notes,
				Tags:  view.AllLabels(records),
			})
		}
	}
	return cards
}

// conclusionText answers whether a recipe beats bf16, and counts the shapes by where their intervals lie.
func conclusionText(records []record.Record) string {
	var counts [len(significanceNames)]int
	compared := partition.Filter(records, hasSpeedup)
	for _, r := range compared {
		counts[significanceOf(r)]++
	}
	answer := "on some shapes"
	switch {
	case counts[faster] == len(records):
		answer = "yes"
	case counts[noDifference]+counts[slower] == len(records):
		answer = "no"
	case counts[faster] == 0:
		answer = "not known"
	}
	var parts []string
	for i, count := range counts {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%v on %d", significance(i), count))
		}
	}
	if missing := len(records) - len(compared); missing > 0 {
		parts = append(parts, fmt.Sprintf("no result on %d", missing))
	}
	return fmt.Sprintf("%s: %s of %s", answer, strings.Join(parts, ", "), human.Plural(len(records), "shape"))
}

// rangeAndCastsText lists the least and greatest speedups, the mean share of the time spent casting the operands to FP8, how mxfp8
// was multiplied (see DetailPath), and the speedup over the vendor's library with the casts left out.
func rangeAndCastsText(records []record.Record) string {
	extremes := ""
	if speedups := metricValues(withSteadyRatio(records, Speedup), Speedup); len(speedups) > 1 {
		extremes = "from " + formatSpeedup(slices.Min(speedups)) + " to " + formatSpeedup(slices.Max(speedups))
	}
	casts := view.WrapUnlessEmpty("casts ", meanText(records, CastFraction, human.Percent), "")
	var paths []string
	for _, list := range view.Distinct(records, func(r record.Record) string { return r.Details[DetailPath] }) {
		paths = append(paths, strings.Split(list, ",")...)
	}
	slices.Sort(paths)
	return human.Join(", ", extremes, casts, strings.Join(slices.Compact(paths), " and "), productsOverVendorText(records...))
}

// accuracyText gives a recipe's signal to quantisation noise ratio (SQNR) on its worst shape, and bf16's for comparison.
func accuracyText(records, bf16 []record.Record) string {
	sqnrs := metricValues(records, SQNR)
	if len(sqnrs) == 0 {
		return ""
	}
	least := slices.Min(sqnrs)
	relativeError := math.Pow(10, -least/20)
	text := fmt.Sprintf("least SQNR %s (%s error)", formatDecibels(least), human.Percent(relativeError))
	if bf16SQNRs := metricValues(bf16, SQNR); len(bf16SQNRs) > 0 {
		text += ", bf16's " + formatDecibels(slices.Min(bf16SQNRs))
	}
	return text
}

// bf16RateCards returns the mean rate of each bf16 implementation in each pass.
func bf16RateCards(all []record.Record) (cards []view.Tile) {
	bf16 := partition.Filter(all, IsBF16)
	for _, pass := range passes {
		for _, records := range partition.By(inPass(bf16, pass), rowName) {
			rates := metricValues(records, record.GFLOPs)
			if len(rates) == 0 {
				continue
			}
			cards = append(cards, view.Tile{
				Name:  rowName(records[0]) + " " + pass,
				Value: view.FLOPRate(geometricMean(rates)),
				Notes: []string{human.Join(", ", human.Plural(len(rates), "shape"), overVendorText(records...))},
				Tags:  view.AllLabels(records),
			})
		}
	}
	return cards
}

// metricValues returns a metric of each record that has it.
func metricValues(records []record.Record, metric string) (values []float64) {
	for _, r := range records {
		if value, known := view.Metric(r, metric); known {
			values = append(values, value)
		}
	}
	return values
}

// meanText formats a metric's geometric mean. It is "" if no record has the metric.
func meanText(records []record.Record, metric string, format func(float64) string) string {
	if values := metricValues(records, metric); len(values) > 0 {
		return format(geometricMean(values))
	}
	return ""
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
