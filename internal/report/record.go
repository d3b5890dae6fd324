package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// metric finds nothing in a record that is not ok: a wrong answer has no speed.
func metric(r result.Record, name string) (float64, bool) {
	if v, ok := r.Metrics[name]; ok && finite(v) && r.Status == result.OK {
		return v, true
	}
	return 0, false
}

// shown is a metric in words, or "" if it is absent.
func shown(r result.Record, name string, format func(float64) string) string {
	if v, ok := metric(r, name); ok {
		return format(v)
	}
	return ""
}

// around puts words on either side of a text, unless it is empty.
func around(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

const (
	unsettledMark   = "~"
	unsettledLegend = "~ did not settle: the 95% interval of the median stayed wider than 1%."
)

func unsettled(r result.Record) bool {
	return r.Status == result.OK && r.Details[result.DetailSettled] == "no"
}

// marked flags a figure that did not settle.
func marked(r result.Record, figure string) string {
	if unsettled(r) {
		return around(unsettledMark, figure, "")
	}
	return figure
}

// outcome words a status other than ok.
func outcome(status result.Status) (string, tone) {
	switch status {
	case result.Wrong:
		return "wrong result", bad
	case result.Skipped:
		return "not tested", caution
	}
	return cmp.Or(string(status), "no status"), bad
}

func tagged(labels []string) string    { return around("[", strings.Join(labels, ", "), "]") }
func labelTags(r result.Record) string { return tagged(r.Labels) }

func placeName(at result.Place) string { return human.Join(" ", at.Host, at.Device) }

func deviceTitle(at result.Place, device result.Device) string {
	return cmp.Or(human.Join(": ", placeName(at), device.Model), "Unnamed device")
}

func paramList(params result.Params) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		pairs = append(pairs, name+"="+params.Text(name))
	}
	return strings.Join(pairs, " ")
}

func without(params result.Params, names ...string) result.Params {
	params = maps.Clone(params)
	for _, name := range names {
		delete(params, name)
	}
	return params
}

// filter copies each item once, since a fleet's records are many and large. It returns nil for none.
func filter[T any](items []T, keep func(T) bool) (kept []T) {
	var indexes []int32
	for i := range items {
		if keep(items[i]) {
			indexes = append(indexes, int32(i))
		}
	}
	kept = slices.Grow(kept, len(indexes))
	for _, i := range indexes {
		kept = append(kept, items[i])
	}
	return kept
}

// distinct lists the texts that are not empty, each once, in the order they first appear.
func distinct[T any](items []T, text func(T) string) (texts []string) {
	for _, group := range partition.By(items, text) {
		if t := text(group[0]); t != "" {
			texts = append(texts, t)
		}
	}
	return texts
}
