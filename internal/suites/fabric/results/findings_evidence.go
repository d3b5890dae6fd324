package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/links"
)

// This file words the symptom and the evidence of a conclusion, which names the port or path that explains some bad measurements.
// A group is all the measurements of one test at one size. Its median is the baseline for each of them.

// symptom gives a conclusion's measurement beside the baseline: "96 Gbit/s receiving, peers 390".
// detail says more of what was measured, such as "on all 8 ports", and may be empty.
func (f *linkAnalysis) symptom(c blame.Conclusion, detail string) string {
	group := f.Group(c.Group)
	direction := directionOf(c)
	// The first group is the run's main test, which needs no naming.
	if group != f.Groups[0] {
		detail = human.Join(" ", detail, "in "+testName(group.Example))
	}
	sameScale, oneWay := splitByScale(group, c.Slow)
	values := linkValues(sameScale)
	peers := group.Median()
	// Where the group sums both directions, a fault in one of them shows best in the one-way retests.
	if retests := linkValues(oneWay); retests != nil && (direction != "" || values == nil) {
		values = retests
		peers /= 2
	} else if group.IsLatency() {
		direction = "latency"
	} else if direction == "" && record.ParamsAs[Params](group.Example).IsBidirectional() {
		direction = "both ways"
	}
	if values == nil {
		return failureSymptom(c, human.Join(" ", directionOf(c), detail), group)
	}
	metric := metricOf(group.Example)
	value := measure.Median(values)
	context := human.Join(" ", direction, detail)
	// A port that is as fast as its peers can still miss the user's threshold.
	threshold, hasThreshold := group.Example.Threshold()
	isNearPeers := math.Abs(value-peers) < group.Tolerance*peers
	if hasThreshold && isNearPeers && peers == group.Median() {
		return judge.Versus(metric, value, context, "threshold", threshold)
	}
	return judge.Versus(metric, value, context, "peers", peers)
}

// failureSymptom is the symptom of a conclusion whose tests gave no result.
func failureSymptom(c blame.Conclusion, context string, group *linkpeers.LinkGroup) string {
	symptom := human.Join(" ", human.Plural(len(c.Failed), "failed test"), context)
	if c.Confirmed {
		symptom = human.Join(" ", "no traffic", context)
	}
	if group.Median() == 0 {
		return symptom
	}
	return symptom + ", peers " + withUnit(group.Example, group.Median())
}

// directionOf names the one direction in which a port is bad, or returns "".
func directionOf(c blame.Conclusion) string {
	switch {
	case c.OnlySending:
		return "sending"
	case c.OnlyReceiving:
		return "receiving"
	}
	return ""
}

// splitByScale separates the records that are on the group's own scale from the one-way retests of a group that sums both directions.
func splitByScale(group *linkpeers.LinkGroup, records []*record.Record) (sameScale, oneWay []*record.Record) {
	isSummed := func(r *record.Record) bool { return r.Params.Text("bidirectional") == "true" }
	for _, r := range records {
		if isSummed(group.Example) && !isSummed(r) {
			oneWay = append(oneWay, r)
		} else {
			sameScale = append(sameScale, r)
		}
	}
	return sameScale, oneWay
}

