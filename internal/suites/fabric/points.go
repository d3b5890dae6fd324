package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/pairing"
	"ridgeline/internal/suites/fabric/results"
)

// A Point is one test at one message size and QP count. A latency test has no QPs, and is never bidirectional.
type Point struct {
	Test          string `json:"test"`
	Bytes         int64  `json:"bytes"`
	QPs           int    `json:"qps,omitempty"`
	Bidirectional bool   `json:"bidirectional"`
	// testType is what Test stands for.
	testType `json:"-"`
}

func newPoint(test string, bytes int64, qps int, bidirectional bool) Point {
	return Point{Test: test, Bytes: bytes, QPs: qps, Bidirectional: bidirectional, testType: testTypes[test]}
}

// pointOf returns the point that a link's record measured.
func pointOf(r *record.Record) Point {
	params := record.ParamsAs[results.Params](r)
	return newPoint(r.Case, params.Bytes, params.QPs, params.IsBidirectional())
}

// oneWay reports whether the point measures bandwidth in one direction, and so is run in each direction in turn.
func (p Point) oneWay() bool { return !p.IsLatency() && !p.Bidirectional }

// directions returns how many directions a bandwidth result adds up.
func (p Point) directions() float64 {
	if p.Bidirectional {
		return 2
	}
	return 1
}

// serverSends reports whether the test's server is the From end of a Trial. In a one-way test, From is the end that the data leaves,
// which is the server only for a read. In the other tests, From is always the server.
func (p Point) serverSends() bool { return !p.oneWay() || p.verb == verbRead }

func (p Point) String() string {
	if p.IsLatency() {
		return fmt.Sprintf("%s, %d bytes", p.Test, p.Bytes)
	}
	return fmt.Sprintf("%s, %d bytes × %d", p.Test, p.Bytes, p.QPs)
}

// points returns what each round runs on that engine. With a CVS config, bandwidth is summed over both directions, as the config's
// thresholds are. A sum hides a fault in one direction, so our own pairings add one one-way point, which is returned as screening.
func (r Request) points(engine string) (points []Point, screening *Point) {
	defaults := engineNamed(engine).defaults(r.Config)
	for _, test := range orDefault(r.Tests, defaults.tests) {
		if testTypes[test].IsLatency() {
			for _, bytes := range orDefault(r.Sizes, []int64{2}) {
				points = append(points, newPoint(test, bytes, 0, false))
			}
			continue
		}
		for _, count := range orDefault(r.QPs, []int{defaults.qps}) {
			for _, bytes := range orDefault(r.Sizes, []int64{defaults.bytes}) {
				points = append(points, newPoint(test, bytes, count, r.Config != nil))
			}
		}
	}
	summed := slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return !p.Bidirectional })
	if len(summed) > 0 && !pairing.IsCVS(r.Pairing) {
		largest := slices.MaxFunc(summed, func(a, b Point) int { return cmp.Compare(a.Bytes, b.Bytes) })
		largest.Bidirectional = false
		screening = &largest
	}
	return points, screening
}

// A directedPoint is a point in one direction. A round runs each on all its pairs.
type directedPoint struct {
	Point
	reversed bool
}

// withDirections returns each point once, or twice if it is one-way.
func withDirections(points ...Point) (directedPoints []directedPoint) {
	for _, p := range points {
		directedPoints = append(directedPoints, directedPoint{p, false})
		if p.oneWay() {
			directedPoints = append(directedPoints, directedPoint{p, true})
		}
	}
	return directedPoints
}

func (r Request) directedPoints() []directedPoint {
	points, screening := r.points(r.Engine)
	if screening != nil {
		points = append([]Point{*screening}, points...)
	}
	return withDirections(points...)
}

// A Preview is what a run would do, before any retest.
type Preview struct {
	pairing.Schedule
	Points    []Point `json:"points"`
	Screening *Point  `json:"screening,omitempty"`
	// AcrossRails is the point of one more round, from each rail to the next, which nodes with several RDMA rails run.
	AcrossRails *Point `json:"across_rails,omitempty"`
	// Engine is "" if it depends on whether the nodes have RDMA ports. The points are then perftest's.
	Engine  string `json:"engine"`
	Pairing string `json:"pairing"`
	// Seconds is the duration of a bandwidth point.
	Seconds          float64 `json:"seconds"`
	EstimatedSeconds float64 `json:"estimated_seconds"`
	// Unused are the thresholds that match no point.
	Unused []record.Threshold `json:"unused_thresholds,omitempty"`
}

// Preview describes a run of the schedule. Its estimate counts the engine's start-up time for every point, and the duration for each
// bandwidth point.
func (r Request) Preview(schedule pairing.Schedule) Preview {
	v := Preview{Schedule: schedule, Engine: r.Engine, Pairing: r.Pairing, Seconds: r.duration().Seconds()}
	if r.RDMA {
		v.Engine = r.engine().name()
	}
	v.Points, v.Screening = r.points(r.Engine)
	v.Unused = slices.DeleteFunc(slices.Clone(r.Expectations().Thresholds), func(t record.Threshold) bool {
		return slices.Contains(v.Points, newPoint(t.Test, t.Bytes, int(t.QPs), !testTypes[t.Test].IsLatency()))
	})
	var round time.Duration
	for _, p := range r.directedPoints() {
		round += r.engine().startupTime()
		if !p.IsLatency() {
			round += r.duration()
		}
	}
	v.EstimatedSeconds = round.Seconds() * float64(len(schedule.Rounds))
	if point, wanted := r.pointAcrossRails(); wanted {
		v.AcrossRails = &point
		v.EstimatedSeconds += 2 * (r.engine().startupTime() + r.duration()).Seconds()
	}
	return v
}
