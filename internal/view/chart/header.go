package chart

import "math"

const (
	// margin surrounds a chart of the page's width, and smallMargin one that stands beside others.
	margin      = 20
	smallMargin = 14

	legendRowHeight = 18
)

var noteStyle = textStyle{ink: Muted, size: 12}

// drawHeader draws a chart's title, subtitle and legend, and returns the area that is left for its frame.
func (s *surface) drawHeader(size point, title, subtitle string, keys []Key) box {
	titleStyle := textStyle{size: 16, bold: true}
	width := size.x - 2*margin
	s.text(titleStyle, point{margin, size.y - 26}, left, titleStyle.shorten(title, width))
	s.text(noteStyle, point{margin, size.y - 46}, left, noteStyle.shorten(subtitle, width))
	rows := s.drawLegend(keys, point{margin, size.y - 60}, width)
	top := size.y - 72 - legendRowHeight*float64(rows)
	return box{point{margin, 16}, point{size.x - margin, top}}
}

// drawSmallHeader is drawHeader for a chart that stands beside others.
func (s *surface) drawSmallHeader(size point, title string, keys []Key) box {
	const maxLegendRows = 5
	titleStyle := textStyle{size: 13, bold: true}
	width := size.x - 2*smallMargin
	s.text(titleStyle, point{smallMargin, size.y - 20}, left, titleStyle.shorten(title, width))
	rows := s.drawLegend(keys, point{smallMargin, size.y - 32}, width)
	top := size.y - 42 - legendRowHeight*float64(min(rows, maxLegendRows))
	return box{point{smallMargin, 8}, point{size.x - smallMargin, top}}
}

// A Key is one entry of a legend.
type Key struct {
	Label string
	Ink   Ink
	Shape Shape
}

// drawLegend draws keys in rows of a width, and returns how many rows it took.
// plot.Legend is one column inside the frame, where it would cover data.
func (s *surface) drawLegend(keys []Key, topLeft point, width float64) (rows int) {
	style := textStyle{ink: Muted, size: 11.5}
	x := math.Inf(1)
	for _, key := range keys {
		label := style.shorten(key.Label, min(width-20, 420))
		keyWidth := 18 + style.width(label)
		if x+keyWidth > topLeft.x+width {
			x = topLeft.x
			rows++
		}
		y := topLeft.y - legendRowHeight*(float64(rows)-0.5)
		s.marker(key.Ink, key.Shape, point{x + 6, y})
		s.text(style, point{x + 17, y}, left, label)
		x += keyWidth + 14
	}
	return rows
}
