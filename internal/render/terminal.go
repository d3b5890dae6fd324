package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"ridgeline/internal/human"
)

// Style says what the output can show.
type Style struct {
	Colour bool
	// Width is 0 where the output is not a terminal. Lines are then left whole, for grep.
	Width int
}

// A tone is a colour by its meaning. Its value is its class in the page.
type tone string

const (
	plain   tone = ""
	strong  tone = "strong"
	quiet   tone = "quiet"
	good    tone = "good"
	caution tone = "caution"
	bad     tone = "bad"
)

var ansiCodes = map[tone]string{strong: "1", quiet: "2", good: "1;32", caution: "33", bad: "1;31"}

// The zero condition makes widths the same in every locale.
var textWidth = (&runewidth.Condition{}).StringWidth

// A terminal escapes all the text that it is given, and keeps the first error.
type terminal struct {
	w     io.Writer
	style Style
	err   error
}

func (t *terminal) paint(colour tone, text string) string {
	text = human.Printable(text)
	if !t.style.Colour || colour == plain || text == "" {
		return text
	}
	return "\x1b[" + ansiCodes[colour] + "m" + text + "\x1b[0m"
}

// write takes a line that is already painted.
func (t *terminal) write(line string) {
	if t.err == nil {
		_, t.err = fmt.Fprintln(t.w, strings.TrimRight(line, " "))
	}
}

func (t *terminal) heading(text string) {
	t.write("")
	t.write(t.paint(strong, text))
}

// paragraph wraps text to the terminal, under a lead that is written once.
func (t *terminal) paragraph(lead string, colour tone, text string) {
	room, line := t.style.Width-textWidth(lead), ""
	for word := range strings.SplitSeq(human.Printable(text), " ") {
		if room >= 20 && line != "" && textWidth(line+word) > room {
			t.write(lead + t.paint(colour, strings.TrimRight(line, " ")))
			lead, line = strings.Repeat(" ", textWidth(lead)), ""
		}
		line += word + " "
	}
	if line = strings.TrimRight(line, " "); line != "" {
		t.write(lead + t.paint(colour, line))
	}
}

// A column is shared by the terminal's tables and the page's, which ignores the width.
type column struct {
	Name  string
	width int
	Right bool
}

// cells writes one row. A first cell that is too wide gets a line of its own, to keep the rest aligned.
func (t *terminal) cells(columns []column, cells []cell) {
	line := ""
	for i, c := range cells {
		text, gap := t.paint(c.Tone, c.Text), columns[i].width-textWidth(human.Printable(c.Text))
		if i == 0 && gap < 0 {
			t.write("  " + text)
			text, gap = "", columns[i].width
		}
		if pad := strings.Repeat(" ", max(gap, 0)); columns[i].Right {
			line += "  " + pad + text
		} else {
			line += "  " + text + pad
		}
	}
	t.write(line)
}

// fitted writes a whole table, with each column as wide as it needs.
func (t *terminal) fitted(columns []column, rows [][]cell) {
	rows = append([][]cell{columnNames(columns)}, rows...)
	columns = slices.Clone(columns)
	for _, row := range rows {
		for i, c := range row {
			columns[i].width = max(columns[i].width, textWidth(human.Printable(c.Text)))
		}
	}
	for _, row := range rows {
		t.cells(columns, row)
	}
}