func (f *linkAnalysis) evidence(c blame.Conclusion) []string {
	group := f.Group(c.Group)
	bad := slices.Concat(c.Slow, c.Failed)
	lines := []string{
		baselineEvidence(group, c.Slow),
		listLinksMarkingRetests("partners tried", bad, f.Screening),
		listLinks("fine on retest", c.Good),
	}
	if len(c.Failed) > 0 {
		lines = append(lines, "error: "+cmp.Or(c.Failed[0].Problem(), c.Failed[0].Impossible()))
	}
	if fromHost, _ := group.FromHost(c); fromHost != nil && c.Kind == blame.Device {
		lines = append(lines, listLinks("from host memory", []*record.Record{fromHost}))
	}
	lines = append(lines, f.counters(bad, c.At), f.hardware(c.At))
	if bad[0].Imported() {
		lines = append(lines, judge.RawOutput(bad, (*record.Record).LogPath))
	} else if f.manifest.Version != "" {
		lines = append(lines, judge.RawOutput(bad, func(r *record.Record) string { return record.LinkLog(r.At, *r.Peer) }))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// baselineEvidence words the slow results beside the baseline and the limits.
func baselineEvidence(group *linkpeers.LinkGroup, slow []*record.Record) string {
	example := group.Example
	sameScale, _ := splitByScale(group, slow)
	values := linkValues(sameScale)
	text := pointName(example) + ": no result"
	if len(values) > 0 {
		text = pointName(example) + ": " + withUnit(example, measure.Median(values))
	}
	if len(values) > 1 {
		text += fmt.Sprintf(", the median of %d results", len(values))
	}
	if group.Median() == 0 {
		return text + "; no other link gave one either"
	}
	standard := "a fleet median"
	if group.Baseline.Inherited {
		standard = "the failed run's median"
	}
	text += fmt.Sprintf(", against %s of %s and a limit of %s", standard, human.Number(group.Median()), human.Number(group.Limit()))
	if limit, gated := example.Threshold(); gated {
		text += "; the threshold is " + human.Number(limit)
	}
	if ceiling, known := example.Metrics[record.CeilingGBits]; known {
		text += "; the ceiling is " + human.Number(ceiling)
	}
	return text
}

// pointName names a test with its size and settings.
func pointName(r *record.Record) string {
	params := record.ParamsAs[Params](r)
	kind := links.ParseTest(r.Case)
	parts := []string{r.Case, human.Bytes(float64(params.Bytes))}
	if params.QPs > 0 && !kind.IsLatency {
		parts = append(parts, human.Plural(params.QPs, kind.Connection()))
	}
	if params.IsBidirectional() {
		parts = append(parts, "both directions summed")
	}
	labels := slices.DeleteFunc(slices.Clone(r.Labels), func(label string) bool { return label == kind.Transport })
	return strings.Join(slices.Concat(parts, labels), ", ")
}

// testName is pointName with only the test and its size.
func testName(r *record.Record) string {
	return r.Case + " " + human.Bytes(float64(record.ParamsAs[Params](r).Bytes))
}

// metricOf returns the metric that a link's test measures.
func metricOf(r *record.Record) record.Metric {
	if links.ParseTest(r.Case).IsLatency {
		return record.LinkLatencyMetric
	}
	return record.LinkRateMetric
}

func withUnit(r *record.Record, value float64) string { return metricOf(r).Format(value) }

func linkValues(records []*record.Record) (values []float64) {
	for _, r := range records {
		if value, measured := r.LinkValue(); measured && r.Status == record.OK {
			values = append(values, value)
		}
	}
	return values
}

// route names the two ends of a link.
func route(r *record.Record) string {
	if links.ParseTest(r.Case).IsLatency || r.Params.Text("bidirectional") == "true" {
		return fmt.Sprintf("%v with %v", r.At, *r.Peer)
	}
	return fmt.Sprintf("%v to %v", r.At, *r.Peer)
}

// listLinks lists each link once, with its results.
func listLinks(label string, records []*record.Record) string {
	return listLinksMarkingRetests(label, records, math.MaxInt)
}

// listLinksMarkingRetests lists each link once, with its results, and marks those of later attempts than the first.
func listLinksMarkingRetests(label string, records []*record.Record, firstAttempt int) string {
	if len(records) == 0 {
		return ""
	}
	links := judge.Map(partition.By(records, route), func(same []*record.Record) string {
		return route(same[0]) + " (" + strings.Join(judge.Map(same, func(r *record.Record) string {
			text := "error"
			if r.Status == record.OK {
				value, _ := r.LinkValue()
				text = human.Number(value)
			}
			if r.Details[linkpeers.DetailLoad] == linkpeers.LoadReduced {
				text += " under less load"
			} else if r.Attempt > firstAttempt {
				text += " alone"
			}
			return text
		}), ", ") + ")"
	})
	return label + ": " + human.FirstFew(links, 10)
}

// counters quotes the last change on each end that has one.
func (f *linkAnalysis) counters(bad []*record.Record, blamed []record.Place) string {
	var changes []string
	quoted := map[record.Place]bool{}
	for _, blamedOnly := range []bool{true, false} {
		for _, r := range slices.Backward(bad) {
			changeAt := [2]string{r.Details[record.DetailCounters], r.Details[record.DetailPeerCounters]}
			for i, at := range []record.Place{r.At, *r.Peer} {
				change := changeAt[i]
				if change != "" && !quoted[at] && (!blamedOnly || slices.Contains(blamed, at)) {
					quoted[at] = true
					changes = append(changes, fmt.Sprintf("%v (%s)", at, change))
				}
			}
		}
	}
	switch {
	case len(changes) > 0:
		return "counters that rose during a slow result: " + human.FirstFew(changes, 4)
	case f.manifest.Version != "":
		return "no error counter rose on either end"
	}
	return ""
}

// hardware lists what the inventory says of some ports, or returns "".
func (f *linkAnalysis) hardware(places []record.Place) string {
	var ports []string
	for _, at := range places {
		var facts []string
		for _, fact := range [][2]string{
			{"PCI ", record.FactPCI}, {"", record.FactPCIe}, {"", record.FactRate}, {"firmware ", record.FactFirmware},
			{"address ", record.FactAddress}, {"GPU ", record.FactGPUPCI}, {"NUMA node ", record.FactNUMA},
		} {
			if value := f.fact(at, fact[1]); value != "" {
				facts = append(facts, fact[0]+value)
			}
		}
		if location := f.Tree.Locate(at); location.Port > 0 {
			facts = append(facts, fmt.Sprintf("port %d of switch %s", location.Port, location.Leaf.Name))
		} else if location.Leaf != nil {
			facts = append(facts, "under switch "+location.Leaf.Name)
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
