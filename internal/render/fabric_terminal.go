package render

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/render/links"
)

var stepColumns = []column{
	{"round", 5, true}, {"test", 12, false}, {"size", 7, true}, {"QPs", 3, true}, {"way", 7, false}, {"links", 9, true},
	{"min", 6, true}, {"median", 6, true}, {"max", 6, true}, {"threshold", 17, false}, {"slowest link", 0, false},
}

var retestColumns = []column{
	{"round", 5, true}, {"test", 12, false}, {"size", 7, true}, {"QPs", 3, true}, {"attempt", 7, true},
	{"figure", 6, true}, {"threshold", 17, false}, {"link", 0, false},
}

// A step with more retests than this gets one row.
const mostRetestRows = 48

func (fabric) tabulate(t *Table, records []record.Record) (taken int) {
	for taken < len(records) && records[taken].Suite == record.Fabric {
		taken++
	}
	// A node that is lost in another suite is no reason for the map.
	if t.stages == nil && !(t.begun && records[taken-1].Case == record.Unreachable && records[0].Case == record.Unreachable) {
		t.stages = map[links.Stage]bool{}
		t.portMap()
	}
	f := fleet{Fleet: links.Read(record.Run{Records: records[:taken]}, t.firstAttempt)}
	notes := f.Notes
	for _, step := range f.Steps {
		before, _ := slices.BinarySearch(notes, int(step.Links[0].Index))
		t.fabricNotes(records, notes[:before])
		if notes = notes[before:]; step.Attempt > 0 && len(step.Links) <= mostRetestRows {
			t.retestRows(f, step)
		} else {
			t.stepRow(f, step)
		}
		t.linkTroubles(f, step)
	}
	t.fabricNotes(records, notes)
	return taken
}

func (t *Table) portMap() {
	blocks, remarks := portMap(t.inventory, false)
	for _, b := range blocks {
		t.heading("Ports of " + human.Join(": ", b.hosts, b.note))
		if len(b.rows) > 0 {
			t.fitted(b.columns, b.rows)
		}
		for _, line := range b.leftOut {
			t.paragraph("  ", quiet, line)
		}
	}
	for _, remark := range remarks {
		t.paragraph("  ", caution, remark)
	}
}

// stepHeading is the same for both kinds of test, since they take turns in every round.
func stepHeading(step *links.Step) string {
	what := "Gbit/s, or mean latency in µs" + around(", from ", step.Buffers(), "")
	if step.Attempt > 0 {
		what += ", retested alone"
	}
	return what + around(" [", step.Labels, "]")
}

func stepNames(step *links.Step) []cell {
	count := func(n int64) string {
		if n <= 0 {
			return ""
		}
		return fmt.Sprint(n)
	}
	return []cell{{Text: count(int64(step.Round))}, {Text: step.Test}, {Text: step.Size()}, {Text: count(step.QPs)}}
}

func (t *Table) stepRow(f fleet, step *links.Step) {
	way := "both"
	switch {
	case step.Bidirectional:
		way = "summed"
	case step.OneWay() && t.stages[step.Stage] && step.Round > 0:
		way = "reverse"
	case step.OneWay():
		way = "one-way"
	}
	t.stages[step.Stage] = true
	s := links.SpreadOf(step)
	cells := append(stepNames(step), cell{Text: way}, countCell(s))
	if s.Measured > 0 {
		cells = append(cells, cell{Text: linkFigure(s.Min)}, cell{Text: linkFigure(s.Median), Tone: strong}, cell{Text: linkFigure(s.Max)},
			gateCell(step.Series, s), cell{Text: f.linkName(step.Series, s.Slowest)})
	}
	t.linkRow(stepHeading(step), stepColumns, cells)
}

func (t *Table) retestRows(f fleet, step *links.Step) {
	for _, l := range step.Links {
		t.linkRow(stepHeading(step)+", by link", retestColumns, append(stepNames(step),
			cell{Text: fmt.Sprint(step.Attempt)}, figureCell(l), linkGate(step, l), cell{Text: f.linkName(step.Series, l)}))
	}
}

func figureCell(l links.Link) cell {
	if l.Measured() {
		return cell{Text: linkFigure(l.Value), Tone: strong}
	} else if l.Skipped {
		return cell{Text: "none", Tone: caution}
	}
	return cell{Text: "error", Tone: bad}
}

func linkGate(step *links.Step, l links.Link) cell {
	return gateCell(step.Series, links.SpreadOf(&links.Step{Stage: step.Stage, Links: []links.Link{l}, Threshold: step.Threshold}))
}

// linkRow moves the last cell, which names a link, under the row where the terminal is too narrow for it.
func (t *Table) linkRow(heading string, columns []column, cells []cell) {
	const usualLinkName = 34
	last, width := len(columns)-1, usualLinkName
	for _, c := range columns {
		width += c.width + 2
	}
	if t.style.Width == 0 || t.style.Width >= width {
		t.headings(record.Place{}, row{heading: heading, columns: columns})
		t.cells(columns, cells)
		return
	}
	t.headings(record.Place{}, row{heading: heading, columns: columns[:last]})
	if t.cells(columns, cells[:min(last, len(cells))]); len(cells) > last {
		t.paragraph(indent+"   ", quiet, columns[last].Name+": "+cells[last].Text)
	}
}
