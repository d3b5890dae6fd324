package compare_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"ridgeline/internal/compare"
	"ridgeline/internal/record"
)

// A cluster makes up runs. Its noise is in standard deviations of a logarithm, and no record's own interval shows it.
type cluster struct {
	nodes int
	// ofRun moves a whole run, ofNode one node in one run, and ofResult one result. A latency has thrice the last.
	ofRun, ofNode, ofResult float64
	// dips is the share of results that lose up to half.
	dips float64
}

var (
	quiet = cluster{nodes: 8, ofRun: 0.003, ofNode: 0.003, ofResult: 0.005}
	noisy = cluster{nodes: 8, ofRun: 0.02, ofNode: 0.02, ofResult: 0.04}
	// shared is like a few guests on one busy machine.
	shared = cluster{nodes: 3, ofRun: 0.05, ofNode: 0.05, ofResult: 0.1, dips: 0.15}
)

// A fault returns the share of its speed that a record keeps.
type fault func(*record.Record) float64

func healthy(*record.Record) float64 { return 1 }

func (c cluster) run(random *rand.Rand, speedOf fault) (run record.Run) {
	ofRun := c.ofRun * random.NormFloat64()
	for node := range c.nodes {
		ofNode := c.ofNode * random.NormFloat64()
		speed := func(r record.Record, noise float64) float64 {
			speed := speedOf(&r) * math.Exp(ofRun+ofNode+noise*random.NormFloat64())
			if random.Float64() < c.dips {
				speed *= 1 - random.Float64()/2
			}
			return speed
		}
		host := fmt.Sprint("n", node)
		for size := range 3 {
			run.Records = append(run.Records, kernel(host, size, 100/speed(kernel(host, size, 1, 0), c.ofResult), 0.003))
		}
		for step := 1; step <= 2; step++ {
			link := linkRecord(node, (node+step)%c.nodes, 0)
			link.Metrics[record.GBits] = 390 * speed(link, c.ofResult)
			latency := latencyRecord(node, (node+step)%c.nodes, 0)
			latency.Metrics[record.LatencyAvg] = 2 / speed(latency, 3*c.ofResult)
			run.Records = append(run.Records, link, latency)
		}
	}
	return run
}

func latencyRecord(from, to int, us float64) record.Record {
	r := linkRecord(from, to, 0)
	r.Case = "ib_write_lat"
	r.Metrics = map[string]float64{record.LatencyAvg: us}
	return r
}

const trials = 60

// verdicts counts those of many seeded comparisons, whose new runs have the fault.
func (c cluster) verdicts(seeds uint64, oldRuns, newRuns int, speedOf fault) map[record.Verdict]int {
	counts := map[record.Verdict]int{}
	suites := allSuites()
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 7))
		var before, after compare.RunSet
		for range oldRuns {
			before = append(before, c.run(random, healthy))
		}
		for range newRuns {
			after = append(after, c.run(random, speedOf))
		}
		verdict, _ := compare.Runs(suites, before, after, compare.DefaultTolerance).Verdict()
		counts[verdict]++
	}
	return counts
}

// The intervals hold with 95% confidence, and a failure takes the worse side.
func TestAnUnchangedClusterDoesNotFail(t *testing.T) {
	for _, sides := range [][2]int{{1, 1}, {2, 2}, {3, 1}, {3, 3}} {
		for name, c := range map[string]cluster{"quiet": quiet, "noisy": noisy, "shared": shared} {
			got := c.verdicts(trials, sides[0], sides[1], healthy)
			t.Log(name, sides, got)
			if got[record.Failed] > trials/20 || c == quiet && got[record.Passed] < trials*9/10 {
				t.Errorf("%s, with %v runs: %v", name, sides, got)
			}
		}
	}
}

func TestARegressionIsFound(t *testing.T) {
	where := func(applies func(*record.Record) bool, speed float64) fault {
		return func(r *record.Record) float64 {
			if applies(r) {
				return speed
			}
			return 1
		}
	}
	parts := map[string]func(*record.Record) bool{
		"everything":    func(*record.Record) bool { return true },
		"one node":      func(r *record.Record) bool { return r.At.Host == "n1" },
		"one kernel":    func(r *record.Record) bool { return r.Params.Text("size") == "2" },
		"one result":    func(r *record.Record) bool { return r.At.Host == "n1" && r.Params.Text("size") == "2" },
		"one port":      func(r *record.Record) bool { return r.Case == "ib_write_bw" && r.At.Host == "n1" },
		"all latencies": func(r *record.Record) bool { return r.Case == "ib_write_lat" },
	}
	for _, c := range []struct {
		cluster
		runs  int
		speed float64
	}{{quiet, 1, 0.85}, {quiet, 3, 0.88}, {noisy, 1, 0.4}, {noisy, 4, 0.65}} {
		for part, applies := range parts {
			got := c.verdicts(trials/4, c.runs, c.runs, where(applies, c.speed))
			if got[record.Failed] < trials/4*8/10 || got[record.Passed] > 0 {
				t.Errorf("%+v, %s: %v", c, part, got)
			}
		}
	}
}

