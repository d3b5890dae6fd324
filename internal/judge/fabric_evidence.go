package judge

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// ailment follows the name of what is blamed.
func ailment(c blame.Conclusion) string {
	text := "is slow"
	switch {
	case len(figures(c.Slow)) == 0:
		text = "carries no traffic"
	case c.Like.Latency():
		text = "has a high latency"
	}
	switch {
	case c.OnlySending:
		text += " when it sends"
	case c.OnlyReceiving:
		text += " when it receives"
	}
	return text
}

func (f *fabric) evidence(c blame.Conclusion) []string {
	lines := []string{againstExpectation(c), routes("partners tried", c.Slow, f.firstAttempt), labelled("fine on retest", c.Good)}
	if i := slices.IndexFunc(c.Slow, func(r *result.Record) bool { return r.Status == result.Error }); i >= 0 {
		lines = append(lines, "error: "+c.Slow[i].Problem())
	}
	if c.FromHost != nil {
		lines = append(lines, labelled("from host memory", []*result.Record{c.FromHost}))
	}
	lines = append(lines, f.counters(c), f.hardware(c.At))
	if f.manifest.Version != "" && len(c.Slow) > 0 {
		lines = append(lines, rawOutput(c.Slow, func(r *result.Record) string { return result.LinkLog(r.At, *r.Peer) }))
	}
	if len(c.Slow) > 0 && c.Slow[0].Imported() {
		lines = append(lines, rawOutput(c.Slow, func(r *result.Record) string { return r.Details[result.DetailImportedFrom] }))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func againstExpectation(c blame.Conclusion) string {
	example := c.Like.Example
	// A retest of a summed figure is one-way, and so on another scale.
	alike := slices.DeleteFunc(slices.Clone(c.Slow), func(r *result.Record) bool {
		return r.Params.Text("bidirectional") != example.Params.Text("bidirectional")
	})
	text := pointName(example) + ": no figure"
	if values := figures(alike); len(values) > 0 {
		if text = pointName(example) + ": " + withUnit(example, measure.Median(values)); len(values) > 1 {
			text += fmt.Sprintf(", the median of %d figures", len(values))
		}
	}
	if c.Like.Median() == 0 {
		return text + "; no other link gave one either"
	}
	text += fmt.Sprintf(", against a fleet median of %s and a limit of %s", human.Figure(c.Like.Median()), human.Figure(c.Like.Limit()))
	if limit, gated := example.Threshold(); gated {
		text += "; the threshold is " + human.Figure(limit)
	}
	if ceiling, known := example.Metrics[result.CeilingGBits]; known {
		text += "; the ceiling is " + human.Figure(ceiling)
	}
	return text
}

func pointName(r *result.Record) string {
	bytes, _ := r.Params.Int("bytes")
	words := []string{r.Case, human.Bytes(float64(bytes))}
	if qps, given := r.Params.Int("qps"); given && !result.IsLatency(r.Case) {
		words = append(words, human.Plural(qps, map[bool]string{false: "QP", true: "stream"}[strings.HasPrefix(r.Case, "tcp")]))
	}
	if r.Params.Text("bidirectional") == "true" {
		words = append(words, "both directions summed")
	}
	labels := slices.DeleteFunc(slices.Clone(r.Labels), func(label string) bool { return strings.HasPrefix(r.Case, label+"_") })
	return strings.Join(slices.Concat(words, labels), ", ")
}

func withUnit(r *result.Record, figure float64) string {
	if result.IsLatency(r.Case) {
		return human.Figure(figure) + " µs"
	}
	return human.Figure(figure) + " Gbit/s"
}

func figures(records []*result.Record) (values []float64) {
	for _, r := range records {
		if figure, measured := r.Figure(); measured && r.Status == result.OK {
			values = append(values, figure)
		}
	}
	return values
}

func route(r *result.Record) string {
	if result.IsLatency(r.Case) || r.Params.Text("bidirectional") == "true" {
		return fmt.Sprintf("%v with %v", r.At, *r.Peer)
	}
	return fmt.Sprintf("%v to %v", r.At, *r.Peer)
}

// labelled is routes with no figure marked.
func labelled(label string, records []*result.Record) string {
	return routes(label, records, math.MaxInt)
}

// routes lists each link once, with its figures, and marks those of later attempts than the first.
func routes(label string, records []*result.Record, firstAttempt int) string {
	if len(records) == 0 {
		return ""
	}
	links := each(partition.By(records, route), func(same []*result.Record) string {
		return route(same[0]) + " (" + strings.Join(each(same, func(r *result.Record) string {
			text := "error"
			if figure, _ := r.Figure(); r.Status == result.OK {
				text = human.Figure(figure)
			}
			if r.Attempt > firstAttempt {
				text += " alone"
			}
			return text
		}), ", ") + ")"
	})
	return label + ": " + human.FirstFew(links, 10)
}

// counters quotes the last change on each end that has one.
func (f *fabric) counters(c blame.Conclusion) string {
	var changes []string
	quoted := map[result.Place]bool{}
	for _, blamedOnly := range []bool{true, false} {
		for _, r := range slices.Backward(c.Slow) {
			for i, at := range []result.Place{r.At, *r.Peer} {
				change := r.Details[[]string{result.DetailCounters, result.DetailPeerCounters}[i]]
				if change != "" && !quoted[at] && (!blamedOnly || slices.Contains(c.At, at)) {
					quoted[at], changes = true, append(changes, fmt.Sprintf("%v (%s)", at, change))
				}
			}
		}
	}
	switch {
	case len(changes) > 0:
		return "counters that rose during a slow figure: " + human.FirstFew(changes, 4)
	case f.manifest.Version != "":
		return "no error counter rose on either end"
	}
	return ""
}

func (f *fabric) hardware(places []result.Place) string {
	var ports []string
	for _, at := range places {
		var facts []string
		for _, fact := range [][2]string{
			{"PCI ", result.FactPCI}, {"", result.FactPCIe}, {"", result.FactRate}, {"firmware ", result.FactFirmware},
			{"address ", result.FactAddress}, {"GPU ", result.FactGPUPCI}, {"NUMA node ", result.FactNUMA},
		} {
			if value := f.fact(at, fact[1]); value != "" {
				facts = append(facts, fact[0]+value)
			}
		}
		if facts != nil {
			ports = append(ports, fmt.Sprintf("%v (%s)", at, strings.Join(facts, ", ")))
		}
	}
	if ports == nil {
		return ""
	}
	return "hardware: " + human.FirstFew(ports, 8)
}
