package chart

import (
	"math"
	"slices"
)

var (
	headingPen = pen{size: 11}
	markedPen  = pen{size: 11, bold: true}
)

const (
	headingHeight = 13
	headingWidth  = 170
)

func (h Heading) style() (p pen, class, text string) {
	if h.Marked {
		return markedPen, "marked", markedPen.fit(h.Text, headingWidth)
	}
	return headingPen, "muted", headingPen.fit(h.Text, headingWidth)
}

// widest allows for any heading to be marked, so that maps of one fleet line up.
func widest(headings []Heading) (width float64) {
	for _, h := range headings {
		width = max(width, min(markedPen.width(h.Text), headingWidth))
	}
	return width
}

// A placed heading stands at a distance along its axis, which may not be quite that of its cells.
type placed struct {
	Heading
	at, cells float64
}

// placeHeadings nudges marked headings apart, and fills the room that is left with some of the others.
func placeHeadings(headings []Heading, pitch float64) (kept []placed) {
	free, end := math.Inf(-1), pitch*float64(len(headings))
	for i, h := range headings {
		cells := pitch * (float64(i) + 0.5)
		if at := max(cells, free); h.Marked && at < min(cells+3*headingHeight, end+headingGap) {
			kept, free = append(kept, placed{h, at, cells}), at+headingHeight
		}
	}
	stride := 1
	for pitch < headingHeight && pitch*float64(stride) < 4*headingHeight {
		stride *= 2
	}
	for i := 0; i < len(headings); i += stride {
		at := pitch * (float64(i) + 0.5)
		if !slices.ContainsFunc(kept, func(p placed) bool { return math.Abs(p.at-at) < headingHeight }) {
			kept = append(kept, placed{headings[i], at, at})
		}
	}
	return kept
}

func (s *heatSVG) rowHeadings(headings []Heading, origin point, pitch float64) {
	for _, h := range placeHeadings(headings, pitch) {
		p, class, text := h.style()
		s.text(p, class, point{origin.x - headingGap, origin.y + h.at}, right, false, text)
		s.printf(`<path class="leader" d="M%g %gL%g %g"/>`, origin.x-headingGap+3, origin.y+h.at-0.5, origin.x-1, origin.y+h.cells-0.5)
	}
}

func (s *heatSVG) columnHeadings(headings []Heading, origin point, pitch float64, upright bool) {
	for _, h := range placeHeadings(headings, pitch) {
		if p, class, text := h.style(); upright {
			s.text(p, class, point{origin.x + h.at, origin.y - headingGap}, left, true, text)
		} else {
			s.text(p, class, point{origin.x + h.at, origin.y - headingGap - 5}, centre, false, text)
		}
		s.printf(`<path class="leader" d="M%g %gL%g %g"/>`, origin.x+h.at-0.5, origin.y-headingGap+3, origin.x+h.cells-0.5, origin.y-1)
	}
}
