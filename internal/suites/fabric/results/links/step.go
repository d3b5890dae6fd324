package links

import (
	"cmp"
	"math"
	"slices"

	"ridgeline/internal/record"
)

// This file groups the links that ran at once. A point is one test at one message size and QP count, and a round is one set of pairs
// of nodes. A link is gated if the user gave it a threshold.

// A Stage is one point in one round. Round is 0 in a journal that has none, and Attempt is 0 except in a retest.
type Stage struct {
	Point
	Round, Attempt int
}

// A Step is a stage in one direction. It has at least one link.
type Step struct {
	Stage
	Links []Link
	// Threshold is 0 where no link is gated.
	Threshold float64
}

// inRange reports whether a value is positive, and cannot overflow a sum or a ratio.
func inRange(v float64) bool { return v > 1e-15 && v < 1e15 }

// add appends the link of the run's record at that index.
func (s *Step) add(f *Fleet, r *record.Record, index int) {
	l := Link{From: f.portIndex(r.At), To: f.portIndex(*r.Peer), Index: int32(index), Skipped: r.Status == record.Skipped}
	value, _ := r.LinkValue()
	if r.Status == record.OK && inRange(value) && r.Impossible() == "" {
		l.Value = value
		if ceiling := r.Metrics[record.CeilingGBits]; inRange(ceiling) && !s.IsLatency() {
			l.Ceiling = float32(ceiling)
		}
		if limit, gated := r.Threshold(); gated && math.Abs(limit) <= math.MaxFloat64 {
			s.Threshold = limit
			l.Gated = true
			l.Missed = r.MissesThreshold()
		}
	}
	s.Links = append(s.Links, l)
}

// splitDirections moves the links that reverse an earlier one of their round to a step of their own.
// Only their order shows which they are: a record has no field for it.
func (f *Fleet) splitDirections() {
	senderTo := make([]int32, len(f.Ports)) // by receiving port, the sender's index plus one
	var reverse []Link
	for _, step := range f.Steps {
		if !step.OneWay() || step.Round == 0 {
			continue
		}
		forward := step.Links[:0]
		reverse = reverse[:0]
		for _, l := range step.Links {
			if senderTo[l.From] == l.To+1 {
				reverse = append(reverse, l)
			} else {
				forward = append(forward, l)
				senderTo[l.To] = l.From + 1
			}
		}
		for _, l := range forward {
			senderTo[l.To] = 0
		}
		if len(reverse) > 0 {
			freed := forward[len(forward):] // the rest of the same array
			f.Steps = append(f.Steps, &Step{Stage: step.Stage, Links: append(freed, reverse...), Threshold: step.Threshold})
			step.Links = forward
		}
	}
	slices.SortFunc(f.Steps, func(a, b *Step) int { return cmp.Compare(a.Links[0].Index, b.Links[0].Index) })
}

// A Spread holds the counts and statistics of one point's links. The statistics are 0 unless some links are Measured.
type Spread struct {
	Measured, Failed, Skipped int
	Min, Median, Max          float64
	Slowest                   Link
	Gated, Missed             int
	Threshold                 float64
	// Ceiling is the median of those that the links have.
	Ceiling float64
}

// Links returns the number of links, with or without a result.
func (s Spread) Links() int { return s.Measured + s.Failed + s.Skipped }

// SpreadOf summarises the links of some steps, which must be of one point.
func SpreadOf(steps ...*Step) (s Spread) {
	count := 0
	for _, step := range steps {
		count += len(step.Links)
	}
	values := make([]float64, 0, count)
	for _, step := range steps {
		s.Threshold = cmp.Or(step.Threshold, s.Threshold)
		for _, l := range step.Links {
			s.count(l)
			if !l.Measured() {
				continue
			}
			values = append(values, l.Value)
			if s.Measured == 1 || step.SlowestFirst(l.Value, s.Slowest.Value) < 0 {
				s.Slowest = l
			}
		}
	}
	if s.Measured == 0 {
		return s
	}
	s.Median = median(values)
	s.Min, s.Max = values[0], values[len(values)-1]
	ceilings := values[:0]
	for _, step := range steps {
		for _, l := range step.Links {
			if l.Ceiling > 0 {
				ceilings = append(ceilings, float64(l.Ceiling))
			}
		}
	}
	if len(ceilings) > 0 {
		s.Ceiling = median(ceilings)
	}
	return s
}

func (s *Spread) count(l Link) {
	switch {
	case l.Measured():
		s.Measured++
	case l.Skipped:
		s.Skipped++
	default:
		s.Failed++
	}
	if l.Gated {
		s.Gated++
	}
	if l.Missed {
		s.Missed++
	}
}

// median sorts the values in place, and returns their median.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
