package burnin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/node/kernellog"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

func TestEachDeviceGetsItsOwnVerdict(t *testing.T) {
	t.Parallel()
	records := burnIn(t.Context(), Request{Duration: 200 * time.Millisecond, Settle: true}, time.Minute, func([]result.Record) {}, "sound", "flips", "falls", "shared", "full")
	for _, c := range []struct {
		device, load string
		status       result.Status
		reason       string
	}{
		{"sound", "gemm", result.OK, ""}, {"sound", "memory", result.OK, ""}, {"sound", result.Settle, result.OK, ""},
		{"flips", "gemm", result.Wrong, "iteration 1, at element 1000 (row 7, column 104)"}, {"flips", "memory", result.Wrong, "iteration 1, at word 1000"},
		{"falls", "gemm", result.Error, "fell off the bus"}, {"falls", "memory", result.Error, "fell off the bus"},
		{"shared", "gemm", result.Error, "busy"}, {"full", "gemm", result.OK, ""}, {"full", "memory", result.Error, "short of memory"},
	} {
		if r := find(t, records, c.device, c.load); r.Status != c.status || !strings.Contains(r.Reason, c.reason) || (len(r.Metrics) > 0) != (c.status == result.OK) {
			t.Errorf("want %v: %+v", c, r)
		}
	}
	m := find(t, records, "sound", "gemm").Metrics
	_, powerRead := m[result.PowerW]
	if _, counted := m[op.ECCCorrected]; powerRead || !counted || m[result.MaxTemperatureC] != 60 || m[result.AtLimitFraction] != 1 || m[result.DurationS] < 0.15 {
		t.Errorf("%v", m)
	}
	var found []string
	for _, f := range judge.Judge(result.Run{Records: records}) {
		if f.Kind != "device" { // speeds are noise here
			found = append(found, f.At[0].Device+" "+f.Kind)
		}
	}
	if slices.Sort(found); !slices.Equal(found, []string{"falls hardware-event", "flips wrong-result", "shared busy"}) {
		t.Errorf("findings: %v", found)
	}
}

func TestAHungDeviceIsEnded(t *testing.T) {
	t.Parallel()
	records := burnIn(t.Context(), Request{Duration: Shortest}, 100*time.Millisecond, func([]result.Record) {}, "hangs")
	if r := find(t, records, "hangs", "gemm"); r.Status != result.Error || !strings.Contains(r.Reason, "hung") {
		t.Errorf("%+v", r)
	}
}

func TestAnInterruptionKeepsWhatWasMeasuredBesideAHungDevice(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancelCause(t.Context())
	defer interrupt(nil)
	records := burnIn(ctx, Request{Duration: 15 * time.Second}, time.Hour, func(all []result.Record) {
		if len(all) > 0 {
			interrupt(errors.New("interrupted"))
		}
	}, "hangs", "sound")
	if r := find(t, records, "sound", result.Window); !(r.Metrics[result.GFLOPs] > 0) {
		t.Errorf("%+v", r)
	}
	again := NewPlan(Request{Duration: time.Second, Earlier: records}, []suite.Target{card(records[0].At.Host, records[0].At.Device)})
	if slices.ContainsFunc(records, func(r result.Record) bool { return r.Status == result.Error }) || len(again.burns) != 1 || again.attempt != 1 {
		t.Errorf("attempt %d would burn %d devices, after %+v", again.attempt, len(again.burns), records)
	}
}

func TestAResumedBurnInLeavesOutTheDevicesThatFinished(t *testing.T) {
	done, cut := card("n", "cuda:0"), card("n", "cuda:1")
	record := func(t suite.Target, load string) result.Record {
		return result.Record{Suite: result.BurnIn, Case: load, At: t.At()}
	}
	earlier := []result.Record{record(done, "gemm"), record(cut, "gemm"), record(done, "memory")}
	if p := NewPlan(Request{Duration: time.Second, Earlier: earlier}, []suite.Target{done, cut}); len(p.burns) != 1 || p.burns[0].at != cut.At() {
		t.Errorf("%d devices would burn", len(p.burns))
	}
}

