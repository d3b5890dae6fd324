package render

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// The columns are torchao's, with a rate after each pass's three.
var (
	passColumns    = []column{{"bf16 µs", 7, true}, {"scaled µs", 9, true}, {"speedup", 7, true}, {"TFLOP/s", 7, true}}
	groupedColumns = slices.Concat([]column{{"M,N,K,G", 18, false}, {"recipe", 11, false}}, passColumns, passColumns)
	passesLine     = strings.Repeat(" ", 35) + "------------- fwd_bwd --------------  --------------- fwd ----------------"
)

func (grouped) tabulate(t *Table, records []record.Record) (taken int) {
	first := records[0]
	if !isGrouped(first) {
		return t.addRow(first, wholeDeviceRow(first))
	}
	for key := shapeKey(first); taken < len(records) && isGrouped(records[taken]) && shapeKey(records[taken]) == key; {
		taken++
	}
	heading := human.Join(" ", human.Join(", ", "Grouped GEMM", family(first)), scaledDownTag(first))
	t.headings(first.At, row{byDevice: true, heading: heading, over: passesLine, columns: groupedColumns})
	t.paragraph("  ", quiet, around("", origin(first), ":"))
	for _, c := range contenders(records[:taken]) {
		t.addContender(c)
	}
	return taken
}

func (t *Table) addContender(c contender) {
	records := c.present()
	cells := []cell{{Text: records[0].GroupedShape()}, {Text: contenderName(records[0])}}
	if name := cells[1].Text; textWidth(name) > groupedColumns[1].width {
		cells[1].Text = records[0].Params.Text(record.ParamRecipe) // the notes give the rule
	}
	for _, r := range c {
		cells = append(cells, passCells(r)...)
	}
	t.cells(groupedColumns, cells)

	for _, r := range filter(records, func(r record.Record) bool { return isOK(r) && !isBF16(r) }) {
		t.paragraph(fmt.Sprintf("%s%-9s", indent, human.Printable(r.Case)), quiet, passNote(r))
	}
	rule := unlessSame(contenderName(records[0]), cells[1].Text)
	t.paragraph(indent, quiet, human.Join(" ", rule, tagged(allLabels(records))))
	for _, failure := range c.eachPass(failureText) {
		if skipped := !slices.ContainsFunc(records, func(r record.Record) bool { return r.Status != record.Skipped }); !skipped {
			t.paragraph(indent, bad, failure)
		} else if !t.skips[failure] {
			t.skips[failure] = true
			t.paragraph(indent, caution, failure)
		}
	}
	for _, warning := range c.eachPass(warningText) {
		t.paragraph(indent, caution, "warning: "+warning)
	}
}

func passCells(r record.Record) []cell {
	cells := make([]cell, len(passColumns))
	own := 1
	if isBF16(r) {
		own = 0
	}
	cells[0].Text = shown(r, record.BF16TimeUS, human.Number)
	cells[own].Text = marked(r, shown(r, record.TimeUS, human.Number))
	cells[2] = cell{Text: shown(r, record.Speedup, speedupText), Tone: strong}
	cells[3].Text = shown(r, record.GFLOPs, teraflops)
	if r.Suite != "" && !isOK(r) {
		_, colour := outcome(r.Status)
		cells[own] = cell{Text: string(r.Status), Tone: colour}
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
	return human.Join(", ", levelText(r), intervalText(r), around("over ", r.Details[record.DetailAgainst], " bf16"),
		castShare(r), around("SQNR ", shown(r, record.SQNR, decibels), ""), pathText(r))
}

func (grouped) summarise(t *terminal, in Input) {
	chosen := in.selectDevices(record.GroupedGEMM)
	defer t.spreads(chosen.cohorts)
	for _, s := range studies(chosen.runs) {
		tiles := append(s.answers(), s.baselines()...)
		if len(tiles) == 0 {
			continue
		}
		heading, note := s.question()
		t.heading(heading + chosen.role(s.runDevice) + around(" (", s.model, ")"))
		columns := []column{{}, {width: 12, Right: true}, {}}
		for _, tile := range tiles {
			columns[0].width = max(columns[0].width, textWidth(human.Printable(tile.Name)))
		}
		for _, tile := range tiles {
			t.cells(columns, []cell{{Text: tile.Name}, {Text: tile.Value, Tone: strong}, {Text: human.Join(" ", tile.Notes[0], tagged(tile.Tags))}})
			t.paragraph(indent, quiet, human.Join("; ", tile.Notes[1:]...))
		}
		t.paragraph("  ", quiet, note)
	}
}
