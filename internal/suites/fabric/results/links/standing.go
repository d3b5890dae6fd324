package links

import (
	"cmp"
	"slices"
)

// A Standing is a port's best figure in one direction. A link is as slow as its worse end, so that is the port's own.
type Standing struct {
	// Best is 0 where there is no figure.
	Best           float64
	Figures, Fails int
}

// The directions of a port. They are the same unless the point is one-way.
const (
	Sent = iota
	Received
)

// Standings has an entry for each port. One that is not blamed has the credit of its retests,
// since in fixed pairs its only other partner was the slow one.
func (f *Fleet) Standings(point *Screening, blame *Blame) [][2]Standing {
	standings := f.standings(point)
	retests := &Screening{Point: point.Point}
	retests.Bidirectional = false
	retests.Steps = slices.DeleteFunc(slices.Clone(f.Steps), func(s *Step) bool { return s.Attempt == 0 || s.Point != retests.Point })
	for port, alone := range f.standings(retests) {
		if point.Bidirectional {
			sum := Standing{Best: alone[Sent].Best + alone[Received].Best, Figures: min(alone[Sent].Figures, alone[Received].Figures)}
			alone = [2]Standing{sum, sum}
		}
		for way, s := range alone {
			if own := &standings[port][way]; s.Figures > 0 && blame.ports[port] == 0 && (own.Figures == 0 || point.SlowestFirst(own.Best, s.Best) < 0) {
				own.Best, own.Figures = s.Best, own.Figures+s.Figures
			}
		}
	}
	return standings
}

func (f *Fleet) standings(point *Screening) [][2]Standing {
	standings, oneWay := make([][2]Standing, len(f.Ports)), point.OneWay()
	add := func(s *Standing, l Link) {
		if l.Measured() && (s.Figures == 0 || point.SlowestFirst(s.Best, l.Value) < 0) {
			s.Best = l.Value
		}
		if l.Measured() {
			s.Figures++
		} else if !l.Skipped {
			s.Fails++
		}
	}
	for l := range point.Links {
		add(&standings[l.From][Sent], l)
		add(&standings[l.To][Received], l)
		if !oneWay {
			add(&standings[l.From][Received], l)
			add(&standings[l.To][Sent], l)
		}
	}
	return standings
}

// Middle is the median of some measured links, or the slower of the middle two, so that it is a real one and a
// one-way fault shows. It sorts them.
func (s Series) Middle(measured []Link) Link {
	slices.SortFunc(measured, func(a, b Link) int { return cmp.Or(s.SlowestFirst(a.Value, b.Value), cmp.Compare(a.Index, b.Index)) })
	return measured[(len(measured)-1)/2]
}

// A Typical is a port's Middle link, sent or received. Where none has a figure, it is one that was tried.
type Typical struct {
	Link
	Tried, Misses, Fails int
}

// Typicals has an entry for each port.
func (f *Fleet) Typicals(point *Screening) []Typical {
	typicals, total := make([]Typical, len(f.Ports)), 0
	for l := range point.Links {
		typicals[l.From].Tried++
		typicals[l.To].Tried++
		total += 2
	}
	byPort, room := make([][]*Link, len(f.Ports)), make([]*Link, total)
	for port, t := range typicals {
		byPort[port], room = room[:0:t.Tried], room[t.Tried:]
	}
	for _, step := range point.Steps {
		for i, l := range step.Links {
			byPort[l.From] = append(byPort[l.From], &step.Links[i])
			byPort[l.To] = append(byPort[l.To], &step.Links[i])
		}
	}
	var measured []Link
	for port, own := range byPort {
		var counts Spread
		measured = measured[:0]
		for _, l := range own {
			if counts.count(*l); l.Measured() {
				measured = append(measured, *l)
			}
			typicals[port].Link = *l
		}
		if typicals[port].Misses, typicals[port].Fails = counts.Missed, counts.Failed; len(measured) > 0 {
			typicals[port].Link = point.Middle(measured)
		}
	}
	return typicals
}

// A Ranked link has its speed as a share of its point's median.
type Ranked struct {
	Link
	Step  *Step
	Share float64
}

// Slowest lists the links that fell furthest behind in screening, each at its worst. A suspect has just one, or it would fill the list.
func (f *Fleet) Slowest(most int, blame *Blame) (slowest []Ranked) {
	for _, point := range f.Screened {
		median := point.Spread().Median
		for _, step := range point.Steps {
			for _, l := range step.Links {
				share := point.Share(l.Value, median)
				if !l.Measured() || len(slowest) == most && share >= slowest[most-1].Share {
					continue
				}
				suspect := blame.Link(l)
				same := slices.IndexFunc(slowest, func(r Ranked) bool {
					return r.From == l.From && r.To == l.To || suspect >= 0 && blame.Link(r.Link) == suspect
				})
				if same < 0 {
					slowest = append(slowest, Ranked{l, step, share})
				} else if share < slowest[same].Share {
					slowest[same] = Ranked{l, step, share}
				}
				slices.SortStableFunc(slowest, func(a, b Ranked) int { return cmp.Compare(a.Share, b.Share) })
				slowest = slowest[:min(len(slowest), most)]
			}
		}
	}
	return slowest
}
