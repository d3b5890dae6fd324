package chart

import (
	"math"

	"gonum.org/v1/plot/vg"
)

// A point is in the canvas's units, with y upwards.
type point struct{ x, y float64 }

func (p point) plus(q point) point    { return point{p.x + q.x, p.y + q.y} }
func (p point) minus(q point) point   { return point{p.x - q.x, p.y - q.y} }
func (p point) times(k float64) point { return point{p.x * k, p.y * k} }
func (p point) length() float64       { return math.Hypot(p.x, p.y) }
func (p point) unit() point           { return p.times(1 / p.length()) }
func (p point) normal() point         { return point{-p.y, p.x} }
func (p point) vg() vg.Point          { return vg.Point{X: vg.Length(p.x), Y: vg.Length(p.y)} }

type box struct{ lo, hi point }

func boxAround(p point, radius float64) box { return box{p, p}.grown(radius) }

func (b box) grown(by float64) box {
	return box{b.lo.minus(point{by, by}), b.hi.plus(point{by, by})}
}

func (b box) corners() []point {
	return []point{b.lo, {b.hi.x, b.lo.y}, b.hi, {b.lo.x, b.hi.y}}
}

func (b box) overlaps(o box) bool {
	return b.lo.x < o.hi.x && o.lo.x < b.hi.x && b.lo.y < o.hi.y && o.lo.y < b.hi.y
}

func (b box) holds(o box) bool {
	return b.lo.x <= o.lo.x && o.hi.x <= b.hi.x && b.lo.y <= o.lo.y && o.hi.y <= b.hi.y
}

func (b box) nearest(p point) point {
	return point{min(max(p.x, b.lo.x), b.hi.x), min(max(p.y, b.lo.y), b.hi.y)}
}

type segment struct{ from, to point }

// clip returns the part of s inside b, if there is one.
func (s segment) clip(b box) (segment, bool) {
	d := s.to.minus(s.from)
	enter, leave := 0.0, 1.0
	for _, axis := range [2][4]float64{{s.from.x, d.x, b.lo.x, b.hi.x}, {s.from.y, d.y, b.lo.y, b.hi.y}} {
		start, step, lo, hi := axis[0], axis[1], axis[2], axis[3]
		if step == 0 {
			if start < lo || start > hi {
				return s, false
			}
			continue
		}
		t0, t1 := (lo-start)/step, (hi-start)/step
		enter, leave = max(enter, min(t0, t1)), min(leave, max(t0, t1))
	}
	return segment{s.from.plus(d.times(enter)), s.from.plus(d.times(leave))}, enter < leave
}

func (s segment) touches(b box) bool {
	_, ok := s.clip(b)
	return ok
}

func (s segment) crosses(o segment) bool {
	side := func(line segment, p point) float64 {
		n, d := line.to.minus(line.from).normal(), p.minus(line.from)
		return n.x*d.x + n.y*d.y
	}
	return side(s, o.from)*side(s, o.to) < 0 && side(o, s.from)*side(o, s.to) < 0
}
