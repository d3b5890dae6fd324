package render

import (
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

const (
	// Past mostNodesInFull, a node's suite gets one line in place of its rows.
	mostNodesInFull = 8
	// mostTroubles bounds the wrong and failed rows under that line.
	mostTroubles = 5
)

var digestColumns = []column{{"node", 16, false}, {"suite", 12, false}, {"devices", 7, true}, {"measured", 8, true}, {"figure, least to most over its devices", 44, false}, {}}

// A digest gathers one node's records of one suite.
type digest struct {
	host, suite string
	counts      map[record.Status]int
	devices     map[string]bool
	// best has each device's highest headline rate.
	best     map[string]float64
	labels   map[string][]string
	troubles []string
}

// inLane is true of a record from the suites that nodes run side by side.
func inLane(r *record.Record) bool {
	return (r.Suite == record.Roofline || r.Suite == record.Distance || r.Suite == record.GroupedGEMM) && !r.Supplied()
}

// headlineOf gives the case by which a suite is known on a line, and its rate.
func headlineOf(suite string) (name, figure, metric string, format func(float64) string) {
	switch suite {
	case record.Distance:
		return record.DRAM, "memory", record.GBytes, byteRate
	case record.GroupedGEMM:
		return record.Fwd, "best fwd", record.GFLOPs, flopRate
	}
	return "gemm", "best gemm", record.GFLOPs, flopRate
}

// digest holds a record back until its node's line is due.
func (t *Table) digest(r *record.Record) {
	key := [2]string{r.At.Host, r.Suite}
	if t.digests[key] == nil {
		// The nodes' burn-ins go on together.
		if r.Suite != record.BurnIn || len(t.held) > 0 && t.held[0].suite != record.BurnIn {
			t.Flush()
		}
		t.digests[key] = &digest{host: r.At.Host, suite: r.Suite, counts: map[record.Status]int{}, devices: map[string]bool{},
			best: map[string]float64{}, labels: map[string][]string{}}
		t.held = append(t.held, t.digests[key])
	}
	d := t.digests[key]
	if !r.IsCase() {
		// A wrong window is news that should not wait for the end.
		if told := fmt.Sprint(record.Window, r.At); r.Status == record.Wrong && !(t.section == digestHeading && t.skips[told]) {
			t.headings(record.Place{}, row{heading: digestHeading, columns: digestColumns})
			t.paragraph("  ", bad, troubleLine(r))
			t.skips[told] = true
		}
		return
	}
	status := r.CountedStatus()
	d.counts[status]++
	if name, _, rate, _ := headlineOf(r.Suite); status == record.OK {
		if d.devices[r.At.Device] = true; r.Case == name && r.Metrics[rate] > 0 {
			d.best[r.At.Device] = max(d.best[r.At.Device], r.Metrics[rate])
			d.labels[r.At.Device] = append(d.labels[r.At.Device], r.Labels...)
		}
	} else if status != record.Skipped && len(d.troubles) < mostTroubles {
		d.troubles = append(d.troubles, troubleLine(r))
	}
}

func troubleLine(r *record.Record) string {
	word, _ := outcome(r.Status)
	return human.Join(": ", word, route(*r), caseName(*r), brief(r.Reason))
}

const digestHeading = "== Each node"

// Reached says that a host's case is starting, so the lines of other nodes' suites need wait no longer.
func (t *Table) Reached(host string) {
	if len(t.held) > 0 && t.held[0].suite != record.BurnIn && t.held[0].host != host {
		t.Flush()
	}
}

// Flush prints the lines that were waiting for more records.
func (t *Table) Flush() {
	for _, d := range t.held {
		wrong, failed := d.counts[record.Wrong], d.counts[record.Error]
		if d.counts[record.OK]+wrong+failed == 0 { // the summary says what was left out
			continue
		}
		t.headings(record.Place{}, row{heading: digestHeading, columns: digestColumns})
		shortfall := cell{Text: shortfallWords(d.counts), Tone: caution}
		if wrong+failed > 0 {
			shortfall.Tone = bad
		}
		t.cells(digestColumns, []cell{
			{Text: d.host}, {Text: d.suite}, {Text: fmt.Sprint(len(d.devices))}, {Text: fmt.Sprint(d.counts[record.OK])}, {Text: d.figure()}, shortfall,
		})
		for _, trouble := range d.troubles {
			t.paragraph(indent, bad, trouble)
		}
		t.paragraph(indent[1:], bad, andMore(wrong+failed-len(d.troubles)))
	}
	t.held = nil
	clear(t.digests)
}

// figure is of the GPUs, where the node has any.
func (d *digest) figure() string {
	if len(d.best) > 1 {
		delete(d.best, "cpu")
	}
	rates := slices.Sorted(maps.Values(d.best))
	if len(rates) == 0 {
		return ""
	}
	_, name, _, format := headlineOf(d.suite)
	var labels sample
	for _, device := range slices.Sorted(maps.Keys(d.best)) {
		for _, label := range d.labels[device] {
			labels.add(label)
		}
	}
	low, high := format(rates[0]), format(rates[len(rates)-1])
	return human.Join(" ", name, low+around(" to ", unlessSame(high, low), ""), tagged(labels.names))
}
