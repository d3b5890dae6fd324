package chart

import (
	"math"
	"strconv"
)

// Ratios is a row for each thing compared, across panels that share an axis with a line at 1.
type Ratios struct {
	Title, Subtitle, XLabel string
	Rows, Panels            []string
	Series                  []Key
	// Ratios has at least one, and their values must be Plottable.
	Ratios []Ratio
}

// A Ratio has no interval if High is 0. Row, Panel and Series index the chart's.
type Ratio struct {
	Row, Panel, Series int
	Value, Low, High   float64
}

const (
	ratiosTop, ratiosBottom = 124, 52
	// lanePitch sets a row's series apart, so that no interval hides another.
	lanePitch = 7
)

func (c Ratios) rowHeight() float64 { return 13 + lanePitch*float64(len(c.Series)) }

func (c Ratios) size() point {
	return point{1040, ratiosTop + ratiosBottom + c.rowHeight()*float64(len(c.Rows))}
}

func (c Ratios) draw(s *surface) {
	const gap = 36
	size, words := c.size(), pen{size: 11.5}
	s.head(c, c.Title, c.Subtitle, c.Series)

	names := 0.0
	for _, row := range c.Rows {
		names = min(max(names, words.width(row)), 280)
	}
	area := box{point{margin + names + 16, ratiosBottom}, point{size.x - margin - 8, size.y - ratiosTop}}
	for i, row := range c.Rows {
		s.text(words, point{area.lo.x - 16, area.hi.y - c.rowHeight()*(float64(i)+0.5)}, right, words.fit(row, names))
	}
	s.text(notePen, point{(area.lo.x + area.hi.x) / 2, 16}, centre, c.XLabel)
	pitch := (area.hi.x - area.lo.x + gap) / float64(len(c.Panels))
	for panel := range c.Panels {
		start := area.lo.x + pitch*float64(panel)
		rows := axis{lo: float64(len(c.Rows)), linear: true}
		c.drawPanel(s, frame{box{point{start, area.lo.y}, point{start + pitch - gap, area.hi.y}}, c.span(), rows}, panel)
	}
}

// span always shows both sides of 1.
func (c Ratios) span() axis {
	x := axis{lo: 0.9, hi: 1.1, linear: true}
	for _, r := range c.Ratios {
		if x.cover(r.Value); r.High > 0 {
			x.cover(r.Low)
			x.cover(r.High)
		}
	}
	room := (x.hi - x.lo) / 20
	x.lo, x.hi = max(x.lo-room, 0), x.hi+room
	return x
}

// ratioTicks are up to eight round values.
func ratioTicks(x axis) (ticks []float64) {
	step := roundStep(x.hi-x.lo, 8)
	for i := math.Ceil(x.lo / step); i*step <= x.hi; i++ {
		ticks = append(ticks, i*step)
	}
	return ticks
}

func (c Ratios) drawPanel(s *surface, f frame, panel int) {
	rows := float64(len(c.Rows))
	s.text(pen{size: 13, bold: true}, point{f.lo.x, f.hi.y + 30}, left, c.Panels[panel])
	for row := range len(c.Rows) + 1 {
		s.line(Grid, 1, false, f.at(f.x.lo, float64(row)), f.at(f.x.hi, float64(row)))
	}
	for _, tick := range ratioTicks(f.x) {
		s.line(Grid, 1, false, f.at(tick, 0), f.at(tick, rows))
		for _, at := range []point{f.at(tick, 0).plus(point{0, 11}), f.at(tick, rows).minus(point{0, 12})} {
			s.text(pen{ink: Muted, size: 11}, at, centre, strconv.FormatFloat(tick, 'g', 3, 64)+"×")
		}
	}
	s.line(Text, 1.2, false, f.at(1, 0), f.at(1, rows))
	for _, r := range c.Ratios {
		if r.Panel != panel {
			continue
		}
		key, lane := c.Series[r.Series], point{0, lanePitch * (float64(len(c.Series)-1)/2 - float64(r.Series))}
		at := func(v float64) point { return f.at(v, float64(r.Row)+0.5).plus(lane) }
		s.mark(key.Ink, key.Shape, at(r.Value))
		if r.High > 0 {
			// The caps stand taller than a marker, so that a tight interval still shows.
			tall := point{0, markRadius + 1.5}
			s.line(key.Ink, 1.2, false, at(r.Low), at(r.High))
			s.line(key.Ink, 1, false, at(r.Low).plus(tall), at(r.Low).minus(tall))
			s.line(key.Ink, 1, false, at(r.High).plus(tall), at(r.High).minus(tall))
		}
	}
}
