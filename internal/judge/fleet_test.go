package judge_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
	collectiveresults "ridgeline/internal/suites/collective/results"
	distanceresults "ridgeline/internal/suites/distance/results"
	moeresults "ridgeline/internal/suites/moe/results"
	rooflineresults "ridgeline/internal/suites/roofline/results"
)

var fleetKernels = []string{"triad", "gemv", "gemm", "fft", "spmv"}

// gpuFleet has 2% noise, and one result in a thousand dips by a third. speed scales a device's kernel.
func gpuFleet(nodes int, seed uint64, speed func(at, kernel string) float64) record.Run {
	random := rand.New(rand.NewPCG(seed, 0))
	run := record.Run{Manifest: &record.Manifest{Finished: time.Now(), Command: []string{"ridgeline", "roofline"}}}
	for n := range nodes {
		node := record.Node{Host: fmt.Sprint("n", n)}
		for g := range 8 {
			at := record.Place{Host: node.Host, Device: device.GPUName(g)}
			facts := map[string]string{"driver": "580", "uuid": at.String(), record.FactPCI: fmt.Sprintf("0000:%02x:00.0", g)}
			node.Devices = append(node.Devices, record.Device{Name: at.Device, Model: "H100", Facts: facts})
			for _, kernel := range fleetKernels {
				rate := 3000 * (1 + 0.02*random.NormFloat64()) * speed(at.String(), kernel)
				if random.IntN(1000) == 0 {
					rate *= 0.67
				}
				run.Records = append(run.Records, record.Record{
					Suite: rooflineresults.Name, Case: kernel, Impl: "tuned", Params: record.Params{"size": 4096}, At: at, Status: record.OK,
					Metrics: map[string]float64{record.GBytes: rate, record.GFLOPs: rate},
				})
			}
		}
		run.Manifest.Inventory = append(run.Manifest.Inventory, node)
	}
	run.Manifest.Required = judgetest.Judge.Require(run.Manifest, nil)
	return run
}

func fullSpeed(string, string) float64 { return 1 }

func slowMemoryOf(place string) func(at, kernel string) float64 {
	return func(at, kernel string) float64 {
		if at == place && kernel != "gemm" {
			return 0.8
		}
		return 1
	}
}

func TestASlowDeviceIsNamedAndADipIsNot(t *testing.T) {
	for _, nodes := range []int{1, 4, 64} {
		if got := judgetest.Verdicts(gpuFleet(nodes, 1, slowMemoryOf("n0 cuda:3"))); got != "fail device [n0 cuda:3]" {
			t.Errorf("%d nodes: %s", nodes, got)
		}
	}
}

