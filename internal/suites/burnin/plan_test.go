package burnin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin/results"
)

func TestEachDeviceGetsItsOwnVerdict(t *testing.T) {
	t.Parallel()
	records := burnIn(t.Context(), Request{Duration: 200 * time.Millisecond, Settle: true},
		time.Minute, func([]record.Record) {}, "healthy", "flips", "falls", "shared", "full")
	for _, c := range []struct {
		device, load string
		status       record.Status
		reason       string
	}{
		{"healthy", "gemm", record.OK, ""}, {"healthy", "memory", record.OK, ""}, {"healthy", results.Settle, record.OK, ""},
		{"healthy", "peer_copy", record.OK, ""}, {"healthy", "pulse", record.OK, ""},
		{"flips", "pulse", record.Wrong, "iteration 1, at element 1000"}, {"falls", "pulse", record.Error, "fell off the bus"},
		{"flips", "gemm", record.Wrong, "iteration 1, at element 1000 (row 7, column 104)"},
		{"flips", "memory", record.Wrong, "iteration 1, at word 1000"},
		{"falls", "gemm", record.Error, "fell off the bus"}, {"falls", "memory", record.Error, "fell off the bus"},
		{"shared", "gemm", record.Error, "busy"}, {"full", "gemm", record.OK, ""}, {"full", "memory", record.Error, "short of memory"},
	} {
		if r := find(t, records, c.device, c.load); r.Status != c.status || !strings.Contains(r.Reason, c.reason) ||
			(len(r.Metrics) > 0) != (c.status == record.OK) {
			t.Errorf("want %v: %+v", c, r)
		}
	}
	m := find(t, records, "healthy", "gemm").Metrics
	_, powerRead := m[record.PowerW]
	if _, counted := m[device.ECCCorrected]; powerRead || !counted || m[results.MaxTemperatureC] != 60 || m[results.AtLimitFraction] != 1 ||
		m[results.DurationS] < 0.05 {
		t.Errorf("%v", m)
	}
	var found []string
	for _, f := range (judge.Judge{Suites: []judge.Suite{Definition.Rules}}).Findings(record.Run{Records: records}) {
		if f.Kind != "device" { // speeds are noise here
			found = append(found, f.At[0].Device+" "+f.Kind)
		}
	}
	slices.Sort(found)
	found = slices.Compact(found)
	if !slices.Equal(found, []string{"falls hardware-event", "flips wrong-result", "shared busy"}) {
		t.Errorf("findings: %v", found)
	}
}

func TestAHungDeviceIsEnded(t *testing.T) {
	t.Parallel()
	records := burnIn(t.Context(), Request{Duration: Shortest}, 100*time.Millisecond, func([]record.Record) {}, "hangs")
	if r := find(t, records, "hangs", "gemm"); r.Status != record.Error || !strings.Contains(r.Reason, "hung") {
		t.Errorf("%+v", r)
	}
}

func TestAnInterruptionKeepsWhatWasMeasuredBesideAHungDevice(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancelCause(t.Context())
	defer interrupt(nil)
	records := burnIn(ctx, Request{Duration: 15 * time.Second}, time.Hour, func(all []record.Record) {
		if len(all) > 0 {
			interrupt(errors.New("interrupted"))
		}
	}, "hangs", "healthy")
	if r := find(t, records, "healthy", results.Window); !(r.Metrics[record.GFLOPs] > 0) {
		t.Errorf("%+v", r)
	}
	again := NewPlan(Request{Duration: time.Second, Earlier: records}, []suite.Target{gpuTarget(records[0].At.Host, records[0].At.Device)})
	if slices.ContainsFunc(records, func(r record.Record) bool { return r.Status == record.Error }) || len(again.sessions) != 1 ||
		again.attempt != 1 {
		t.Errorf("attempt %d would burn %d devices, after %+v", again.attempt, len(again.sessions), records)
	}
}

func TestAResumedBurnInLeavesOutTheNodesThatFinished(t *testing.T) {
	targets := []suite.Target{gpuTarget("done", "cuda:0"), gpuTarget("cut", "cuda:0"), gpuTarget("cut", "cuda:1")}
	var earlier []record.Record
	for i, loads := range []string{"gemm memory pulse", "gemm memory peer_copy pulse", "gemm memory peer_copy"} {
		for load := range strings.FieldsSeq(loads) {
			earlier = append(earlier, record.Record{Suite: results.Name, Case: load, At: targets[i].At()})
		}
	}
	p := NewPlan(Request{Duration: time.Second, Earlier: earlier}, targets)
	if len(p.sessions) != 2 || p.sessions[0].at != targets[1].At() {
		t.Errorf("%d devices would burn", len(p.sessions))
	}
}

func TestWindowsAreBounded(t *testing.T) {
	for _, c := range []struct {
		length           time.Duration
		devices, windows int
	}{{Shortest, 1, 4}, {5 * time.Second, 1, 20}, {time.Minute, 9, 60}, {Longest, 9, 60}, {Longest, 9000, 12}} {
		var targets []suite.Target
		for i := range c.devices {
			targets = append(targets, gpuTarget(fmt.Sprint("n", i/8), device.GPUName(i%8)))
		}
		if got := NewPlan(Request{Duration: c.length}, targets).windows; got != c.windows {
			t.Errorf("%+v: %d", c, got)
		}
	}
}

