package render

import (
	"html/template"

	"ridgeline/internal/record"
	"ridgeline/internal/view/chart"
)

// A chapter is what one link at the top of the page leads to.
type chapter struct {
	Name     string
	Articles []article
}

// An article is a titled part of a chapter. Sections build articles, and write no HTML.
type article struct {
	Title, Subtitle string
	Parts           []part
	// Leads puts its chapter before the other suites'. One that is Folded shows only its title until it is opened.
	Leads, Folded bool
}

// A part shows whichever of its fields are set, in this order.
type part struct {
	Heading, Note string
	// Folded hides all but the heading until it is opened.
	Folded      bool
	Tiles       []tile
	Chart       *figure
	SmallCharts []figure
	// WideCharts gives each of the SmallCharts more room.
	WideCharts bool
	Maps       []figure
	Table      *grid
	Facts      []fact
}

// A tile is a headline figure.
type tile struct {
	Name, Value string
	Notes, Tags []string
}

type fact struct {
	Name, Value string
	Code        bool
}

type figure struct {
	Description string
	SVG         template.HTML
}

func newFigure(description string, c chart.Chart) *figure {
	return &figure{description, template.HTML(chart.Inline(c))}
}

type grid struct {
	Columns []column
	Rows    []gridRow
}

type gridRow struct {
	// Continues joins a row to the one above.
	Continues bool
	Cells     []cell
}

// A cell's Text and Tone serve the terminal too. The rest is for the page.
type cell struct {
	Text           string
	Tone           tone
	Under, Remark  string
	Tags, Warnings []string
	// Share, from 0 to 1, is drawn as a bar.
	Share   float64
	Drawing template.HTML
	// Prose may wrap, and so may what is Narrow.
	Prose, Narrow bool
	Span          int
	// Column is filled in by the grid.
	Column column
}

func newGrid(columns []column, rows [][]cell) *grid {
	g := &grid{Columns: columns}
	for _, cells := range rows {
		g.addCells(false, cells)
	}
	return g
}

func (g *grid) addCells(continues bool, cells []cell) {
	for i := range cells {
		if cells[i].Span == 0 {
			cells[i].Column = g.Columns[i]
		}
	}
	g.Rows = append(g.Rows, gridRow{continues, cells})
}

// add appends a record's row. One that is not ok shows its reason in place of the figures.
func (g *grid) add(r record.Record, continues bool, names, figures []cell) {
	if r.Status != record.OK {
		word, colour := outcome(r.Status)
		figures = []cell{{Text: word, Tone: colour, Under: r.Reason, Prose: true, Span: len(g.Columns) - len(names)}}
	}
	cells := append(names, figures...)
	cells[len(cells)-1].Warnings = r.Warnings
	g.addCells(continues, cells)
}
