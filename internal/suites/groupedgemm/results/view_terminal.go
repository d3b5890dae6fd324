package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// The columns are torchao's, with a rate after each pass's three.
var (
	passColumns    = []view.Column{{Name: "bf16 µs", Width: 7, Right: true}, {Name: "scaled µs", Width: 9, Right: true}, {Name: "speedup", Width: 7, Right: true}, {Name: "TFLOP/s", Width: 7, Right: true}}
	groupedColumns = slices.Concat([]view.Column{{Name: "M,N,K,G", Width: 18}, {Name: "recipe", Width: 11}}, passColumns, passColumns)
	passesLine     = strings.Repeat(" ", 35) + "------------- fwd_bwd --------------  --------------- fwd ----------------"
)

func listRows(t *view.Listing, records []record.Record) (taken int) {
	first := records[0]
	if !HasShape(first) {
		return t.AddRecord(first, view.WholeDeviceEntry(caseName(first)))
	}
	for key := shapeKey(first); taken < len(records) && HasShape(records[taken]) && shapeKey(records[taken]) == key; {
		taken++
	}
	heading := human.Join(" ", human.Join(", ", "Grouped GEMM", family(first)), scaledDownTag(first))
	t.StartTable(first.At, view.Entry{ByDevice: true, Heading: heading, Caption: passesLine, Columns: groupedColumns})
	t.Paragraph("  ", view.Quiet, view.Around("", origin(first), ":"))
	for _, c := range contenders(records[:taken]) {
		addContender(t, c)
	}
	return taken
}

func addContender(t *view.Listing, c contender) {
	records := c.present()
	cells := []view.Cell{{Text: records[0].GroupedShape()}, {Text: contenderName(records[0])}}
	if name := cells[1].Text; view.TextWidth(name) > groupedColumns[1].Width {
		cells[1].Text = records[0].Params.Text(record.ParamRecipe) // the notes give the rule
	}
	for _, r := range c {
		cells = append(cells, passCells(r)...)
	}
	t.Row(groupedColumns, cells)

	for _, r := range view.Filter(records, func(r record.Record) bool { return view.IsOK(r) && !IsBF16(r) }) {
		t.Paragraph(fmt.Sprintf("%s%-9s", view.Indent, human.Printable(r.Case)), view.Quiet, passNote(r))
	}
	rule := view.UnlessSame(contenderName(records[0]), cells[1].Text)
	t.Paragraph(view.Indent, view.Quiet, human.Join(" ", rule, view.Tagged(view.AllLabels(records))))
	for _, failure := range c.eachPass(view.FailureText) {
		if skipped := !slices.ContainsFunc(records, func(r record.Record) bool { return r.Status != record.Skipped }); !skipped {
			t.Paragraph(view.Indent, view.Bad, failure)
		} else if !t.Shown[failure] {
			t.Shown[failure] = true
			t.Paragraph(view.Indent, view.Caution, failure)
		}
	}
	for _, warning := range c.eachPass(view.WarningText) {
		t.Paragraph(view.Indent, view.Caution, "warning: "+warning)
	}
}

func passCells(r record.Record) []view.Cell {
	cells := make([]view.Cell, len(passColumns))
	own := 1
	if IsBF16(r) {
		own = 0
	}
	cells[0].Text = view.MetricText(r, record.BF16TimeUS, human.Number)
	cells[own].Text = view.MarkUnsettled(r, view.MetricText(r, record.TimeUS, human.Number))
	cells[2] = view.Cell{Text: view.MetricText(r, record.Speedup, speedupText), Tone: view.Strong}
	cells[3].Text = view.MetricText(r, record.GFLOPs, teraflops)
	if r.Suite != "" && !view.IsOK(r) {
		_, colour := view.Outcome(r.Status)
		cells[own] = view.Cell{Text: string(r.Status), Tone: colour}
	}
	return cells
}

// teraflops keeps a tiny shape's rate within its column.
func teraflops(giga float64) string {
	if 0 < giga && giga < 1 {
		return "<0.001"
	}
	return human.Number(giga / 1e3)
}

func passNote(r record.Record) string {
	return human.Join(", ", levelText(r), intervalText(r), view.Around("over ", r.Details[record.DetailAgainst], " bf16"),
		castShare(r), view.Around("SQNR ", view.MetricText(r, record.SQNR, decibels), ""), pathText(r))
}

func summarise(t *view.Text, in view.Input) {
	chosen := in.SelectDevices(record.GroupedGEMM)
	defer t.ModelGroups(chosen.Groups)
	for _, s := range studies(chosen.Runs) {
		tiles := append(s.answers(), s.baselines()...)
		if len(tiles) == 0 {
			continue
		}
		heading, note := s.question()
		t.Heading(heading + chosen.Role(s.RunDevice) + view.Around(" (", s.model, ")"))
		columns := []view.Column{{}, {Width: 12, Right: true}, {}}
		for _, tile := range tiles {
			columns[0].Width = max(columns[0].Width, view.TextWidth(human.Printable(tile.Name)))
		}
		for _, tile := range tiles {
			t.Row(columns, []view.Cell{{Text: tile.Name}, {Text: tile.Value, Tone: view.Strong}, {Text: human.Join(" ", tile.Notes[0], view.Tagged(tile.Tags))}})
			t.Paragraph(view.Indent, view.Quiet, human.Join("; ", tile.Notes[1:]...))
		}
		t.Paragraph("  ", view.Quiet, note)
	}
}
