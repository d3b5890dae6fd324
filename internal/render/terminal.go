package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/view"
)

// Style says what the output can show.
type Style struct {
	Colour bool
	// Width is 0 where the output is not a terminal. Lines are then left whole, for grep.
	Width int
}

// minWrapWidth is the least room in which a paragraph is wrapped.
const minWrapWidth = 20

var ansiCodes = map[view.Tone]string{view.Strong: "1", view.Quiet: "2", view.Good: "1;32", view.Caution: "33", view.Bad: "1;31"}

// A terminal draws view.Text. It escapes control characters, and keeps the first error.
type terminal struct {
	w     io.Writer
	style Style
	err   error
}

// drawText writes a whole text.
func drawText(w io.Writer, style Style, text *view.Text) error {
	t := terminal{w: w, style: style}
	return t.draw(text)
}

// draw writes a text's items and removes them, so that the text can go on growing.
func (t *terminal) draw(text *view.Text) error {
	for _, item := range text.Items {
		switch item := item.(type) {
		case view.Line:
			t.line(item)
		case view.Paragraph:
			t.paragraph(item)
		case view.FixedRow:
			t.row(item.Columns, item.Cells)
		case *view.Table:
			t.table(item)
		}
	}
	text.Items = nil
	return t.err
}

func (t *terminal) paint(tone view.Tone, text string) string {
	text = human.Printable(text)
	if !t.style.Colour || tone == view.Plain || text == "" {
		return text
	}
	return "\x1b[" + ansiCodes[tone] + "m" + text + "\x1b[0m"
}

// write takes a line that is already painted.
func (t *terminal) write(line string) {
	if t.err == nil {
		_, t.err = fmt.Fprintln(t.w, strings.TrimRight(line, " "))
	}
}

func (t *terminal) line(cells view.Line) {
	var line strings.Builder
	for _, c := range cells {
		line.WriteString(t.paint(c.Tone, c.Text))
	}
	t.write(line.String())
}

func (t *terminal) paragraph(p view.Paragraph) {
	lead := human.Printable(p.Lead)
	room := t.style.Width - view.TextWidth(lead)
	line := ""
	for word := range strings.SplitSeq(human.Printable(p.Text), " ") {
		if room >= minWrapWidth && line != "" && view.TextWidth(line+word) > room {
			t.write(lead + t.paint(p.Tone, strings.TrimRight(line, " ")))
			lead = strings.Repeat(" ", view.TextWidth(lead))
			line = ""
		}
		line += word + " "
	}
	if last := strings.TrimRight(line, " "); last != "" {
		t.write(lead + t.paint(p.Tone, last))
	}
}

// row writes one row of a table. A first cell that is too wide gets a line of its own, to keep the rest aligned.
func (t *terminal) row(columns []view.Column, cells []view.Cell) {
	line := ""
	for i, c := range cells {
		text := t.paint(c.Tone, c.Text)
		spare := columns[i].Width - printedWidth(c.Text)
		if i == 0 && spare < 0 {
			t.write("  " + text)
			text = ""
			spare = columns[i].Width
		}
		padding := strings.Repeat(" ", max(spare, 0))
		if columns[i].Right {
			line += "  " + padding + text
		} else {
			line += "  " + text + padding
		}
	}
	t.write(line)
}

// table writes a whole table, with each column as wide as it needs.
func (t *terminal) table(table *view.Table) {
	rows := slices.Concat([]view.Row{{Cells: view.ColumnNames(table.Columns)}}, table.Rows)
	columns := slices.Clone(table.Columns)
	for _, row := range rows {
		for i, c := range row.Cells {
			columns[i].Width = max(columns[i].Width, printedWidth(c.Text))
		}
	}
	for _, row := range rows {
		t.row(columns, row.Cells)
	}
}

func printedWidth(text string) int { return view.TextWidth(human.Printable(text)) }
