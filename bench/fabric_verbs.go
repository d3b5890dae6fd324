package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric"
	"ridgeline/internal/suites/fabric/ibv/ibvtest"
	"ridgeline/internal/suites/fabric/verbs"
)

func (s *score) compareVerbs(ctx context.Context, only *regexp.Regexp, nodes rdmaNodes) {
	run := func(name string, row func(context.Context) (line string, missed bool, err error)) {
		if only.MatchString(name) && ctx.Err() == nil {
			line, missed, err := row(ctx)
			s.count(name, fmt.Sprintf("%-24s %s", name, line), missed, err)
		}
	}
	run("verbs hot loop", verbsHotLoop)
	run("verbs overhead", nodes.verbsOverhead)
	isChosen := func(test string) bool { return only.MatchString("verbs " + test) }
	tests := partition.Filter(slices.Concat(perftest.BandwidthTools, perftest.LatencyTools), isChosen)
	// The rows share their runs, since starting one takes as long as a test.
	measureOnce := sync.OnceValues(func() (engineCosts, error) { return nodes.alternateEngines(ctx, tests) })
	for _, test := range tests {
		run("verbs "+test, func(context.Context) (string, bool, error) {
			costs, err := measureOnce()
			if err != nil {
				return "", false, err
			}
			return costs.verbsAgainstPerftest(test)
		})
	}
}

// verbsHotLoop writes 2 bytes at a time through a provider that does nothing. The server sleeps, so one thread does the work.
// It counts allocations as the difference between a long test and a short one, whose set-up is the same.
func verbsHotLoop(ctx context.Context) (line string, missed bool, err error) {
	const target = 10e6
	if err := ibvtest.Load(); err != nil {
		return "", false, err
	}
	_, shortAllocations, errShort := writeToNullProvider(ctx, 1250*time.Millisecond)
	rate, longAllocations, errLong := writeToNullProvider(ctx, 3750*time.Millisecond)
	if err := errors.Join(errShort, errLong); err != nil {
		return "", false, err
	}
	// The long test runs for 2.5 s more. The runtime allocates a little for its threads and timers, so the count need not be 0.
	perMillion := max(float64(longAllocations)-float64(shortAllocations), 0) / (rate * 2.5 / 1e6)
	line = fmt.Sprintf("%.1f million requests a second (target %.0f), with %.2f allocations in a million", rate/1e6, target/1e6, perMillion)
	return line, rate < target || perMillion >= 1, nil
}

func writeToNullProvider(ctx context.Context, duration time.Duration) (perSecond float64, allocations uint64, err error) {
	test := verbs.Test{Verb: verbs.Write, Bytes: 2, QPs: 1, Duration: duration}
	var ports [2]*verbs.Port
	var addresses [2]verbs.Address
	var fault *verbs.Fault
	for i, name := range []string{"null0", "null1"} {
		layout := verbs.Layout{MaxBytes: test.Bytes, MaxQPs: test.QPs, TargetBytes: 1 << 20}
		ports[i], fault = verbs.Open(verbs.Config{Device: name, Port: 1, GIDIndex: -1, Layout: layout}, nil)
		if fault == nil {
			defer ports[i].Close()
			addresses[i], fault = ports[i].NewLink()
		}
		if fault != nil {
			return 0, 0, errors.New(fault.Problem)
		}
	}
	for i, port := range ports {
		if fault := port.Connect(addresses[1-i]); fault != nil {
			return 0, 0, errors.New(fault.Problem)
		}
	}
	barrier := verbs.NewBarrier(2)
	var before, after runtime.MemStats
	var server sync.WaitGroup
	runtime.ReadMemStats(&before)
	// The server rightly finds that nothing arrived.
	server.Go(func() { ports[1].Run(ctx, test, false, barrier) })
	reading, fault := ports[0].Run(ctx, test, true, barrier)
	server.Wait()
	runtime.ReadMemStats(&after)
	if fault != nil {
		return 0, 0, errors.New(fault.Problem)
	}
	return reading.BytesPerSecond / float64(test.Bytes), after.Mallocs - before.Mallocs, nil
}

