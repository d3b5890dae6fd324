package links

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// A TestKind is what a test's name stands for.
type TestKind struct {
	// Transport is the name's first part: "ib" or "tcp".
	Transport string
	// IsLatency is false for a test of bandwidth.
	IsLatency bool
}

// ParseTest reads a name such as ib_write_bw or tcp_lat. It takes any name, since a stored run may hold tests that we do not run.
func ParseTest(name string) TestKind {
	transport, _, _ := strings.Cut(name, "_")
	return TestKind{Transport: transport, IsLatency: record.IsLatency(name)}
}

// OverTCP reports whether the test uses TCP rather than RDMA.
func (k TestKind) OverTCP() bool { return k.Transport == "tcp" }

// Connection is the noun for what the test's QP count counts.
func (k TestKind) Connection() string {
	if k.OverTCP() {
		return "stream"
	}
	return "QP"
}

// A Series is a test with all of its settings but the message's size.
type Series struct {
	Test          string
	Kind          TestKind
	QPs           int64
	Bidirectional bool
	Memory        string
	DMABuf        bool
	Labels        string
}

// A Point is a series at one message size. Only results of the same point can be compared.
type Point struct {
	Series
	Bytes int64
}

// pointOf returns the point of a link's record. It reads the keys of results.Params without reflection, as it runs for every link.
func pointOf(r *record.Record, kind TestKind) Point {
	p := Point{Series: Series{Test: r.Case, Kind: kind, Labels: strings.Join(r.Labels, ", ")}}
	p.Bytes, _ = r.Params.Int("bytes")
	p.QPs, _ = r.Params.Int("qps")
	p.Bidirectional, _ = r.Params["bidirectional"].(bool)
	p.Memory, _ = r.Params["memory"].(string)
	p.DMABuf, _ = r.Params["dmabuf"].(bool)
	return p
}

// IsLatency reports whether the series measures latency, where less is better.
func (s Series) IsLatency() bool { return s.Kind.IsLatency }

// OneWay reports whether a result is of one direction. Otherwise it stands for both.
func (s Series) OneWay() bool { return !s.Bidirectional && !s.IsLatency() }

// OnGPU reports whether the buffers were in a GPU's memory.
func (s Series) OnGPU() bool { return s.Memory != "" && s.Memory != record.HostMemory }

// RelativeSpeed returns a result's speed as a fraction of the baseline's. Below 1 is slower, for latency too.
func (s Series) RelativeSpeed(value, baseline float64) float64 {
	if s.IsLatency() {
		return baseline / value
	}
	return value / baseline
}

// SlowestFirst compares two results, for sorting. It is negative if a is the slower.
func (s Series) SlowestFirst(a, b float64) int {
	if s.IsLatency() {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// A Screening is one point's links in all the rounds, without the retests.
type Screening struct {
	Point
	Steps []*Step
	// Spread returns their statistics, which are computed once.
	Spread func() Spread
}

// Links yields the links of every step.
func (s *Screening) Links(yield func(Link) bool) {
	for _, step := range s.Steps {
		for _, l := range step.Links {
			if !yield(l) {
				return
			}
		}
	}
}

// groupByPoint fills f.Screened. Tests are in the order they first ran, and each one's points by QP count and size.
func (f *Fleet) groupByPoint() {
	screening := slices.DeleteFunc(slices.Clone(f.Steps), func(s *Step) bool { return s.Attempt > 0 })
	for _, test := range partition.By(screening, func(s *Step) string { return s.Test }) {
		slices.SortStableFunc(test, func(a, b *Step) int { return cmp.Or(cmp.Compare(a.QPs, b.QPs), cmp.Compare(a.Bytes, b.Bytes)) })
		for _, steps := range partition.By(test, func(s *Step) Point { return s.Point }) {
			spread := sync.OnceValue(func() Spread { return SpreadOf(steps...) })
			f.Screened = append(f.Screened, &Screening{Point: steps[0].Point, Steps: steps, Spread: spread})
		}
	}
}

// Sweeps are the screened points by series, smallest message first.
func (f *Fleet) Sweeps() [][]*Screening {
	return partition.By(f.Screened, func(s *Screening) Series { return s.Series })
}

// Headline is the point that stands for the others: a bandwidth at the largest message, or else a latency at the smallest.
// One with few results, as where a run was cut short, is passed over. It is nil only if there is no point.
func Headline(points []*Screening) (headline *Screening) {
	counts := make([]int, len(points))
	most := 0
	for i, s := range points {
		for l := range s.Links {
			if l.Measured() {
				counts[i]++
			}
		}
		most = max(most, counts[i])
	}
	for i, s := range points {
		if 2*counts[i] >= most && (headline == nil || s.isBetterHeadlineThan(headline.Point)) {
			headline = s
		}
	}
	return headline
}

func (p Point) isBetterHeadlineThan(other Point) bool {
	switch {
	case p.IsLatency() != other.IsLatency():
		return other.IsLatency()
	case p.IsLatency():
		return p.Bytes < other.Bytes
	}
	return cmp.Or(cmp.Compare(p.Bytes, other.Bytes), cmp.Compare(p.QPs, other.QPs)) > 0
}