func TestTheCPULeavesCoresForTheGPUs(t *testing.T) {
	for _, c := range [][3]int{{8, 0, 8}, {64, 8, 55}, {2, 1, 1}, {4, 4, 0}} {
		targets := []suite.Target{
			{Host: "n", Info: device.Info{Name: device.CPU, Kind: device.CPU, Threads: c[0]}},
			gpuTarget("other", "cuda:0"),
		}
		for i := range c[1] {
			targets = append(targets, gpuTarget("n", device.GPUName(i)))
		}
		if got := NewPlan(Request{Duration: time.Second}, targets).sessions[0].config.Threads; got != c[2] {
			t.Errorf("%d threads beside %d GPUs: %d", c[0], c[1], got)
		}
	}
}

func TestOtherWorkOnTheDeviceIsReported(t *testing.T) {
	for _, c := range []struct {
		kind string
		// The first so many of 40 windows, of a second each, have these counters and half the rate.
		windows int
		device.HealthCounters
		want string
	}{
		{device.CUDA, 40, device.HealthCounters{BusyShare: 0.05}, "ok [] 0 warnings"},
		{device.CUDA, 40, device.HealthCounters{OtherProcesses: 1}, "ok [] 1 warnings"},
		{device.CUDA, 40, device.HealthCounters{OtherProcesses: 1, BusyShare: 0.05}, "error [busy] 0 warnings"},
		{device.CUDA, 4, device.HealthCounters{BusyShare: 0.5}, "error [busy] 0 warnings"},
		{device.CUDA, 1, device.HealthCounters{BusyShare: 0.5}, "ok [] 1 warnings"},
		{device.CPU, 40, device.HealthCounters{BusyShare: 0.25}, "ok [] 0 warnings"},
		{device.CPU, 4, device.HealthCounters{BusyShare: 0.5}, "ok [busy] 0 warnings"},
		{device.CPU, 5, device.HealthCounters{BusyShare: 0.5}, "error [busy] 0 warnings"},
	} {
		b := NewPlan(Request{Duration: time.Minute}, []suite.Target{{Info: device.Info{Kind: c.kind, Threads: 1}}}).sessions[0]
		h := history{load: results.BurnGEMM}
		for i := range 40 {
			s := intervalResult{Interval: measure.Interval{Calls: 2, Timed: time.Second, Elapsed: time.Second}}
			w := window{}
			if i < c.windows {
				s.HealthCounters = c.HealthCounters
				s.Calls = 1
			}
			w.add(s, device.ClassOf(c.kind))
			h.add(w)
		}
		r := b.summary(h, nil)
		if got := fmt.Sprintf("%s %v %d warnings", r.Status, r.Labels, len(r.Warnings)); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestKernelLogLinesAreAssignedToTheirDevices(t *testing.T) {
	gpu := gpuTarget("n", "cuda:0")
	gpu.Facts = map[string]string{"pci": "0000:3b:00.0"}
	sessions := NewPlan(Request{Duration: time.Second},
		[]suite.Target{gpu, {Host: "n", Info: device.Info{Name: device.CPU, Kind: device.CPU}}}).sessions
	lines := []string{
		"NVRM: Xid (PCI:0000:3B:00): 48, pid=7", "EDAC MC0: 1 CE memory read error",
		"NVRM: Xid (PCI:0000:5d:00): 13, pid=9", "mlx5_core 0000:0c:00.0 eth2: Link down",
	}
	log := kernelLog{sessions: sessions, lines: map[record.Place][]kernellog.Match{}}
	for _, line := range lines {
		kind, _ := kernellog.Classify(line)
		log.assign([]kernellog.Match{{Kind: kind, Line: line}})
	}
	records := []record.Record{
		sessions[0].newLoadRecord("gemm"),
		sessions[1].newLoadRecord("gemm"),
		sessions[0].newLoadRecord("memory"),
	}
	log.annotate(records)
	for i, want := range []string{lines[0], lines[1], ""} {
		if got := records[i].Details[results.DetailKernelLog]; got != want {
			t.Errorf("%v %s: %q", records[i].At, records[i].Case, got)
		}
	}
}

func TestAFloodOfAProgramsXidsHidesNoFault(t *testing.T) {
	const fault = "NVRM: Xid (PCI:0000:3b:00): 79"
	gpu := gpuTarget("n", "cuda:0")
	gpu.Facts = map[string]string{"pci": "0000:3b:00.0"}
	sessions := NewPlan(Request{Duration: time.Second}, []suite.Target{gpu}).sessions
	log := kernelLog{sessions: sessions, lines: map[record.Place][]kernellog.Match{}}
	for range 100 {
		log.assign([]kernellog.Match{{Kind: kernellog.Xid, Line: "NVRM: Xid (PCI:0000:3b:00): 13"}})
	}
	log.assign([]kernellog.Match{{Kind: kernellog.Xid, Line: fault}})
	r := sessions[0].newLoadRecord("gemm")
	log.annotate([]record.Record{r})
	if lines := strings.Split(r.Details[results.DetailKernelLog], "\n"); len(lines) != maxLogLines+1 || lines[maxLogLines] != fault {
		t.Errorf("%q", lines)
	}
}