// measureLinks runs `ridgeline fabric` on the nodes, and returns its good results without the retests. Its verdict is not what is timed.
func (g rdmaNodes) measureLinks(ctx context.Context, flags string) ([]record.Record, error) {
	if g.hosts == "" {
		return nil, errors.New("it needs -hosts, two nodes that have perftest")
	}
	folder, err := os.MkdirTemp("", "ridgeline-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	self, _ := os.Executable()
	args := append([]string{asRidgeline, "fabric", "--hosts", g.hosts, "--tolerance", "90", "--out", folder}, strings.Fields(flags)...)
	if g.sshConfig != "" {
		args = append(args, "--ssh-config", g.sshConfig)
	}
	output, _ := exec.CommandContext(ctx, self, args...).CombinedOutput()
	run, _ := record.Open(folder) // one that does not open has no records
	good := slices.DeleteFunc(run.Records, func(r record.Record) bool { return !r.OnLink() || r.Status != record.OK || r.Attempt > 0 })
	if len(good) == 0 {
		return nil, fmt.Errorf("no link was measured: %s", output)
	}
	return good, nil
}

// verbsOverhead measures the time that Ridgeline adds to each point, which is one test at one message size. That is the time from one
// point's start to the next one's, less the test's duration. The first point also connects the queue pairs.
func (g rdmaNodes) verbsOverhead(ctx context.Context) (line string, missed bool, err error) {
	const target, seconds = 0.1, 0.5
	records, err := g.measureLinks(ctx, fmt.Sprint("--engine verbs --test ib_write_bw --size 2,64,1K,4K,8K,16K,32K,64K --duration ", seconds))
	if err != nil {
		return "", false, err
	}
	records = slices.CompactFunc(records, func(a, b record.Record) bool { return a.Started.Equal(b.Started) })
	var beyond []float64
	for i := 1; i < len(records); i++ {
		beyond = append(beyond, records[i].Started.Sub(records[i-1].Started).Seconds()-seconds)
	}
	if beyond == nil {
		return "", false, errors.New("only one point was measured")
	}
	first := beyond[0]
	summary := measure.Summarize(beyond)
	line = fmt.Sprintf("%.3f s a point beyond its duration, %s (target %.1f); the first takes %.2f s",
		summary.Median, interval(summary), target, first)
	return line, summary.Median > target, nil
}

// engineCosts has a value for each run of a test on an engine: the µs of a message for a latency, and otherwise the seconds of a Gbit.
type engineCosts map[engineTest][]float64

type engineTest struct{ engine, test string }

// alternateEngines runs the tests on the two engines in turn, at the default size and QP count. It stops when another turn of both
// would exceed the budget, or after ten.
func (g rdmaNodes) alternateEngines(ctx context.Context, tests []string) (engineCosts, error) {
	const maxTurns = 10
	costs := engineCosts{}
	engines := []string{fabric.Verbs, fabric.Perftest}
	start := time.Now()
	for turns := 1; ; turns++ {
		for _, engine := range engines {
			records, err := g.measureLinks(ctx, "--duration 2 --engine "+engine+" --test "+strings.Join(tests, ","))
			if err != nil {
				return nil, err
			}
			for _, ofTest := range partition.By(records, func(r record.Record) string { return r.Case }) {
				key := engineTest{engine, ofTest[0].Case}
				costs[key] = append(costs[key], meanCost(ofTest))
			}
		}
		slices.Reverse(engines)
		elapsed := time.Since(start)
		if turns == maxTurns || elapsed+elapsed/time.Duration(turns) > g.budget {
			return costs, nil
		}
	}
}

// meanCost returns the mean latency of some records of one test, or the inverse of their mean bandwidth.
func meanCost(records []record.Record) float64 {
	var mean float64
	for _, r := range records {
		value, _ := r.LinkValue()
		mean += value / float64(len(records))
	}
	if record.IsLatency(records[0].Case) {
		return mean
	}
	return 1 / mean
}

// verbsAgainstPerftest compares the two engines' runs of one test, turn by turn.
func (c engineCosts) verbsAgainstPerftest(test string) (line string, missed bool, err error) {
	const leastBandwidth, mostLatency = 0.95, 1.1
	ours := measure.Series{Seconds: c[engineTest{fabric.Verbs, test}]}
	theirs := measure.Series{Seconds: c[engineTest{fabric.Perftest, test}]}
	turns := len(ours.Seconds)
	if turns == 0 || turns != len(theirs.Seconds) {
		return "", false, fmt.Errorf("the verbs engine gave %d results, and perftest %d", turns, len(theirs.Seconds))
	}
	if record.IsLatency(test) {
		ratio := measure.Speedup(theirs, ours)
		line = fmt.Sprintf("%.4g µs, and perftest %.4g: ratio %.3f %s in %d turns (target at most %.2f)",
			measure.Median(ours.Seconds), measure.Median(theirs.Seconds), ratio.Median, interval(ratio), turns, mostLatency)
		return line, ratio.Median > mostLatency, nil
	}
	ratio := measure.Speedup(ours, theirs)
	line = fmt.Sprintf("%.4g Gbit/s, and perftest %.4g: ratio %.3f %s in %d turns (target %.2f)",
		1/measure.Median(ours.Seconds), 1/measure.Median(theirs.Seconds), ratio.Median, interval(ratio), turns, leastBandwidth)
	return line, ratio.Median < leastBandwidth, nil
}
