package distance

import (
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

func cpuOn(host string, threads int, caches ...int64) suite.Target {
	return suite.Target{
		Host: host,
		Info: device.Info{
			Name:      device.CPU,
			Kind:      device.CPU,
			Model:     "cpu",
			Threads:   threads,
			FreeBytes: 500 << 30,
			Caches:    cachesAt(caches),
		},
	}
}

func gpuOn(host string, index int, model string) suite.Target {
	caches := []device.Cache{{Level: "l1", Bytes: 132 * 228 << 10, Transient: true}, {Level: "l2", Bytes: 50 << 20}}
	return suite.Target{
		Host: host,
		Info: device.Info{
			Name:      device.GPUName(index),
			Kind:      device.CUDA,
			Model:     model,
			Threads:   132 * 2048,
			FreeBytes: 70 << 30,
			Caches:    caches,
		},
	}
}

func planned(t *testing.T, preset suite.Preset, measured []record.Record, targets ...suite.Target) (cases []Case) {
	plan := must(NewPlan(Request{Preset: preset}, targets))
	promised := plan.Remaining()
	for batch := plan.Next(measured); len(batch) > 0; batch = plan.Next(measured) {
		for _, c := range batch {
			cases = append(cases, c.(Case))
		}
	}
	if measured == nil && promised != len(cases) {
		t.Errorf("the plan promised %d cases, and had %d", promised, len(cases))
	}
	return cases
}

func TestPlanHasTheCasesOfEachPreset(t *testing.T) {
	const (
		levels = "shared l1 l2 dram host_to_device host_to_device device_to_host device_to_host"
		sweeps = "latency_curve " + levels + " stride bank_conflict unified unified unified unified"
	)
	targets := []suite.Target{
		cpuOn("a", 2, 64<<10, 1<<20, 32<<20),
		gpuOn("b", 0, "H100"),
		gpuOn("b", 1, "L4"),
		gpuOn("b", 2, "H100"),
		gpuOn("c", 0, "H100"),
	}
	for preset, want := range map[suite.Preset]map[string]string{
		suite.Full: {
			"a cpu": "latency_curve l1 l2 l3 dram remote_dram stride (unified)", "b cuda:0": sweeps, "b cuda:1": sweeps,
			"b cuda:2": levels + " device_to_device", "c cuda:0": sweeps + " (device_to_device)",
		},
		suite.Quick: {"a cpu": "l1 l2 l3 dram remote_dram (unified)", "b cuda:0": levels},
	} {
		got := map[string][]string{}
		for _, c := range planned(t, preset, nil, targets...) {
			name := c.Name
			if c.skip != "" {
				name = "(" + name + ")"
			}
			got[c.Place.String()] = append(got[c.Place.String()], name)
		}
		for place, names := range want {
			if strings.Join(got[place], " ") != names {
				t.Errorf("at breadth %d, %s has %v, want %s", preset, place, got[place], names)
			}
		}
	}
}

func TestEveryPairIsMeasuredOrSkippedForSpanningTwoTasks(t *testing.T) {
	for _, tasks := range [][]int{{0, 0, 0}, {0, 1, 2, 3}, {0, 0, 1, 1}, {0, 1, 0}} {
		var gpus []suite.Target
		for i, task := range tasks {
			gpus = append(gpus, gpuOn("a", i, "H100"))
			gpus[i].Task = task
		}
		outcomes := map[[2]string]string{}
		for _, c := range (Request{}).pairCases(gpus) {
			if c.skip != "" {
				for _, r := range must(c.Run(t.Context(), nil)) {
					outcomes[[2]string{r.At.Device, r.Peer.Device}] += string(r.Status)
				}
				continue
			}
			for _, from := range c.GPUs {
				for _, to := range c.GPUs {
					outcomes[[2]string{from, to}] += "measured"
				}
			}
		}
		for _, from := range gpus {
			for _, to := range gpus {
				want := "skipped"
				if from.Task == to.Task {
					want = "measured"
				}
				if got := outcomes[[2]string{from.Name, to.Name}]; from.Name != to.Name && got != want {
					t.Errorf("with tasks %v, %s to %s is %q", tasks, from.Name, to.Name, got)
				}
			}
		}
	}
}

func TestWorkingSetsLieInTheirLevels(t *testing.T) {
	for _, cpu := range []suite.Target{
		cpuOn("small", 2, 64<<10, 1<<20, 32<<20),
		cpuOn("an L3 smaller than the L2s", 112, 56*48<<10, 112<<20, 105<<20),
		cpuOn("a very large L3", 384, 192*32<<10, 192<<20, 768<<20),
	} {
		var inner int64
		for i, c := range planned(t, suite.Full, nil, cpu)[1:5] {
			if i < 3 && (c.Bytes < inner*7/5 || c.Bytes > inner+cpu.Caches[i].Bytes/2) || i == 3 && c.Bytes < 4*cpu.LastCacheBytes() {
				t.Errorf("with %s, %s reads %d bytes", cpu.Host, c.Name, c.Bytes)
			}
			inner = cpu.Caches[min(i, 2)].Bytes
		}
	}
}

func TestUnreportedCacheSizesComeFromTheLatencyCurve(t *testing.T) {
	cpu := cpuOn("a", 8)
	var curve []record.Record
	for _, p := range lruCurve(32<<10, 1<<20) {
		curve = append(curve, record.Record{
			Suite: results.Name, Case: results.LatencyCurve, At: cpu.At(), Status: record.OK,
			Params: record.Params{record.ParamBytes: float64(p.bytes)}, Metrics: map[string]float64{record.LatencyNS: p.latency},
		})
	}
	cases := planned(t, suite.Full, curve, cpu)
	if l2 := cases[2]; l2.Name != results.L2 || l2.Threads != 1 || l2.Bytes <= 64<<10 || l2.Bytes >= 1<<20 || cases[3].Name != results.DRAM {
		t.Errorf("the levels are %+v", cases[1:4])
	}
}
