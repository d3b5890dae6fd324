package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// The table has torchao's columns, with a rate after each pass's three. Package torchao reads it back.
var (
	shapeColumn  = view.Column{Name: "M,N,K,G", Width: 18}
	recipeColumn = view.Column{Name: "recipe", Width: 11}
	passColumns  = []view.Column{
		{Name: "bf16 µs", Width: 7, Right: true},
		{Name: "scaled µs", Width: 9, Right: true},
		{Name: "speedup", Width: 7, Right: true},
		{Name: "TFLOP/s", Width: 7, Right: true},
	}
	terminalColumns = slices.Concat([]view.Column{shapeColumn, recipeColumn}, passColumns, passColumns)
	passesCaption   = strings.Repeat(" ", 35) + "------------- fwd_bwd --------------  --------------- fwd ----------------"
)

// listRows prints the rows of the first record's shape, and returns how many records it took.
func listRows(listing *view.Listing, records []record.Record) int {
	first := records[0]
	if !HasShape(first) {
		return listing.AddRecord(first, view.WholeDeviceEntry(caseName(first)))
	}
	shape := leadingShape(records)
	heading := human.Join(" ", human.Join(", ", "Grouped GEMM", tableName(first)), scaledDownTag(first))
	listing.StartTable(first.At, view.Entry{ByDevice: true, Heading: heading, Caption: passesCaption, Columns: terminalColumns})
	listing.Paragraph("  ", view.Quiet, view.WrapUnlessEmpty("", shapeOrigin(first), ":"))
	for _, row := range recipeRows(shape) {
		printRow(listing, row)
		printFailures(listing, row)
	}
	return len(shape)
}

// leadingShape returns the records up to the first that is of another shape.
func leadingShape(records []record.Record) []record.Record {
	key := shapeKey(records[0])
	for i, r := range records {
		if !HasShape(r) || shapeKey(r) != key {
			return records[:i]
		}
	}
	return records
}

// printRow prints a recipe's row, and under it a note on each pass, and the labels.
func printRow(listing *view.Listing, row recipeRow) {
	records := row.records()
	first := records[0]
	fullName := rowName(first)
	name := shortRowName(first)
	cells := []view.Cell{{Text: ShapeText(first)}, {Text: name}}
	for _, r := range row {
		cells = append(cells, terminalPassCells(r)...)
	}
	listing.Row(terminalColumns, cells)

	for _, r := range records {
		if view.IsOK(r) && isQuantised(r) {
			listing.Paragraph(fmt.Sprintf("%s%-9s", view.Indent, human.Printable(r.Case)), view.Quiet, passNote(r))
		}
	}
	listing.Paragraph(view.Indent, view.Quiet, human.Join(" ", view.UnlessSame(fullName, name), view.Tagged(view.AllLabels(records))))
}

// shortRowName fits the recipe's column. Where it is not the full name, that goes under the row.
func shortRowName(r record.Record) string {
	name := rowName(r)
	switch {
	case view.TextWidth(name) <= recipeColumn.Width:
		return name
	case r.Impl == view.ImplVendor:
		return "fp8 " + view.ImplVendor
	}
	return paramsOf(r).Recipe
}

// printFailures prints a row's failures and warnings. The reason for skipping a whole row is printed only the first time.
func printFailures(listing *view.Listing, row recipeRow) {
	attempted := slices.ContainsFunc(row.records(), func(r record.Record) bool { return r.Status != record.Skipped })
	for _, failure := range row.textByPass(view.FailureText) {
		switch {
		case attempted:
			listing.Paragraph(view.Indent, view.Bad, failure)
		case !listing.Shown[failure]:
			listing.Shown[failure] = true
			listing.Paragraph(view.Indent, view.Caution, failure)
		}
	}
	for _, warning := range row.textByPass(view.WarningText) {
		listing.Paragraph(view.Indent, view.Caution, "warning: "+warning)
	}
}

// terminalPassCells returns a cell for each of passColumns. A record that failed has its status in place of its time.
func terminalPassCells(r record.Record) []view.Cell {
	time := view.Cell{Text: view.MarkUnsettled(r, view.MetricText(r, record.TimeUS, human.Number))}
	if isPresent(r) && !view.IsOK(r) {
		_, tone := view.Outcome(r.Status)
		time = view.Cell{Text: string(r.Status), Tone: tone}
	}
	speedup := view.Cell{Text: view.RatioText(r, Speedup, formatSpeedup), Tone: view.Strong}
	rate := view.Cell{Text: view.MetricText(r, record.GFLOPs, formatTFLOPs)}
	if IsBF16(r) {
		return []view.Cell{time, {}, speedup, rate}
	}
	bf16Time := view.Cell{Text: view.MetricText(r, BF16TimeUS, human.Number)}
	return []view.Cell{bf16Time, time, speedup, rate}
}

// formatTFLOPs formats a rate in TFLOP/s. A tiny shape's is given as a bound, so that it fits its column.
func formatTFLOPs(gflops float64) string {
	if 0 < gflops && gflops < 1 {
		return "<0.001"
	}
	return human.Number(gflops / 1e3)
}

// passNote lists what is known of a quantising recipe's pass and has no column.
func passNote(r record.Record) string {
	baseline := view.WrapUnlessEmpty("over ", r.Details[record.DetailAgainst], " bf16")
	sqnr := view.WrapUnlessEmpty("SQNR ", view.MetricText(r, SQNR, formatDecibels), "")
	note := human.Join(", ", caveatText(r), intervalText(r), baseline, castFractionText(r), sqnr, pathText(r), productsOverVendorText(r))
	return human.Join("; ", note, precastText(r))
}

// printSummary prints each device's summary.
func printSummary(text *view.Text, in view.Input) {
	selected := in.SelectDevices(Name)
	for _, d := range resultsByDevice(selected.Runs) {
		s := d.summary()
		if len(s.cards()) == 0 {
			continue
		}
		text.Heading(s.heading + selected.Role(d.RunDevice) + view.WrapUnlessEmpty(" (", d.model, ")"))
		printCards(text, s.cards())
		text.Paragraph("  ", view.Quiet, s.note)
	}
	text.ModelGroups(selected.Groups)
}

// printCards prints a row for each summary card, with its first note beside it and the others under it.
func printCards(text *view.Text, cards []view.Tile) {
	nameWidth := 0
	for _, card := range cards {
		nameWidth = max(nameWidth, view.TextWidth(human.Printable(card.Name)))
	}
	columns := []view.Column{{Width: nameWidth}, {Width: 12, Right: true}, {}}
	for _, card := range cards {
		firstNote := human.Join(" ", card.Notes[0], view.Tagged(card.Tags))
		text.Row(columns, []view.Cell{{Text: card.Name}, {Text: card.Value, Tone: view.Strong}, {Text: firstNote}})
		text.Paragraph(view.Indent, view.Quiet, human.Join("; ", card.Notes[1:]...))
	}
}
