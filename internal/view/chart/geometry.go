package chart

import (
	"math"

	"gonum.org/v1/plot/vg"
)

// A point is a position or a vector in the canvas's units, with y upwards.
type point struct{ x, y float64 }

func (p point) plus(q point) point    { return point{p.x + q.x, p.y + q.y} }
func (p point) minus(q point) point   { return point{p.x - q.x, p.y - q.y} }
func (p point) times(k float64) point { return point{p.x * k, p.y * k} }
func (p point) length() float64       { return math.Hypot(p.x, p.y) }
func (p point) unit() point           { return p.times(1 / p.length()) }
func (p point) normal() point         { return point{-p.y, p.x} }
func (p point) vg() vg.Point          { return vg.Point{X: vg.Length(p.x), Y: vg.Length(p.y)} }

// A box is a rectangle, from its lower left corner to its upper right.
type box struct{ lo, hi point }

func boxAround(p point, radius float64) box { return box{p, p}.grown(radius) }

func (b box) centre() point { return b.lo.plus(b.hi).times(0.5) }

// grown returns the box with each side moved outward, or inward by a negative amount.
func (b box) grown(by float64) box {
	return box{b.lo.minus(point{by, by}), b.hi.plus(point{by, by})}
}

func (b box) corners() []point {
	return []point{b.lo, {b.hi.x, b.lo.y}, b.hi, {b.lo.x, b.hi.y}}
}

func (b box) overlaps(o box) bool {
	return b.lo.x < o.hi.x && o.lo.x < b.hi.x && b.lo.y < o.hi.y && o.lo.y < b.hi.y
}

func (b box) contains(o box) bool {
	return b.lo.x <= o.lo.x && o.hi.x <= b.hi.x && b.lo.y <= o.lo.y && o.hi.y <= b.hi.y
}

// nearest returns the point of the box that is closest to p.
func (b box) nearest(p point) point {
	return point{min(max(p.x, b.lo.x), b.hi.x), min(max(p.y, b.lo.y), b.hi.y)}
}

// A segment is a straight line between two points.
type segment struct{ from, to point }

func (s segment) vector() point { return s.to.minus(s.from) }

// at returns the point that lies a fraction of the way along s.
func (s segment) at(fraction float64) point { return s.from.plus(s.vector().times(fraction)) }

// clip returns the part of s inside b, if there is one, by the Liang-Barsky algorithm.
func (s segment) clip(b box) (segment, bool) {
	v := s.vector()
	x := fractionsWithin(s.from.x, v.x, interval{b.lo.x, b.hi.x})
	y := fractionsWithin(s.from.y, v.y, interval{b.lo.y, b.hi.y})
	enter := max(0, x.lo, y.lo)
	leave := min(1, x.hi, y.hi)
	if enter >= leave {
		return s, false
	}
	return segment{s.at(enter), s.at(leave)}, true
}

// fractionsWithin returns the values of t for which start + t*step lies within bounds.
func fractionsWithin(start, step float64, bounds interval) interval {
	if step != 0 {
		atLo := (bounds.lo - start) / step
		atHi := (bounds.hi - start) / step
		return interval{min(atLo, atHi), max(atLo, atHi)}
	}
	if start < bounds.lo || start > bounds.hi {
		return emptyInterval()
	}
	return interval{math.Inf(-1), math.Inf(1)}
}

func (s segment) touches(b box) bool {
	_, ok := s.clip(b)
	return ok
}

// crosses reports whether each segment has its ends on opposite sides of the other.
func (s segment) crosses(o segment) bool {
	side := func(line segment, p point) float64 {
		normal := line.vector().normal()
		offset := p.minus(line.from)
		return normal.x*offset.x + normal.y*offset.y
	}
	return side(s, o.from)*side(s, o.to) < 0 && side(o, s.from)*side(o, s.to) < 0
}
