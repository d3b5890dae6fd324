package chart

import (
	"math"
	"sync"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/font/liberation"
	"gonum.org/v1/plot/vg"
)

var fonts = sync.OnceValue(func() *font.Cache { return font.NewCache(liberation.Collection()) })

// A pen writes text.
type pen struct {
	ink  Ink
	size float64
	bold bool
}

func (p pen) face() font.Face {
	f := font.Font{Typeface: "Liberation", Variant: "Sans"}
	if p.bold {
		f.Weight = xfont.WeightBold
	}
	return fonts().Lookup(f, vg.Length(p.size))
}

func (p pen) width(text string) float64 {
	face := p.face()
	return float64(face.Width(text))
}

// fit shortens text from the middle, since names tend to differ at one end or the other.
func (p pen) fit(text string, width float64) string {
	runes := []rune(text)
	for keep := min(len(runes)/2, 100); keep > 0 && p.width(text) > width; keep-- {
		text = string(runes[:keep]) + "…" + string(runes[len(runes)-keep+1:])
	}
	return text
}

// How much of a text lies left of its anchor.
const (
	left   = 0.0
	centre = 0.5
	right  = 1.0
)

// A Shape is the marker of a point.
type Shape int

const (
	Dot Shape = iota
	Ring
	Diamond
	Triangle
	Square
	// Dash makes a Sweep's line dashed.
	Dash
)

const markRadius = 4.0

type surface struct{ canvas vg.Canvas }

func polyline(points []point) (path vg.Path) {
	path.Move(points[0].vg())
	for _, p := range points[1:] {
		path.Line(p.vg())
	}
	return path
}

func (s *surface) line(ink Ink, width float64, dashed bool, points ...point) {
	var dashes []vg.Length
	if dashed {
		dashes = []vg.Length{4, 3}
	}
	s.canvas.SetLineDash(dashes, 0)
	s.canvas.SetLineWidth(vg.Length(width))
	s.canvas.SetColor(ink.color())
	s.canvas.Stroke(polyline(points))
}

func (s *surface) fill(ink Ink, points ...point) {
	path := polyline(points)
	path.Close()
	s.canvas.SetColor(ink.color())
	s.canvas.Fill(path)
}

func (s *surface) disc(ink Ink, at point, radius float64) {
	var path vg.Path
	path.Move(at.plus(point{radius, 0}).vg())
	path.Arc(at.vg(), vg.Length(radius), 0, 2*math.Pi)
	path.Close()
	s.canvas.SetColor(ink.color())
	s.canvas.Fill(path)
}

// text centres a line of text vertically on its anchor.
func (s *surface) text(p pen, at point, align float64, text string) {
	s.canvas.SetColor(p.ink.color())
	s.canvas.FillString(p.face(), at.minus(point{align * p.width(text), 0.35 * p.size}).vg(), text)
}

// turned draws with the origin moved to at, and the x axis along direction.
func (s *surface) turned(at, direction point, draw func()) {
	s.canvas.Push()
	s.canvas.Translate(at.vg())
	s.canvas.Rotate(math.Atan2(direction.y, direction.x))
	draw()
	s.canvas.Pop()
}

func (s *surface) mark(ink Ink, shape Shape, at point) {
	const r = markRadius
	offset := func(x, y float64) point { return at.plus(point{x, y}) }
	switch shape {
	case Dot:
		s.disc(Paper, at, r+0.7)
		s.disc(ink, at, r)
	case Ring:
		s.disc(ink, at, r)
		s.disc(Paper, at, r-1.3)
	case Diamond: // open and larger, so that it still shows on top of a dot
		const d = r + 3
		s.line(ink, 1.1, false, offset(d, 0), offset(0, d), offset(-d, 0), offset(0, -d), offset(d, 0))
	case Dash:
		s.line(ink, 1.5, false, offset(-r-2, 0), offset(r+2, 0))
	case Square:
		s.fill(Paper, boxAround(at, r-0.3).corners()...)
		s.fill(ink, boxAround(at, r-0.8).corners()...)
	case Triangle:
		s.fill(ink, offset(0, r+2), offset(-r-2, -r), offset(r+2, -r))
	}
}

// arrow joins two markers, unless they are too close to leave room for its head.
func (s *surface) arrow(ink Ink, width float64, dashed bool, from, to point) {
	const gap = markRadius + 1
	head := 2 + 4*width
	if to.minus(from).length() < 2*gap+head/2 {
		return
	}
	along := to.minus(from).unit()
	tip := to.minus(along.times(gap))
	base, wing := tip.minus(along.times(head)), along.normal().times(head*0.45)
	s.line(ink, width, dashed, from.plus(along.times(markRadius)), base)
	s.fill(ink, tip, base.plus(wing), base.minus(wing))
}
