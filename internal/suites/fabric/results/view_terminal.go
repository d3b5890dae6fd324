package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
)

var stepColumns = []view.Column{
	{Name: "round", Width: 5, Right: true}, {Name: "test", Width: 12}, {Name: "size", Width: 7, Right: true}, {Name: "QPs", Width: 3, Right: true}, {Name: "way", Width: 7}, {Name: "links", Width: 9, Right: true},
	{Name: "min", Width: 6, Right: true}, {Name: "median", Width: 6, Right: true}, {Name: "max", Width: 6, Right: true}, {Name: "threshold", Width: 17}, {Name: "slowest link", Width: 0},
}

var retestColumns = []view.Column{
	{Name: "round", Width: 5, Right: true}, {Name: "test", Width: 12}, {Name: "size", Width: 7, Right: true}, {Name: "QPs", Width: 3, Right: true}, {Name: "attempt", Width: 7, Right: true},
	{Name: "figure", Width: 6, Right: true}, {Name: "threshold", Width: 17}, {Name: "link", Width: 0},
}

// A step with more retests than this gets one row.
const mostRetestRows = 48

// A lister lists the fabric's records, a step to a row.
type lister struct {
	*view.Listing
	// stages are those listed so far. It is nil until the map of ports has been printed.
	stages       map[links.Stage]bool
	firstAttempt int
}

func newLister(l *view.Listing) view.RowFunc {
	t := &lister{Listing: l}
	if l.Stored != nil {
		t.firstAttempt = links.FirstAttempt(l.Stored)
	}
	return t.listRows
}

func (t *lister) listRows(records []record.Record) (taken int) {
	for taken < len(records) && records[taken].Suite == record.Fabric {
		taken++
	}
	// A node that is lost in another suite is no reason for the map.
	if t.stages == nil && !(t.Begun && records[taken-1].Case == record.Unreachable && records[0].Case == record.Unreachable) {
		t.stages = map[links.Stage]bool{}
		t.portMap()
	}
	f := fleet{Fleet: links.ReadPart(record.Run{Records: records[:taken]}, t.firstAttempt)}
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

func (t *lister) portMap() {
	blocks, remarks := portMap(t.Inventory, false)
	for _, b := range blocks {
		t.Heading("Ports of " + human.Join(": ", b.hosts, b.note))
		if len(b.rows) > 0 {
			t.Table(b.columns, b.rows)
		}
		for _, line := range b.leftOut {
			t.Paragraph("  ", view.Quiet, line)
		}
	}
	for _, remark := range remarks {
		t.Paragraph("  ", view.Caution, remark)
	}
}

// stepHeading is the same for both kinds of test, since they take turns in every round.
func stepHeading(step *links.Step) string {
	what := "Gbit/s, or mean latency in µs" + view.Around(", from ", step.Buffers(), "")
	if step.Attempt > 0 {
		what += ", retested alone"
	}
	return what + view.Around(" [", step.Labels, "]")
}

func stepNames(step *links.Step) []view.Cell {
	count := func(n int64) string {
		if n <= 0 {
			return ""
		}
		return fmt.Sprint(n)
	}
	return []view.Cell{{Text: count(int64(step.Round))}, {Text: step.Test}, {Text: step.Size()}, {Text: count(step.QPs)}}
}

func (t *lister) stepRow(f fleet, step *links.Step) {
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
	cells := append(stepNames(step), view.Cell{Text: way}, countCell(s))
	if s.Measured > 0 {
		cells = append(cells, view.Cell{Text: linkFigure(s.Min)}, view.Cell{Text: linkFigure(s.Median), Tone: view.Strong}, view.Cell{Text: linkFigure(s.Max)},
			gateCell(step.Series, s), view.Cell{Text: f.linkName(step.Series, s.Slowest)})
	}
	t.linkRow(stepHeading(step), stepColumns, cells)
}

func (t *lister) retestRows(f fleet, step *links.Step) {
	for _, l := range step.Links {
		t.linkRow(stepHeading(step)+", by link", retestColumns, append(stepNames(step),
			view.Cell{Text: fmt.Sprint(step.Attempt)}, figureCell(l), linkGate(step, l), view.Cell{Text: f.linkName(step.Series, l)}))
	}
}

func figureCell(l links.Link) view.Cell {
	if l.Measured() {
		return view.Cell{Text: linkFigure(l.Value), Tone: view.Strong}
	} else if l.Skipped {
		return view.Cell{Text: "none", Tone: view.Caution}
	}
	return view.Cell{Text: "error", Tone: view.Bad}
}

func linkGate(step *links.Step, l links.Link) view.Cell {
	return gateCell(step.Series, links.SpreadOf(&links.Step{Stage: step.Stage, Links: []links.Link{l}, Threshold: step.Threshold}))
}

// linkRow moves the last cell, which names a link, under the row where the terminal is too narrow for it.
func (t *lister) linkRow(heading string, columns []view.Column, cells []view.Cell) {
	const usualLinkName = 34
	last, width := len(columns)-1, usualLinkName
	for _, c := range columns {
		width += c.Width + 2
	}
	if t.Width == 0 || t.Width >= width {
		t.StartTable(record.Place{}, view.Entry{Heading: heading, Columns: columns})
		t.Row(columns, cells)
		return
	}
	t.StartTable(record.Place{}, view.Entry{Heading: heading, Columns: columns[:last]})
	if t.Row(columns, cells[:min(last, len(cells))]); len(cells) > last {
		t.Paragraph(view.Indent+"   ", view.Quiet, columns[last].Name+": "+cells[last].Text)
	}
}
