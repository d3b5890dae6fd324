package links

import (
	"cmp"
	"math"
	"slices"

	"ridgeline/internal/record"
)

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

// usable keeps out what would overflow a sum or a ratio.
func usable(v float64) bool { return v > 1e-15 && v < 1e15 }

func (s *Step) add(f *Fleet, r *record.Record, index int) {
	l := Link{From: f.port(r.At), To: f.port(*r.Peer), Index: int32(index), Skipped: r.Status == record.Skipped}
	if figure, _ := r.LinkValue(); r.Status == record.OK && usable(figure) && r.Impossible() == "" {
		l.Value = figure
		if ceiling := r.Metrics[record.CeilingGBits]; usable(ceiling) && !s.Latency() {
			l.Ceiling = float32(ceiling)
		}
		if limit, gated := r.Threshold(); gated && math.Abs(limit) <= math.MaxFloat64 {
			s.Threshold, l.Gated, l.Missed = limit, true, r.MissesThreshold()
		}
	}
	s.Links = append(s.Links, l)
}

// splitDirections gives the links that answer an earlier one of their round a step of their own. No field tells them apart.
func (f *Fleet) splitDirections() {
	heardFrom := make([]int32, len(f.Ports)) // a sender's index plus one
	var back []Link
	for _, step := range f.Steps {
		if !step.OneWay() || step.Round == 0 {
			continue
		}
		forth := step.Links[:0]
		back = back[:0]
		for _, l := range step.Links {
			if heardFrom[l.From] == l.To+1 {
				back = append(back, l)
			} else {
				forth, heardFrom[l.To] = append(forth, l), l.From+1
			}
		}
		for _, l := range forth {
			heardFrom[l.To] = 0
		}
		if len(back) > 0 {
			f.Steps = append(f.Steps, &Step{step.Stage, append(forth[len(forth):], back...), step.Threshold})
			step.Links = forth
		}
	}
	slices.SortFunc(f.Steps, func(a, b *Step) int { return cmp.Compare(a.Links[0].Index, b.Links[0].Index) })
}

// A Spread sums up the links of one point. Its figures are 0 unless some are Measured.
type Spread struct {
	Measured, Failed, Skipped int
	Min, Median, Max          float64
	Slowest                   Link
	Gated, Missed             int
	Threshold                 float64
	// Ceiling is the median of those that the links have.
	Ceiling float64
}

// Links counts those without a figure too.
func (s Spread) Links() int { return s.Measured + s.Failed + s.Skipped }

// SpreadOf takes steps of one point.
func SpreadOf(steps ...*Step) (s Spread) {
	count := 0
	for _, step := range steps {
		count += len(step.Links)
	}
	values := make([]float64, 0, count)
	for _, step := range steps {
		s.Threshold = cmp.Or(step.Threshold, s.Threshold)
		for _, l := range step.Links {
			if s.count(l); l.Measured() {
				if values = append(values, l.Value); s.Measured == 1 || step.SlowestFirst(l.Value, s.Slowest.Value) < 0 {
					s.Slowest = l
				}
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

// median sorts the values.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