func TestADeviceIsHeldOnlyToItsPeers(t *testing.T) {
	for name, change := range map[string]func(*record.Run, *record.Record){
		"another model": func(run *record.Run, _ *record.Record) { run.Manifest.Inventory[0].Devices[3].Model = "H100 PCIe" },
		"busy": func(run *record.Run, r *record.Record) {
			run.Records = append(run.Records, record.Record{At: r.At, Labels: []string{record.LabelBusy}})
		},
		"too noisy": func(_ *record.Run, r *record.Record) { r.Metrics[record.TimeUS], r.Metrics[record.TimeUSLow] = 10, 8 },
	} {
		run := gpuFleet(2, 1, slowMemoryOf("n0 cuda:3"))
		for i := range fleetKernels {
			change(&run, &run.Records[3*len(fleetKernels)+i])
		}
		if got := judgetest.Verdicts(run); got != "" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestExpectationsCatchWhatTheFleetCannot(t *testing.T) {
	baselines := baselinesOf(t, judgetest.Judge, gpuFleet(2, 1, fullSpeed))
	expecting := func(run record.Run) record.Run {
		run.Manifest.Expectations.Baselines = baselines
		return run
	}
	if got := judgetest.Verdicts(expecting(gpuFleet(1, 2, fullSpeed))); got != "" || len(baselines) != len(fleetKernels) {
		t.Errorf("a healthy node, by %d results: %s", len(baselines), got)
	}
	slow := gpuFleet(1, 2, func(string, string) float64 { return 0.8 })
	if alone, held := judgetest.Verdicts(slow), judgetest.Verdicts(expecting(slow)); alone != "" ||
		strings.Count(held, "fail below-expected") != 8 {
		t.Errorf("a uniformly slow node gives %q, and with expectations %q", alone, held)
	}
	for i := range baselines {
		baselines[i].Model = "B200"
	}
	if got := judgetest.Verdicts(expecting(gpuFleet(1, 2, fullSpeed))); got != "fail unmatched-expectations []" {
		t.Errorf("baselines of another model: %s", got)
	}
}

func TestANodeThatLacksAGPUOrHasAnotherDriver(t *testing.T) {
	run := gpuFleet(4, 1, fullSpeed)
	nodes := run.Manifest.Inventory
	removeGPUs(&run, 1, 1)
	nodes[2].Devices[0].Facts["driver"] = "570"
	if got := judgetest.Verdicts(run); got != "fail host [n1]; warn differs [n2]" {
		t.Error(got)
	}
	if unfit := judgetest.Judge.Unfit(run, []string{rooflineresults.Name}); len(unfit) != 1 || !strings.Contains(unfit["n1"], "7 GPUs") {
		t.Errorf("unfit: %v", unfit)
	}
}

func TestWhatExpectationsMissIsSaid(t *testing.T) {
	const unmatched = "incomplete unmatched-expectations []"
	for name, c := range map[string]struct {
		change func(*record.Manifest)
		want   string
	}{
		"a misspelt metric":      {func(m *record.Manifest) { m.Expectations.Baselines[0].Metric = "gbytes_s" }, unmatched},
		"a GPU of another model": {func(m *record.Manifest) { m.Inventory[0].Devices[3].Model = "A100" }, unmatched},
		"a retest of another suite": {func(m *record.Manifest) {
			m.Parent = "parent"
			m.Expectations.Baselines = []record.Baseline{{Suite: collectiveresults.Name}}
		}, ""},
	} {
		run := gpuFleet(1, 2, fullSpeed)
		run.Manifest.Expectations.Baselines = baselinesOf(t, judgetest.Judge, gpuFleet(2, 1, fullSpeed))
		c.change(run.Manifest)
		if judgetest.Verdicts(run) != c.want {
			t.Errorf("%s: got %q", name, judgetest.Verdicts(run))
		}
	}
}

func TestACommandLogsInAsTheRunDid(t *testing.T) {
	run := gpuFleet(1, 1, fullSpeed)
	run.Manifest.Command = strings.Fields("ridgeline run --hosts admin@n[1-2],n3")
	for want, r := range map[string]record.Record{
		" --hosts admin@n2 ":    {Suite: rooflineresults.Name, At: record.Place{Host: "n2"}},
		" --hosts n3 ":          {Suite: distanceresults.Name, At: record.Place{Host: "n3"}},
		" --hosts admin@n2,n3 ": {Suite: collectiveresults.Name, Details: map[string]string{record.DetailHosts: "n[2-3]"}},
	} {
		if got := judgetest.Reproduce(run, r); !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestACommandKeepsTheClusterFile(t *testing.T) {
	run := gpuFleet(1, 1, fullSpeed)
	run.Manifest.Command = strings.Fields("ridgeline run --cluster c.json --only n[1-4]")
	for _, c := range []struct {
		record record.Record
		only   string
	}{
		{record.Record{Suite: rooflineresults.Name, At: record.Place{Host: "n2"}}, "n2"},
		{record.Record{Suite: collectiveresults.Name, Details: map[string]string{record.DetailHosts: "n[2-3]"}}, "'n[2-3]'"},
		{record.Record{Suite: collectiveresults.Name}, "'n[1-4]'"},
		{record.Record{Suite: moeresults.Name}, "'n[1-4]'"},
	} {
		if got := judgetest.Reproduce(run, c.record); !strings.Contains(got, " --cluster c.json --only "+c.only+" ") ||
			strings.Contains(got, "--hosts") {
			t.Errorf("%q is not for %s of the file", got, c.only)
		}
	}
}
