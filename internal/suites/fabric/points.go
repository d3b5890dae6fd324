package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/pairing"
)

// A Point is one test at one size. A latency has no QPs, and is never bidirectional.
type Point struct {
	Test          string `json:"test"`
	Bytes         int64  `json:"bytes"`
	QPs           int    `json:"qps,omitempty"`
	Bidirectional bool   `json:"bidirectional"`
	// testType is what Test stands for.
	testType
}

func newPoint(test string, bytes int64, qps int, bidirectional bool) Point {
	return Point{Test: test, Bytes: bytes, QPs: qps, Bidirectional: bidirectional, testType: testTypes[test]}
}

// pointOf returns the point that a link's record measured.
func pointOf(r *record.Record) Point {
	bytes, _ := r.Params.Int("bytes")
	qps, _ := r.Params.Int("qps")
	return newPoint(r.Case, bytes, int(qps), r.Params.Text("bidirectional") == "true")
}

// oneWay points are run in each direction in turn.
func (p Point) oneWay() bool { return !p.IsLatency() && !p.Bidirectional }

// serverSends says which end of a one-way test the data leaves. In the other tests, it is the one that a record is "at".
func (p Point) serverSends() bool { return !p.oneWay() || p.verb == verbRead }

func (p Point) String() string {
	if p.IsLatency() {
		return fmt.Sprintf("%s, %d bytes", p.Test, p.Bytes)
	}
	return fmt.Sprintf("%s, %d bytes × %d", p.Test, p.Bytes, p.QPs)
}

// points are what each round runs. A config's bandwidth is summed over both directions, as its thresholds are.
// A sum hides a one-way fault, so our own pairings add a one-way screening point.
func (r Request) points(engine string) (points []Point, screening *Point) {
	defaults := engineNamed(engine).defaults(r.Config)
	for _, test := range either(r.Tests, defaults.tests) {
		if testTypes[test].IsLatency() {
			for _, bytes := range either(r.Sizes, []int64{2}) {
				points = append(points, newPoint(test, bytes, 0, false))
			}
			continue
		}
		for _, count := range either(r.QPs, []int{defaults.qps}) {
			for _, bytes := range either(r.Sizes, []int64{defaults.bytes}) {
				points = append(points, newPoint(test, bytes, count, r.Config != nil))
			}
		}
	}
	summed := slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return !p.Bidirectional })
	if len(summed) > 0 && !pairing.IsCVS(r.Pairing) {
		largest := slices.MaxFunc(summed, func(a, b Point) int { return cmp.Compare(a.Bytes, b.Bytes) })
		largest.Bidirectional, screening = false, &largest
	}
	return points, screening
}

// A pass is one point, in one direction, on every pair of a round.
type pass struct {
	Point
	reversed bool
}

func passesOf(points ...Point) (passes []pass) {
	for _, p := range points {
		if passes = append(passes, pass{p, false}); p.oneWay() {
			passes = append(passes, pass{p, true})
		}
	}
	return passes
}

func (r Request) passes() []pass {
	points, screening := r.points(r.Engine)
	if screening != nil {
		points = append([]Point{*screening}, points...)
	}
	return passesOf(points...)
}

// A Preview is what a run would do, before any retest.
type Preview struct {
	pairing.Schedule
	Points    []Point `json:"points"`
	Screening *Point  `json:"screening,omitempty"`
	// Engine is "" where the nodes will decide. The points are then perftest's.
	Engine  string `json:"engine"`
	Pairing string `json:"pairing"`
	// Seconds is the time of a bandwidth point.
	Seconds          float64 `json:"seconds"`
	EstimatedSeconds float64 `json:"estimated_seconds"`
	// Unused are the thresholds that match no point.
	Unused []record.Threshold `json:"unused_thresholds,omitempty"`
}

// Preview adds perftest's usual start-up to each pass. A latency test is over at once.
func (r Request) Preview(schedule pairing.Schedule) Preview {
	v := Preview{Schedule: schedule, Engine: r.Engine, Pairing: r.Pairing, Seconds: r.duration().Seconds()}
	v.Points, v.Screening = r.points(r.Engine)
	v.Unused = slices.DeleteFunc(slices.Clone(r.Expectations().Thresholds), func(t record.Threshold) bool {
		return slices.Contains(v.Points, newPoint(t.Test, t.Bytes, int(t.QPs), !testTypes[t.Test].IsLatency()))
	})
	var round time.Duration
	for _, p := range r.passes() {
		if round += r.engine().startupTime(); !p.IsLatency() {
			round += r.duration()
		}
	}
	v.EstimatedSeconds = round.Seconds() * float64(len(schedule.Rounds))
	return v
}
