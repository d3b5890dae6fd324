package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	groupedgemm "ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/view"
)

// levelRatio is the least ratio of times that tells two choices apart. EPs are timed one after another, so drift counts.
const levelRatio = 1.03

// recommendations has a sentence for each pass and count of tokens of one layer.
func recommendations(records []record.Record) (sentences []string) {
	timed := partition.Filter(records, func(r record.Record) bool { return r.Status == record.OK && record.TimeMetric.Of(&r) > 0 })
	work := func(r record.Record) string { return fmt.Sprint(r.Case, paramsOf(r).Tokens) }
	for _, choices := range partition.By(timed, work) {
		sentences = append(sentences, recommend(choices))
	}
	return sentences
}

// hasRealSpeed is false where a time leaves out the network, or is of ranks that took turns on one device.
func hasRealSpeed(r record.Record) bool {
	sharesDevice := slices.Contains(r.Labels, record.LabelSharedGPU) || slices.Contains(r.Labels, record.LabelOversubscribed)
	return !sharesDevice && !isLowerBound(r)
}

// isLowerBound is true of a projection that takes the network to cost too little, or nothing.
func isLowerBound(r record.Record) bool {
	return slices.Contains(r.Labels, LabelNoLinks) || slices.Contains(r.Labels, LabelNodeLinks)
}

// recommend chooses among the EPs and recipes that did the same work on each rank. A lower bound can only be mentioned beside a real time.
func recommend(choices []record.Record) string {
	slices.SortStableFunc(choices, func(a, b record.Record) int { return cmp.Compare(timeOf(a), timeOf(b)) })
	trusted := partition.Filter(choices, hasRealSpeed)
	if len(trusted) == 0 {
		return choose(choices) + "."
	}
	sentence := choose(trusted)
	if bounds := partition.Filter(choices, isLowerBound); len(bounds) > 0 {
		sentence += fmt.Sprintf("; %s would have at most %s that rate", choiceName(bounds[0]), view.Times(timeOf(trusted[0])/timeOf(bounds[0])))
	}
	return sentence + "."
}

// choose names the first of the choices, which are in order of time, or those that are level with it.
func choose(choices []record.Record) string {
	best := choices[0]
	start := fmt.Sprintf("For %s at %s a rank, ", best.Case, human.Plural(paramsOf(best).Tokens, "token"))
	rate := human.Number(metricsOf(best).TokensPerSecond) + " tokens/s a rank"
	level := partition.Filter(choices, func(r record.Record) bool { return isLevel(best, r) })
	switch {
	case len(choices) == 1:
		return start + choiceName(best) + " gives " + rate
	case len(level) > 1:
		smallest := slices.MinFunc(level, func(a, b record.Record) int { return cmp.Compare(metricsOf(a).MemoryBytes, metricsOf(b).MemoryBytes) })
		var names []string
		for _, r := range level {
			names = append(names, choiceName(r))
		}
		return fmt.Sprintf("%sthese are level at about %s: %s; %s needs the least memory, %s",
			start, rate, view.FirstFew(names), choiceName(smallest), memoryText(metricsOf(smallest).MemoryBytes))
	}
	next := choices[1]
	sentence := fmt.Sprintf("%suse %s: %s in %s, %s the rate of %s", start, choiceName(best), rate,
		memoryText(metricsOf(best).MemoryBytes), view.Times(timeOf(next)/timeOf(best)), choiceName(next))
	if batches := metricsOf(best).PaysFrom; batches > 1 {
		sentence += fmt.Sprintf(", but bf16 if the weights change more often than every %.0f micro-batches", batches)
	}
	return sentence
}

func timeOf(r record.Record) float64 { return record.TimeMetric.Of(&r) }

// isLevelWithBF16 reports whether the interval of a recipe's speedup includes 1.
func isLevelWithBF16(r record.Record) bool {
	low, high := SpeedupMetric.Interval(&r)
	return low <= 1 && high >= 1
}

// isLevel reports whether a choice is within noise of the fastest, or within levelRatio of it.
// A recipe and the bf16 that took turns with it are told apart by the speedup's interval, and any other two by those of their times.
func isLevel(fastest, other record.Record) bool {
	if timeOf(other) < levelRatio*timeOf(fastest) {
		return true
	}
	for _, pair := range [][2]record.Record{{fastest, other}, {other, fastest}} {
		recipe, baseline := pair[0], pair[1]
		tookTurns := groupedgemm.IsBF16(baseline) && paramsOf(baseline).Ranks == paramsOf(recipe).Ranks
		if low, _ := SpeedupMetric.Interval(&recipe); tookTurns && low > 0 {
			return isLevelWithBF16(recipe)
		}
	}
	_, high := record.TimeMetric.Interval(&fastest)
	low, _ := record.TimeMetric.Interval(&other)
	return low > 0 && low <= high
}

func choiceName(r record.Record) string {
	p := paramsOf(r)
	return human.Join(" ", fmt.Sprintf("EP %d with %s", p.Ranks, p.Recipe), view.Tagged(explainedLabels(r)))
}
