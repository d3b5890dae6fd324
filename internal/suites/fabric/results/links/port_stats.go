package links

import (
	"cmp"
	"slices"
)

// This file sums up the links of each port. A point is one test at one message size and QP count.

// A PortBest is a port's best result in one direction. A link is as slow as its worse end, so the best shows the port's own speed.
type PortBest struct {
	// Best is 0 where there is no result.
	Best float64
	// Measured and Failed count the port's links.
	Measured, Failed int
}

// The directions of a port. They are the same unless the point is one-way.
const (
	Sent = iota
	Received
)

// BestByPort returns each port's best results at a point, by direction. Retests count too for a port that is not blamed, since with
// fixed pairs its only other partner may have been the slow one.
func (f *Fleet) BestByPort(point *Screening, blame *Blame) [][2]PortBest {
	bests := f.bestOfSteps(point)
	retests := &Screening{Point: point.Point}
	retests.Bidirectional = false
	retests.Steps = slices.DeleteFunc(slices.Clone(f.Steps), func(s *Step) bool { return s.Attempt == 0 || s.Point != retests.Point })
	for port, retested := range f.bestOfSteps(retests) {
		if blame.ports[port] != 0 {
			continue
		}
		if point.Bidirectional {
			sum := PortBest{
				Best:     retested[Sent].Best + retested[Received].Best,
				Measured: min(retested[Sent].Measured, retested[Received].Measured),
			}
			retested = [2]PortBest{sum, sum}
		}
		for direction, retest := range retested {
			screened := &bests[port][direction]
			if retest.Measured > 0 && screened.isBeatenBy(retest.Best, point.Series) {
				screened.Best = retest.Best
				screened.Measured += retest.Measured
			}
		}
	}
	return bests
}

func (b *PortBest) isBeatenBy(value float64, series Series) bool {
	return b.Measured == 0 || series.SlowestFirst(b.Best, value) < 0
}

func (f *Fleet) bestOfSteps(point *Screening) [][2]PortBest {
	bests := make([][2]PortBest, len(f.Ports))
	add := func(b *PortBest, l Link) {
		switch {
		case l.Measured():
			if b.isBeatenBy(l.Value, point.Series) {
				b.Best = l.Value
			}
			b.Measured++
		case !l.Skipped:
			b.Failed++
		}
	}
	for l := range point.Links {
		add(&bests[l.From][Sent], l)
		add(&bests[l.To][Received], l)
		if !point.OneWay() {
			add(&bests[l.From][Received], l)
			add(&bests[l.To][Sent], l)
		}
	}
	return bests
}

// MedianLink sorts some measured links and returns the median. Of the middle two it takes the slower, so that the result is a
// real link and a one-way fault shows.
func (s Series) MedianLink(measured []Link) Link {
	slices.SortFunc(measured, func(a, b Link) int { return cmp.Or(s.SlowestFirst(a.Value, b.Value), cmp.Compare(a.Index, b.Index)) })
	return measured[(len(measured)-1)/2]
}

// A PortMedian is a port's MedianLink, sent or received. Where none has a result, it is the last that was tried.
type PortMedian struct {
	Link
	// These count the port's links: all of them, those that missed their threshold, and those that failed.
	Tried, Misses, Fails int
}

// MedianByPort returns each port's median link at a point.
func (f *Fleet) MedianByPort(point *Screening) []PortMedian {
	medians := make([]PortMedian, len(f.Ports))
	total := 0
	for l := range point.Links {
		medians[l.From].Tried++
		medians[l.To].Tried++
		total += 2
	}
	// All the ports' lists are cut from one allocation.
	byPort := make([][]*Link, len(f.Ports))
	unused := make([]*Link, total)
	for port, m := range medians {
		byPort[port] = unused[:0:m.Tried]
		unused = unused[m.Tried:]
	}
	for _, step := range point.Steps {
		for i, l := range step.Links {
			byPort[l.From] = append(byPort[l.From], &step.Links[i])
			byPort[l.To] = append(byPort[l.To], &step.Links[i])
		}
	}
	var measured []Link
	for port, portLinks := range byPort {
		var counts Spread
		measured = measured[:0]
		for _, l := range portLinks {
			counts.count(*l)
			if l.Measured() {
				measured = append(measured, *l)
			}
			medians[port].Link = *l
		}
		medians[port].Misses = counts.Missed
		medians[port].Fails = counts.Failed
		if len(measured) > 0 {
			medians[port].Link = point.MedianLink(measured)
		}
	}
	return medians
}