func TestALossThatNoiseHidesDoesNotPass(t *testing.T) {
	for _, c := range []cluster{noisy, shared} {
		for _, runs := range []int{1, 3} {
			if got := c.verdicts(trials/4, runs, runs, func(*record.Record) float64 { return 0.85 }); got[record.Passed] > 0 {
				t.Errorf("%+v, with %d runs: %v", c, runs, got)
			}
		}
	}
}

func TestSeveralRunsOfOneLatency(t *testing.T) {
	runs := func(latencies []float64) (set compare.RunSet) {
		for _, us := range latencies {
			set = append(set, record.Run{Records: records{latencyRecord(1, 2, us)}})
		}
		return set
	}
	for _, c := range []struct {
		before, after []float64
		want          string
	}{
		{[]float64{2}, []float64{2.05}, "passed: unchanged"},
		{[]float64{2}, []float64{5}, "incomplete: too-noisy"},
		{[]float64{2}, []float64{9}, "failed: regressed"},
		{[]float64{2, 2.02, 1.99}, []float64{2.4, 2.41, 2.38}, "failed: regressed"},
		{[]float64{2, 2.02, 1.99}, []float64{2.4}, "failed: regressed"},
		{[]float64{2, 2.02, 1.99}, []float64{2.01, 2.4, 2}, "passed: unchanged"},
		{[]float64{2, 3, 1.6}, []float64{2.4, 2.41, 2.38}, "incomplete: too-noisy"},
		{[]float64{2, 4, 1}, []float64{1, 2, 4}, "incomplete: inconclusive"},
		{[]float64{2, 4}, []float64{90, 9000}, "failed: regressed"},
	} {
		if got := outcomes(compare.Runs(allSuites(), runs(c.before), runs(c.after), compare.DefaultTolerance)); got != c.want+"; 0 old, 0 new" {
			t.Errorf("%v to %v: %s", c.before, c.after, got)
		}
	}
}

func TestOtherWorkExplainsOnlyUnsteadyLosses(t *testing.T) {
	for _, c := range []struct {
		slowdown func(size int) float64
		busy     string
		want     record.Verdict
	}{
		{func(size int) float64 { return math.Pow(3, float64(size*5%12)) }, "", record.Failed},
		{func(size int) float64 { return math.Pow(3, float64(size*5%12)) }, "others took 60% of its time", record.Incomplete},
		{func(int) float64 { return 2 }, "others took 60% of its time", record.Failed},
	} {
		var before, after records
		for size := range 12 {
			before = append(before, kernel("a", size, 100, 0.01))
			after = append(after, kernel("a", size, 100*c.slowdown(size), 0.01))
		}
		after[0].Details = map[string]string{record.DetailBusy: c.busy}
		if got, _ := between(before, after).Verdict(); got != c.want {
			t.Errorf("busy %q: %v, want %v", c.busy, got, c.want)
		}
	}
}

// The times and their intervals are those of two ranks on a busy machine, which the scheduler stalls for milliseconds.
func TestStalledSamplesConfirmNoLossOfTwentyTimes(t *testing.T) {
	sweep := func(times ...[3]float64) compare.RunSet {
		var run record.Run
		for size, us := range times {
			r := kernel("n1", size, us[1], 0.003)
			r.Metrics[record.TimeUSLow] = us[0]
			r.Metrics[record.TimeUSHigh] = us[2]
			run.Records = append(run.Records, r)
		}
		return compare.RunSet{run}
	}
	steady := [3]float64{1.3, 1.3, 1.3}
	for us, want := range map[[3]float64]record.Verdict{{1.2, 39, 94}: record.Incomplete, {38, 39, 40}: record.Failed} {
		if got, _ := compare.Runs(allSuites(), sweep(steady, steady), sweep(steady, us), compare.DefaultTolerance).Verdict(); got != want {
			t.Errorf("from 1.3 µs to %v: %v, want %v", us, got, want)
		}
	}
}
