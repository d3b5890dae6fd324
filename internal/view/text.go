package view

import "github.com/mattn/go-runewidth"

// Indent sets a note off from its row.
const Indent = "      "

// TextWidth is how many columns of a terminal a text takes. It is the same in every locale.
var TextWidth = (&runewidth.Condition{}).StringWidth

// Text is what a terminal shows, from top to bottom. Colours, wrapping and escaping are left to whatever draws it.
type Text struct {
	Items []Item
}

// An Item is a Line, a Paragraph, a FixedRow or a *Table.
type Item interface{ isItem() }

// A Line is cells with nothing between them. It is never wrapped, so it can be pasted or parsed.
type Line []Cell

// A Paragraph wraps to the terminal, under a lead that is written once. One with no text is not shown.
type Paragraph struct {
	Lead, Text string
	Tone       Tone
}

// A FixedRow is a row of a table whose later rows are not known yet, so its columns keep their given widths.
type FixedRow struct {
	Columns []Column
	Cells   []Cell
}

func (Line) isItem()      {}
func (Paragraph) isItem() {}
func (FixedRow) isItem()  {}
func (*Table) isItem()    {}

// Line adds a Line. With no cells it is blank.
func (t *Text) Line(cells ...Cell) { t.Items = append(t.Items, Line(cells)) }

// Heading adds a blank line and a title.
func (t *Text) Heading(title string) {
	t.Line()
	t.Line(Cell{Text: title, Tone: Strong})
}

// Paragraph adds a Paragraph.
func (t *Text) Paragraph(lead string, tone Tone, text string) {
	t.Items = append(t.Items, Paragraph{Lead: lead, Text: text, Tone: tone})
}

// Row adds a FixedRow.
func (t *Text) Row(columns []Column, cells []Cell) {
	t.Items = append(t.Items, FixedRow{Columns: columns, Cells: cells})
}

// Table adds a whole table, with each column as wide as it needs.
func (t *Text) Table(columns []Column, rows [][]Cell) {
	t.Items = append(t.Items, NewTable(columns, rows))
}
