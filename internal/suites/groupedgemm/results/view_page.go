package results

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

const shapesNote = "A speedup comes from interleaved samples, so it can differ from the ratio of two times. " +
	"Under it is its 95% interval. " +
	"SQNR is against the unquantised product: Y's for fwd, and the least of Y, dA and dW for fwd_bwd."

// pageSections returns a section for each device.
func pageSections(selected view.Selection) (sections []view.Section) {
	for _, d := range resultsByDevice(selected.Runs) {
		title := human.Join(" ", "Grouped GEMM on "+d.name, scaledDownTag(d.records[0]))
		section := view.Section{Title: title, Subtitle: d.model, Blocks: d.pageBlocks()}
		sections = append(sections, selected.Annotate(section, d.RunDevice))
	}
	return sections
}

// pageBlocks returns a device's summary, its chart of speedups, and its tables of shapes.
func (d deviceResults) pageBlocks() (blocks []view.Block) {
	if s := d.summary(); len(s.cards()) > 0 {
		blocks = append(blocks, view.Block{Heading: s.heading + "?", Note: s.note, Tiles: s.speedups}, view.Block{Tiles: s.bf16Rates})
	}
	if c := speedupChart(d.records); len(c.Ratios) > 0 {
		blocks = append(blocks, view.Block{Chart: view.NewChart("Speedup by shape on "+d.name+". The tables below give its values.", c)})
	}
	for i, records := range partition.By(d.records, tableName) {
		block := view.Block{Heading: human.Join(", ", "Shapes", tableName(records[0])), Table: shapeTable(records)}
		if i == 0 {
			block.Note = shapesNote
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func shapeTable(records []record.Record) *view.Table {
	table := &view.Table{Columns: []view.Column{{Name: "M,N,K,G"}, {Name: "Recipe"}}}
	for _, pass := range passes {
		for _, name := range []string{"bf16 " + pass, "Scaled " + pass, "Speedup", "SQNR"} {
			table.Columns = append(table.Columns, view.Column{Name: name, Right: true})
		}
	}
	for _, shape := range partition.By(records, shapeKey) {
		for i, row := range recipeRows(shape) {
			addPageRow(table, row, i > 0)
			addFailureRow(table, row)
		}
	}
	return table
}

// addPageRow adds a recipe's row. One that continues a shape does not name the shape again.
func addPageRow(table *view.Table, row recipeRow, continues bool) {
	records := row.records()
	first := records[0]
	var shapeCell view.Cell
	if !continues {
		shapeCell = view.Cell{Text: ShapeText(first), Tone: view.Strong, Under: shapeOrigin(first), Narrow: true}
	}
	paths := human.Join("; ", row.textByPass(pathText)...)
	cells := []view.Cell{shapeCell, {Text: rowName(first), Under: paths, Tags: view.AllLabels(records), Narrow: true}}
	for _, r := range row {
		cells = append(cells, pagePassCells(r)...)
	}
	table.AddRow(continues, cells)
}

// addFailureRow adds a row with a recipe's failures and warnings, if it has any.
func addFailureRow(table *view.Table, row recipeRow) {
	cell := view.Cell{
		Text:     human.Join("; ", row.textByPass(view.FailureText)...),
		Tone:     view.Caution,
		Warnings: row.textByPass(view.WarningText),
		Prose:    true,
		Span:     len(table.Columns) - 1,
	}
	if cell.Text == "" && len(cell.Warnings) == 0 {
		return
	}
	if slices.ContainsFunc(row.records(), func(r record.Record) bool { return !view.IsOK(r) && r.Status != record.Skipped }) {
		cell.Tone = view.Bad
	}
	table.Rows = append(table.Rows, view.Row{Continues: true, Cells: []view.Cell{{}, cell}})
}

// pagePassCells returns one pass's four cells: bf16's time, the recipe's, the speedup and the SQNR.
func pagePassCells(r record.Record) []view.Cell {
	time := view.Cell{
		Text:  view.MarkUnsettled(r, view.MetricText(r, record.TimeUS, human.Microseconds)),
		Under: view.MetricText(r, record.GFLOPs, view.FLOPRate),
	}
	sqnr := view.Cell{Text: view.MetricText(r, SQNR, formatDecibels)}
	if !view.IsOK(r) || IsBF16(r) {
		overVendor := view.Cell{Under: overVendorText(r)}
		return []view.Cell{time, {}, overVendor, sqnr}
	}
	time.Remark = castFractionText(r)
	bf16Time := view.Cell{Text: view.MetricText(r, BF16TimeUS, human.Microseconds), Under: r.Details[record.DetailAgainst]}
	speedup := view.Cell{
		Text:   view.RatioText(r, Speedup, formatSpeedup),
		Tone:   view.Strong,
		Under:  intervalText(r),
		Remark: human.Join("; ", caveatText(r), precastText(r)),
	}
	return []view.Cell{bf16Time, time, speedup, sqnr}
}
