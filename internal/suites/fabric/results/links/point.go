package links

import (
	"cmp"
	"slices"
	"sync"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// A Series is a test with all of its settings but the message's size.
type Series struct {
	Test          string
	QPs           int64
	Bidirectional bool
	Memory        string
	DMABuf        bool
	Labels        string
}

// A Point is what measurements that can be compared have in common.
type Point struct {
	Series
	Bytes int64
}

// settingsOf is the part of a point that the params decide.
func settingsOf(params record.Params) (p Point) {
	p.Bytes, _ = params.Int("bytes")
	p.QPs, _ = params.Int("qps")
	p.Bidirectional, _ = params["bidirectional"].(bool)
	p.Memory, _ = params["memory"].(string)
	p.DMABuf, _ = params["dmabuf"].(bool)
	return p
}

// Latency reports whether less is better.
func (s Series) Latency() bool { return record.IsLatency(s.Test) }

// OneWay reports whether a figure is of one direction. Otherwise it stands for both.
func (s Series) OneWay() bool { return !s.Bidirectional && !s.Latency() }

// OnGPU reports whether the buffers were in a GPU's memory.
func (s Series) OnGPU() bool { return s.Memory != "" && s.Memory != record.HostMemory }

// Share is a figure's speed as a share of another's.
func (s Series) Share(value, of float64) float64 {
	if s.Latency() {
		return of / value
	}
	return value / of
}

// SlowestFirst orders figures.
func (s Series) SlowestFirst(a, b float64) int {
	if s.Latency() {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// A Screening is one point in every round.
type Screening struct {
	Point
	Steps []*Step
	// Spread is worked out once.
	Spread func() Spread
}

// Links yields each of them.
func (s *Screening) Links(yield func(Link) bool) {
	for _, step := range s.Steps {
		for _, l := range step.Links {
			if !yield(l) {
				return
			}
		}
	}
}

// gatherPoints orders tests as they first ran, and each one's points by their settings.
func (f *Fleet) gatherPoints() {
	screening := slices.DeleteFunc(slices.Clone(f.Steps), func(s *Step) bool { return s.Attempt > 0 })
	for _, test := range partition.By(screening, func(s *Step) string { return s.Test }) {
		slices.SortStableFunc(test, func(a, b *Step) int { return cmp.Or(cmp.Compare(a.QPs, b.QPs), cmp.Compare(a.Bytes, b.Bytes)) })
		for _, steps := range partition.By(test, func(s *Step) Point { return s.Point }) {
			f.Screened = append(f.Screened, &Screening{steps[0].Point, steps, sync.OnceValue(func() Spread { return SpreadOf(steps...) })})
		}
	}
}

// Sweeps are the screened points by series, smallest message first.
func (f *Fleet) Sweeps() [][]*Screening {
	return partition.By(f.Screened, func(s *Screening) Series { return s.Series })
}

// Headline is the point that stands for the others: a bandwidth at the largest message, or else a latency at the smallest.
// One with few figures, as where a run was cut short, is passed over. It is nil only if there is no point.
func Headline(points []*Screening) (headline *Screening) {
	counts, most := make([]int, len(points)), 0
	for i, s := range points {
		for l := range s.Links {
			if l.Measured() {
				counts[i]++
			}
		}
		most = max(most, counts[i])
	}
	for i, s := range points {
		switch {
		case 2*counts[i] < most:
		case headline == nil, headline.Latency() && (!s.Latency() || s.Bytes < headline.Bytes):
			headline = s
		case !s.Latency() && cmp.Or(cmp.Compare(s.Bytes, headline.Bytes), cmp.Compare(s.QPs, headline.QPs)) > 0:
			headline = s
		}
	}
	return headline
}