func TestWindowsAreBounded(t *testing.T) {
	for _, c := range []struct {
		length           time.Duration
		devices, windows int
	}{{Shortest, 1, 4}, {5 * time.Second, 1, 20}, {time.Minute, 9, 60}, {Longest, 9, 60}, {Longest, 9000, 12}} {
		if got := NewPlan(Request{Duration: c.length}, slices.Repeat([]suite.Target{card("n", "cuda:0")}, c.devices)).windows; got != c.windows {
			t.Errorf("%+v: %d", c, got)
		}
	}
}

func TestTheCPULeavesCoresForTheGPUs(t *testing.T) {
	for _, c := range [][3]int{{8, 0, 8}, {64, 8, 55}, {2, 1, 1}, {4, 4, 0}} {
		targets := []suite.Target{{Host: "n", Info: op.Info{Name: op.CPU, Kind: op.CPU, Threads: c[0]}}, card("other", "cuda:0")}
		for i := range c[1] {
			targets = append(targets, card("n", op.GPUName(i)))
		}
		if got := NewPlan(Request{Duration: time.Second}, targets).burns[0].order.Threads; got != c[2] {
			t.Errorf("%d threads beside %d GPUs: %d", c[0], c[1], got)
		}
	}
}

func TestOthersWork(t *testing.T) {
	for _, c := range []struct {
		kind string
		// The first so many of 40 windows, of a second each, have these vitals and half the rate.
		windows int
		op.Vitals
		want string
	}{
		{op.CUDA, 40, op.Vitals{Taken: 0.05}, "ok [] 0 warnings"},
		{op.CUDA, 40, op.Vitals{Neighbours: 1}, "ok [] 1 warnings"},
		{op.CUDA, 40, op.Vitals{Neighbours: 1, Taken: 0.05}, "error [busy] 0 warnings"},
		{op.CUDA, 4, op.Vitals{Taken: 0.5}, "error [busy] 0 warnings"},
		{op.CUDA, 1, op.Vitals{Taken: 0.5}, "ok [] 1 warnings"},
		{op.CPU, 40, op.Vitals{Taken: 0.25}, "ok [] 0 warnings"},
		{op.CPU, 4, op.Vitals{Taken: 0.5}, "ok [busy] 0 warnings"},
		{op.CPU, 5, op.Vitals{Taken: 0.5}, "error [busy] 0 warnings"},
	} {
		b := NewPlan(Request{Duration: time.Minute}, []suite.Target{{Info: op.Info{Kind: c.kind, Threads: 1}}}).burns[0]
		h := history{load: result.BurnGEMM}
		for i := range 40 {
			s, w := stint{Stretch: measure.Stretch{Calls: 2, Timed: time.Second, Elapsed: time.Second}}, window{}
			if i < c.windows {
				s.Vitals, s.Calls = c.Vitals, 1
			}
			w.add(s, c.kind)
			h.add(w)
		}
		r := b.summary(h, nil)
		if got := fmt.Sprintf("%s %v %d warnings", r.Status, r.Labels, len(r.Warnings)); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestTheKernelsLinesGoToTheirDevices(t *testing.T) {
	gpu := card("n", "cuda:0")
	gpu.Facts = map[string]string{"pci": "0000:3b:00.0"}
	burns := NewPlan(Request{Duration: time.Second}, []suite.Target{gpu, {Host: "n", Info: op.Info{Name: op.CPU, Kind: op.CPU}}}).burns
	lines := []string{
		"NVRM: Xid (PCI:0000:3B:00): 48, pid=7", "EDAC MC0: 1 CE memory read error",
		"NVRM: Xid (PCI:0000:5d:00): 13, pid=9", "mlx5_core 0000:0c:00.0 eth2: Link down",
	}
	log := kernelLog{burns: burns, lines: map[result.Place][]string{}}
	for _, line := range lines {
		kind, _ := kernellog.Classify(line)
		log.sort([]kernellog.Match{{Kind: kind, Line: line}})
	}
	records := []result.Record{burns[0].record("gemm", "gemm"), burns[1].record("gemm", "gemm"), burns[0].record("memory", "memory")}
	log.annotate(records)
	for i, want := range []string{lines[0], lines[1], ""} {
		if got := records[i].Details[result.DetailKernelLog]; got != want {
			t.Errorf("%v %s: %q", records[i].At, records[i].Case, got)
		}
	}
}
