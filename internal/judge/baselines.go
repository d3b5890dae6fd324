package judge

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file computes baselines.
// A baseline is the median result of the healthy devices of one model in one case, with a limit under it.
// A tolerance is the share by which a result may be slower than that median.

// These constants set the tolerance. It starts at the default for the class of device, and widens if the results scatter.
const (
	// Healthy GPUs of one model differ by a few percent under their power cap.
	gpuTolerance = 0.10
	// A CPU's clock and memory are shared with whatever else the node does.
	cpuTolerance = 0.25
	// widestTolerance caps that widening, so that even a widely scattered fleet has a limit.
	widestTolerance = 0.6
	// scatterSamples is the fewest results from which their scatter can be estimated.
	scatterSamples = 6
)

// A peerGroup is the records of one case on one model of device, with the baseline that they are compared with.
type peerGroup struct {
	record.PeerGroup
	// inherited marks a baseline from the run that this one retests.
	inherited bool
}

// values returns the group's results, worst first. With an even count, the better of the middle two is then taken as the median.
func (g *peerGroup) values(metric record.Metric) (values []float64) {
	for _, r := range g.Records {
		if value := metric.Of(r); value > 0 {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	if !metric.HigherIsBetter {
		slices.Reverse(values)
	}
	return values
}

// calibrate sets a group's baseline and limit from its own records. It reports false if they have no measurement.
// A tolerance of 0 means the default for the class of device.
func (run *Run) calibrate(g *peerGroup, tolerance float64) bool {
	for _, r := range g.Records {
		if g.Metric != "" {
			break
		}
		headline, _ := run.suite(g.Suite).HeadlineOf(r)
		g.Metric = headline.Name
	}
	metric := run.metricOf(g.Baseline)
	values := g.values(metric)
	if values == nil {
		return false
	}
	if isCPU(g.Records[0].At.Device) {
		tolerance = cmp.Or(tolerance, cpuTolerance)
	}
	tolerance = cmp.Or(tolerance, gpuTolerance)

	// For single devices, the baseline is the cluster of faster results.
	// Links and groups are judged by the median of all their results, so their baseline uses every value.
	mode := measure.ModeOf(values)
	if run.suites.isLocal(g.Suite) {
		mode = betterMode(metric, values, tolerance)
	}
	if mode.Size >= scatterSamples {
		tolerance = max(tolerance, min(worstDeviations(len(values))*mode.Scatter, widestTolerance))
	}
	g.Median = mode.Median
	g.Limit = g.Median * (1 - tolerance)
	if !metric.HigherIsBetter {
		g.Limit = g.Median / (1 - tolerance)
	}
	return true
}

// worstDeviations is how many standard deviations under their median a limit must be, for n healthy results to pass.
// The worst of n normal samples is about √(2 ln n) under it. The limit adds a margin of 1.2 to that, and is never nearer than 4.
func worstDeviations(n int) float64 { return max(4, math.Sqrt(2*math.Log(float64(n)))+1.2) }

// betterMode returns the cluster of values that the healthy devices give.
func betterMode(metric record.Metric, values []float64, tolerance float64) measure.Mode {
	if metric.HigherIsBetter {
		return healthyMode(values, tolerance)
	}
	mode := healthyMode(Map(values, func(value float64) float64 { return 1 / value }), tolerance)
	mode.Median = 1 / mode.Median
	return mode
}

// healthyMode returns the faster cluster of speeds.
// If two or more devices are twice as fast even as that cluster, it looks among those alone, since no healthy device runs at half
// the speed of another.
func healthyMode(speeds []float64, tolerance float64) measure.Mode {
	mode := measure.FasterMode(speeds, tolerance)
	if faster := partition.Filter(speeds, func(speed float64) bool { return deepShare*speed >= mode.Median }); len(faster) >= 2 {
		return healthyMode(faster, tolerance)
	}
	return mode
}

// Misses reports whether a record is on the wrong side of a limit. A rate is taken at the best end of its interval.
func Misses(r *record.Record, metric record.Metric, limit float64) bool {
	value := metric.Of(r)
	median := record.TimeMetric.Of(r)
	fastest, _ := record.TimeMetric.Interval(r)
	if fastest > 0 && median > 0 && metric.HigherIsBetter {
		value *= median / fastest
	}
	return value > 0 && metric.IsWorse(value, limit)
}

// hasBaseline reports whether an expectations file covers a record.
func (run *Run) hasBaseline(r *record.Record) bool {
	if run.suites.isLocal(r.Suite) {
		return run.ofOneDevice(r)
	}
	if hasBaseline := run.suite(r.Suite).HasBaseline; hasBaseline != nil {
		return hasBaseline(r)
	}
	return r.Attempt == 0
}

// sweepOf returns the key that the peer groups of one sweep share.
func (run *Run) sweepOf(g *peerGroup) string {
	sweep := g.Baseline
	sweep.Params = maps.Clone(g.Params)
	for _, name := range run.suite(g.Suite).SweepParams {
		delete(sweep.Params, name)
	}
	return sweep.Subject()
}

// baselines returns the peer groups of the wanted records that have a baseline: from the run that this one retests, or else their own.
func (fleet *Fleet) baselines(wanted func(*record.Record) bool) (groups []*peerGroup) {
	inherited := map[string]record.Baseline{}
	for _, baseline := range fleet.run.Expected().Inherited {
		inherited[baseline.Subject()] = baseline
	}
	for _, group := range fleet.peerGroups(wanted) {
		if baseline, found := inherited[group.Subject()]; found {
			group.Baseline = baseline
			group.inherited = true
		} else if len(group.Records) < 2 || !fleet.run.calibrate(group, 0) {
			continue
		}
		groups = append(groups, group)
	}
	return groups
}

// retestBaselines returns those that a retest of the run inherits.
// Those that the run itself inherited come first, so that a retest of a retest keeps the standard that failed.
func retestBaselines(run Run) []record.Baseline {
	fleet := NewFleet(run)
	baselines := slices.Clone(run.Expected().Inherited)
	for _, group := range fleet.baselines(func(r *record.Record) bool { return fleet.hasPeers(r) || fleet.isComparableLoad(r) }) {
		baselines = append(baselines, group.Baseline)
	}
	for _, suite := range run.suites {
		if suite.RetestBaselines != nil {
			baselines = append(baselines, suite.RetestBaselines(run)...)
		}
	}
	return partition.Firsts(baselines, record.Baseline.Subject)
}
