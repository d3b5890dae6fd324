package view

import (
	"slices"

	"ridgeline/internal/record"
)

// A Tone is a colour by its meaning. Its value is its class in the page.
type Tone string

// The tones.
const (
	Plain   Tone = ""
	Strong  Tone = "strong"
	Quiet   Tone = "quiet"
	Good    Tone = "good"
	Caution Tone = "caution"
	Bad     Tone = "bad"
)

// MaxRows bounds a long table, to keep the page quick. The suite's CSV file has every row.
const MaxRows = 1000

// A Table is drawn by the terminal and by the page.
type Table struct {
	Columns []Column
	Rows    []Row
}

// A Column is a heading and an alignment.
type Column struct {
	Name string
	// Width is the least that it takes on the terminal. The page ignores it.
	Width int
	Right bool
}

// A Row is one line of a table.
type Row struct {
	// Continues joins the row to the one above.
	Continues bool
	Cells     []Cell
}

// A Cell is one entry of a row. The terminal shows only its Text and Tone.
type Cell struct {
	Text string
	Tone Tone
	// Under and Remark are in small print, below the text.
	Under, Remark  string
	Tags, Warnings []string
	// Share, from 0 to 1, is drawn as a bar.
	Share     float64
	Histogram []Bin
	// Prose may wrap, and so may what is Narrow.
	Prose, Narrow bool
	// Span is how many columns the cell takes, if more than its own.
	Span int
	// Column is filled in by AddRow.
	Column Column
}

// A Bin is one bar of a histogram of devices.
type Bin struct {
	Count int
	// Blamed is how many of them a finding names.
	Blamed int
}

// NewTable makes a table of plain rows.
func NewTable(columns []Column, rows [][]Cell) *Table {
	t := &Table{Columns: columns}
	for _, cells := range rows {
		t.AddRow(false, cells)
	}
	return t
}

// AddRow appends a row, and gives each cell its column.
func (t *Table) AddRow(continues bool, cells []Cell) {
	for i := range cells {
		if cells[i].Span == 0 {
			cells[i].Column = t.Columns[i]
		}
	}
	t.Rows = append(t.Rows, Row{Continues: continues, Cells: cells})
}

// AddRecord appends a record's row. A record that is not ok shows its reason in place of the values.
func (t *Table) AddRecord(r record.Record, continues bool, names, values []Cell) {
	if r.Status != record.OK {
		word, tone := Outcome(r.Status)
		values = []Cell{{Text: word, Tone: tone, Under: r.Reason, Prose: true, Span: len(t.Columns) - len(names)}}
	}
	cells := slices.Concat(names, values)
	cells[len(cells)-1].Warnings = r.Warnings
	t.AddRow(continues, cells)
}

// ColumnNames is the row that heads a table on the terminal.
func ColumnNames(columns []Column) (names []Cell) {
	for _, c := range columns {
		names = append(names, Cell{Text: c.Name, Tone: Quiet})
	}
	return names
}
