package chart

import "math"

// margin is that of a chart of the page's width.
const margin = 20

var notePen = pen{ink: Muted, size: 12}

// head writes what stands above a chart's frame, and returns how high the frame may reach.
func (s *surface) head(c Chart, title, subtitle string, keys []Key) (top float64) {
	size, bold := c.size(), pen{size: 16, bold: true}
	s.text(bold, point{margin, size.y - 26}, left, bold.fit(title, size.x-2*margin))
	s.text(notePen, point{margin, size.y - 46}, left, notePen.fit(subtitle, size.x-2*margin))
	rows := s.legend(keys, box{point{margin, 0}, point{size.x - margin, size.y - 60}})
	return size.y - 72 - legendRow*float64(rows)
}

// smallHead is head for a chart that stands beside others.
func (s *surface) smallHead(c Chart, title string, keys []Key) (top float64) {
	const margin = 14
	size, bold := c.size(), pen{size: 13, bold: true}
	s.text(bold, point{margin, size.y - 20}, left, bold.fit(title, size.x-2*margin))
	rows := s.legend(keys, box{point{margin, 0}, point{size.x - margin, size.y - 32}})
	return size.y - 42 - legendRow*float64(min(rows, 5))
}

// A Key is one entry of a legend.
type Key struct {
	Label string
	Ink   Ink
	Shape Shape
}

// legend writes keys in rows from the left of area's top, and returns how many rows it took.
func (s *surface) legend(keys []Key, area box) (rows int) {
	words := pen{ink: Muted, size: 11.5}
	x := math.Inf(1)
	for _, key := range keys {
		label := words.fit(key.Label, min(area.hi.x-area.lo.x-20, 420))
		width := 18 + words.width(label)
		if x+width > area.hi.x {
			x, rows = area.lo.x, rows+1
		}
		y := area.hi.y - legendRow*(float64(rows)-0.5)
		s.mark(key.Ink, key.Shape, point{x + 6, y})
		s.text(words, point{x + 17, y}, left, label)
		x += width + 14
	}
	return rows
}

const legendRow = 18
