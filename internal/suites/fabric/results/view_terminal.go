package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
)

// This file prints the terminal's table of links. A step is the links that were measured at once, with one test and size.
// A stage identifies a step, by its round, attempt, test and size.

// stageColumns start both of the terminal's tables. stageCells fills them.
var stageColumns = []view.Column{
	{Name: "round", Width: 5, Right: true},
	{Name: "test", Width: 12},
	{Name: "size", Width: 7, Right: true},
	{Name: "QPs", Width: 3, Right: true},
}

var stepColumns = slices.Concat(stageColumns, []view.Column{
	{Name: "way", Width: 7},
	{Name: "links", Width: 9, Right: true},
	{Name: "min", Width: 6, Right: true},
	{Name: "median", Width: 6, Right: true},
	{Name: "max", Width: 6, Right: true},
	{Name: "threshold", Width: 17},
	{Name: "slowest link"},
})

var retestColumns = slices.Concat(stageColumns, []view.Column{
	{Name: "attempt", Width: 7, Right: true},
	{Name: "result", Width: 6, Right: true},
	{Name: "threshold", Width: 17},
	{Name: "link"},
})

// maxRetestRows bounds the retests of a step that get a row each. A step with more gets one row.
const maxRetestRows = 48

// A lister prints the fabric's records in the terminal as they arrive, a step to a row.
type lister struct {
	*view.Listing
	// stages are those listed so far. It is nil until the map of ports has been printed.
	stages map[links.Stage]bool
}

func newLister(l *view.Listing) view.RowFunc {
	t := &lister{Listing: l}
	return t.listRows
}

// listRows prints the fabric records at the start of records, and returns how many those are.
func (t *lister) listRows(records []record.Record) (taken int) {
	for taken < len(records) && records[taken].Suite == record.Fabric {
		taken++
	}
	// The map of ports comes before the first row, but not because a node was lost in another suite.
	onlyLostNodes := t.Begun && records[0].Case == record.Unreachable && records[taken-1].Case == record.Unreachable
	if t.stages == nil && !onlyLostNodes {
		t.stages = map[links.Stage]bool{}
		t.printPortMap()
	}
	f := fleet{Fleet: links.Read(record.Run{Records: records[:taken]})}
	notes := f.Notes
	for _, step := range f.Steps {
		before, _ := slices.BinarySearch(notes, int(step.Links[0].Index))
		t.printNotes(records, notes[:before])
		notes = notes[before:]
		load := f.Record(step.Links[0]).Details[linkpeers.DetailLoad]
		ofManyLinks := load == linkpeers.LoadReduced || load == linkpeers.LoadFull
		if step.Attempt > 0 && len(step.Links) <= maxRetestRows && !ofManyLinks {
			t.retestRows(f, step)
		} else {
			t.stepRow(f, step)
		}
		t.printFailures(f, step)
		t.printWarnings(f, step)
	}
	t.printNotes(records, notes)
	return taken
}

func (t *lister) printPortMap() {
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

// stepHeading returns the heading of a step's table. It is the same for bandwidth and latency, since they alternate in every round.
func (f fleet) stepHeading(step *links.Step) string {
	what := "Gbit/s, or mean latency in µs" + view.WrapUnlessEmpty(", from ", step.Buffers(), "")
	switch load := f.Record(step.Links[0]).Details[linkpeers.DetailLoad]; {
	case load == linkpeers.LoadReduced:
		what += ", repeated under less load"
	case load == linkpeers.LoadFull:
		what += ", with every uplink under load"
	case step.Attempt > 0:
		what += ", retested alone"
	}
	return what + view.WrapUnlessEmpty(" [", step.Labels, "]")
}

func stageCells(step *links.Step) []view.Cell {
	count := func(n int64) string {
		if n <= 0 {
			return ""
		}
		return fmt.Sprint(n)
	}
	return []view.Cell{{Text: count(int64(step.Round))}, {Text: step.Test}, {Text: step.Size()}, {Text: count(step.QPs)}}
}

func (t *lister) stepRow(f fleet, step *links.Step) {
	direction := "both"
	switch {
	case step.Bidirectional:
		direction = "summed"
	case step.OneWay() && t.stages[step.Stage] && step.Round > 0:
		direction = "reverse"
	case step.OneWay():
		direction = "one-way"
	}
	t.stages[step.Stage] = true
	s := links.SpreadOf(step)
	cells := append(stageCells(step), view.Cell{Text: direction}, countCell(s))
	if s.Measured > 0 {
		cells = append(cells,
			view.Cell{Text: formatResult(s.Min)},
			view.Cell{Text: formatResult(s.Median), Tone: view.Strong},
			view.Cell{Text: formatResult(s.Max)},
			thresholdCell(step.Series, s),
			view.Cell{Text: f.linkName(step.Series, s.Slowest)})
	}
	t.linkRow(f.stepHeading(step), stepColumns, cells)
}

func (t *lister) retestRows(f fleet, step *links.Step) {
	for _, l := range step.Links {
		cells := append(stageCells(step),
			view.Cell{Text: fmt.Sprint(step.Attempt)},
			resultCell(l),
			linkThresholdCell(step, l),
			view.Cell{Text: f.linkName(step.Series, l)})
		t.linkRow(f.stepHeading(step)+", by link", retestColumns, cells)
	}
}

// resultCell shows one link's result, or that it has none.
func resultCell(l links.Link) view.Cell {
	switch {
	case l.Measured():
		return view.Cell{Text: formatResult(l.Value), Tone: view.Strong}
	case l.Skipped:
		return view.Cell{Text: "none", Tone: view.Caution}
	}
	return view.Cell{Text: "error", Tone: view.Bad}
}

// linkThresholdCell is the thresholdCell of a single link.
func linkThresholdCell(step *links.Step, l links.Link) view.Cell {
	alone := &links.Step{Stage: step.Stage, Links: []links.Link{l}, Threshold: step.Threshold}
	return thresholdCell(step.Series, links.SpreadOf(alone))
}

// linkRow prints a row whose last column names a link. That goes under the row where the terminal is too narrow for it.
func (t *lister) linkRow(heading string, columns []view.Column, cells []view.Cell) {
	const typicalLinkNameWidth = 34
	width := typicalLinkNameWidth
	for _, c := range columns {
		width += c.Width + 2
	}
	if t.Width == 0 || t.Width >= width {
		t.StartTable(record.Place{}, view.Entry{Heading: heading, Columns: columns})
		t.Row(columns, cells)
		return
	}
	last := len(columns) - 1
	t.StartTable(record.Place{}, view.Entry{Heading: heading, Columns: columns[:last]})
	t.Row(columns, cells[:min(last, len(cells))])
	if len(cells) > last {
		t.Paragraph(view.Indent+"   ", view.Quiet, columns[last].Name+": "+cells[last].Text)
	}
}
