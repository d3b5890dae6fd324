package chart

import (
	"fmt"
	"html"
	"strings"
)

// A Heat is a grid of shaded cells. It is written straight as SVG for a page, since a canvas has no tooltips.
type Heat struct {
	RowTitle, ColumnTitle string
	Rows, Columns         []Heading
	// Cells are by row.
	Cells [][]Cell
	// RoomFor sizes the cells as for so many columns, to match another map.
	RoomFor int
	// Legend names the shades, if it is to be drawn.
	Legend []Swatch
}

// A Heading names a row or a column. Where they do not all fit, the Marked ones come first.
type Heading struct {
	Text   string
	Marked bool
}

// A Cell shows its Text only if there is room.
type Cell struct {
	Shade Shade
	// Speck is a small square inside it, unless it is Blank.
	Speck     Shade
	Text, Tip string
}

// A Swatch is one entry of a Heat's legend.
type Swatch struct {
	Cell
	Label string
}

const (
	heatWidth  = 1130
	heatMargin = 16
	// A heading stands this far from the grid, which leaves room for a line to it.
	headingGap = 10
)

// heatSVG has y downwards.
type heatSVG struct{ strings.Builder }

func (s *heatSVG) printf(format string, args ...any) { fmt.Fprintf(s, format, args...) }

func (s *heatSVG) text(p pen, class string, at point, align float64, upright bool, text string) {
	turn, weight := "", ""
	if upright {
		turn = fmt.Sprintf(` transform="rotate(-90 %.1f %.1f)"`, at.x, at.y)
	}
	if p.bold {
		weight = ` font-weight="bold"`
	}
	width := p.width(text)
	s.printf(`<text class="%s" x="%.1f" y="%.1f" font-size="%g" textLength="%.1f" lengthAdjust="spacingAndGlyphs"%s%s>%s</text>`,
		class, at.x-align*width, at.y+0.35*p.size, p.size, width, weight, turn, html.EscapeString(text))
}

// Inline returns an svg element whose classes CSS defines.
func (h Heat) Inline() string {
	var body heatSVG
	rowRoom, columnRoom := widest(h.Rows), widest(h.Columns)
	origin := point{heatMargin + rowRoom + headingGap, heatMargin}
	if h.RowTitle != "" {
		origin.x += 20
	}
	width := body.legend(h.Legend, &origin.y)
	size := point{x: min(float64(int((heatWidth-heatMargin-origin.x)/float64(max(len(h.Columns), h.RoomFor)))), 96)}
	size.y = min(max(size.x, headingHeight), 30)
	size.x = max(size.x, 2)
	span := point{size.x * float64(len(h.Columns)), size.y * float64(len(h.Rows))}
	if h.ColumnTitle != "" {
		body.text(headingPen, "muted", point{origin.x + span.x/2, origin.y + 6}, centre, false, h.ColumnTitle)
		origin.y += 20
	}
	upright := columnRoom > size.x-4
	if !upright {
		columnRoom = headingPen.size
	}
	origin = point{float64(int(origin.x)), float64(int(origin.y + columnRoom + headingGap))}
	if h.RowTitle != "" {
		body.text(headingPen, "muted", point{heatMargin + 5, origin.y + span.y/2}, centre, true, h.RowTitle)
	}
	body.grid(origin, size, len(h.Columns), len(h.Rows))
	for y, row := range h.Cells {
		for x, c := range row {
			body.cell(c, origin.plus(point{float64(x) * size.x, float64(y) * size.y}), size)
		}
	}
	body.rowHeadings(h.Rows, origin, size.y)
	body.columnHeadings(h.Columns, origin, size.x, upright)
	end := origin.plus(span).plus(point{heatMargin, heatMargin})
	return fmt.Sprintf(`<svg class="heat" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" font-family="%s"><path class="paper" d="M0 0H%.0[1]fV%.0[2]fH0Z"/>%[4]s</svg>`,
		max(end.x, width), end.y, sameMetricFonts, body.String())
}

func (s *heatSVG) grid(origin, size point, columns, rows int) {
	s.WriteString(`<path class="rule" d="`)
	for x := range columns + 1 {
		s.printf("M%g %gv%g", origin.x+float64(x)*size.x-0.5, origin.y, size.y*float64(rows))
	}
	for y := range rows + 1 {
		s.printf("M%g %gh%g", origin.x, origin.y+float64(y)*size.y-0.5, size.x*float64(columns))
	}
	s.WriteString(`"/>`)
}

func (s *heatSVG) cell(c Cell, at, size point) {
	rect := func(shade Shade, at, size point) {
		s.printf(`<rect class="s%d" x="%g" y="%g" width="%g" height="%g"`, shade, at.x, at.y, size.x, size.y)
		if c.Tip == "" {
			s.WriteString("/>")
		} else {
			s.printf("><title>%s</title></rect>", html.EscapeString(c.Tip))
		}
	}
	size = size.minus(point{1, 1})
	middle := at.plus(size.times(0.5))
	if c.Shade != Blank {
		rect(c.Shade, at, size)
	}
	if c.Speck != Blank {
		rect(c.Speck, middle.minus(point{2, 2}), point{4, 4})
	} else if words := (pen{size: 11}); c.Text != "" && size.y >= 16 && words.width(c.Text) <= size.x-4 {
		s.text(words, fmt.Sprint("on", c.Shade), middle, centre, false, c.Text)
	}
}

// legend moves top down past its rows, and returns its width.
func (s *heatSVG) legend(swatches []Swatch, top *float64) (width float64) {
	x := float64(heatMargin)
	for _, swatch := range swatches {
		room := 20 + headingPen.width(swatch.Label) + 16
		if x+room > heatWidth {
			x, *top = heatMargin, *top+20
		}
		s.printf(`<path class="leader" d="M%.0f.5 %.0f.5h13v13h-13z"/>`, float64(int(x)), *top)
		s.cell(swatch.Cell, point{float64(int(x)), *top}, point{15, 15})
		s.text(headingPen, "muted", point{x + 20, *top + 7}, left, false, swatch.Label)
		x += room
		width = max(width, x)
	}
	if len(swatches) > 0 {
		*top += 30
	}
	return width
}
