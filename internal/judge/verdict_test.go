package judge_test

import (
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/judge"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
	collectiveresults "ridgeline/internal/suites/collective/results"
	rooflineresults "ridgeline/internal/suites/roofline/results"
)

// realRun is a stored run of a healthy H200, and its host's CPU.
func realRun(t *testing.T) record.Run {
	run, err := record.Open("../record/testdata/schema1/quick")
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// scaleGPU multiplies some metrics of every record of a GPU.
func scaleGPU(run *record.Run, factor float64, metrics ...string) {
	for _, r := range run.Records {
		for _, name := range metrics {
			if _, present := r.Metrics[name]; present && record.IsGPU(r.At.Device) {
				r.Metrics[name] *= factor
			}
		}
	}
}

func ceilingRecord(run *record.Run, param, value string) *record.Record {
	return &run.Records[slices.IndexFunc(run.Records, func(r record.Record) bool {
		return r.Case == rooflineresults.Peak && record.IsGPU(r.At.Device) && r.Params.Text(param) == value
	})]
}

func TestTheVerdictOnARealGPU(t *testing.T) {
	slowed := func(factor float64) func(*record.Run) {
		return func(run *record.Run) { scaleGPU(run, factor, record.GFLOPs, record.GBytes) }
	}
	triad := func(change func(metrics map[string]float64)) func(*record.Run) {
		return func(run *record.Run) {
			change(run.Records[slices.IndexFunc(run.Records, func(r record.Record) bool { return r.Case == "triad" })].Metrics)
		}
	}
	const slow, invalid = "fail below-theoretical [vm cuda:0]", "incomplete impossible-figure [vm cpu]"
	for name, c := range map[string]struct {
		change func(*record.Run)
		want   string
	}{
		"healthy":             {func(*record.Run) {}, ""},
		"a tenth of theory":   {slowed(0.1), slow},
		"just under half":     {slowed(0.49), slow},
		"two thirds":          {slowed(0.66), slow},
		"slow tensor cores":   {func(run *record.Run) { ceilingRecord(run, "dtype", "bf16").Metrics[record.GFLOPs] /= 5 }, slow},
		"faster than physics": {slowed(2), "incomplete above-ceiling [vm cuda:0]"},
		"an export model's tensor cores": {func(run *record.Run) {
			ceilingRecord(run, "dtype", "bf16").Metrics[record.GFLOPs] /= 6
			run.Manifest.Inventory[0].Devices[1].Model = "NVIDIA H20"
		}, ""},
		"locked at 345 MHz, with theory at the clock that was seen": {func(run *record.Run) {
			scaleGPU(run, 345.0/1980, record.GFLOPs, record.TheoreticalGFLOPs, record.ClockMHz)
		}, slow},
		"a stale reading of the idle clock": {func(run *record.Run) {
			metrics := ceilingRecord(run, "dtype", "f32").Metrics
			metrics[record.ClockMHz] = 345
			metrics[record.RatedClockMHz] = 1980
		}, ""},
		"one ceiling that the others contradict": {func(run *record.Run) {
			ceilingRecord(run, "level", device.DRAM).Metrics[record.GBytes] /= 2
		}, "incomplete unconfirmed [vm cuda:0]"},
		"slow beside another process": {func(run *record.Run) {
			slowed(0.45)(run)
			ceilingRecord(run, "dtype", "f32").Details = map[string]string{record.DetailNeighbours: "1"}
		}, "incomplete busy [vm cuda:0]"},
		"a negative rate":  {triad(func(m map[string]float64) { m[record.GBytes] = -1 }), invalid},
		"a rate of zero":   {triad(func(m map[string]float64) { m[record.GBytes] = 0 }), invalid},
		"a time of zero":   {triad(func(m map[string]float64) { m[record.TimeUS] = 0 }), invalid},
		"an absent rate":   {triad(func(m map[string]float64) { delete(m, record.GBytes) }), invalid},
		"no metric at all": {triad(func(m map[string]float64) { clear(m) }), invalid},
		"its GPU has no records": {func(run *record.Run) {
			run.Records = slices.DeleteFunc(run.Records, func(r record.Record) bool { return record.IsGPU(r.At.Device) })
		}, "incomplete untested [vm cuda:0]"},
		"a journal that was cut at a line's end": {func(run *record.Run) { run.Manifest.Records = len(run.Records) + 1 },
			"incomplete damaged-run []"},
	} {
		run := realRun(t)
		c.change(&run)
		if got := judgetest.Verdicts(run); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// removeGPUs takes the last few of a node's GPUs out of the inventory, the records and the requirements.
func removeGPUs(run *record.Run, node, count int) {
	n := &run.Manifest.Inventory[node]
	n.Devices = n.Devices[:len(n.Devices)-count]
	run.Records = slices.DeleteFunc(run.Records, func(r record.Record) bool {
		_, present := run.Device(r.At)
		return !present
	})
	run.Manifest.Required = judgetest.Judge.Require(run.Manifest, nil)
}

func TestTheInventorySetsWhatIsRequired(t *testing.T) {
	for name, c := range map[string]struct {
		flags  string
		bus    record.Bus
		usable int
		// want is the findings, or else the scope.
		want string
	}{
		"all eight":         {"", record.Bus{NVIDIA: 8}, 8, ""},
		"no GPU":            {"", record.Bus{}, 0, ""},
		"no driver":         {"", record.Bus{NVIDIA: 8}, 0, "incomplete untested [n0 cuda]"},
		"an empty variable": {"", record.Bus{NVIDIA: 8, GrantedBy: "an empty CUDA_VISIBLE_DEVICES"}, 0, "incomplete untested [n0 cuda]"},
		"AMD":               {"", record.Bus{AMD: 8}, 0, "incomplete untested [n0 amd]"},
		"two of eight":      {"", record.Bus{NVIDIA: 8}, 2, "fail host [n0]"},
		"two granted":       {"", record.Bus{NVIDIA: 8, GrantedBy: "Slurm", Granted: 2}, 2, "2 of 8 GPUs"},
		"two of four":       {"", record.Bus{NVIDIA: 8, GrantedBy: "Slurm", Granted: 4}, 2, "incomplete untested [n0]"},
		"two chosen":        {"--device cuda:0,cuda:1", record.Bus{NVIDIA: 8}, 2, "2 of 8 GPUs"},
		"the CPU, chosen":   {"--device=cpu", record.Bus{AMD: 8}, 0, "0 of 8 GPUs"},
	} {
		run := gpuFleet(1, 1, fullSpeed)
		run.Manifest.Command = strings.Fields("ridgeline roofline " + c.flags)
		run.Manifest.Inventory[0].Bus = &c.bus
		removeGPUs(&run, 0, 8-c.usable)
		addCPU(&run, 0)
		got := judgetest.Verdicts(run)
		if got == "" {
			got = strings.Join(judgetest.Judge.Scope([]record.Run{run}, nil), ", ")
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		findings := judgetest.Judge.Findings(run)
		if healthy := judgetest.Judge.Hosts([]record.Run{run}, findings)["n0"].State.Healthy(); healthy != (findings == nil) {
			t.Errorf("%s: the host is healthy: %t", name, healthy)
		}
	}
}

func addCPU(run *record.Run, node int) {
	n := &run.Manifest.Inventory[node]
	n.Devices = append(n.Devices, record.Device{Name: record.CPU, Model: "Xeon"})
	r := judgetest.RooflineRecord(record.CPU, "triad", record.Params{}, map[string]float64{record.GBytes: 100})
	r.At.Host = n.Host
	run.Records = append(run.Records, r)
	run.Manifest.Required = judgetest.Judge.Require(run.Manifest, nil)
}

func TestNodesAreHeldToTheirPeersGPUCount(t *testing.T) {
	for want, counts := range map[string][]int{
		"fail host [n1]":                 {8, 7},
		"fail host [n0]":                 {0, 8},
		"fail host [n1]; fail host [n2]": {8, 7, 7},
		"":                               {8, 4, 4},
	} {
		run := gpuFleet(len(counts), 1, fullSpeed)
		for node, count := range counts {
			removeGPUs(&run, node, 8-count)
			addCPU(&run, node)
		}
		if got := judgetest.Verdicts(run); got != want {
			t.Errorf("%v: got %q", counts, got)
		}
	}
}

func TestTwoGPUsNeedTheirCollectives(t *testing.T) {
	collective := func(devices ...string) record.Record {
		r := judgetest.RooflineRecord(devices[0], "all_reduce", record.Params{}, map[string]float64{record.TimeUS: 10})
		r.Suite, r.At.Host = collectiveresults.Name, "n0"
		for i, device := range devices {
			r.Ranks = append(r.Ranks, record.Rank{Rank: i, At: record.Place{Host: "n0", Device: device}})
		}
		return r
	}
	for name, c := range map[string]struct {
		gpus  int
		ranks []string
		want  string
	}{
		"both":         {2, []string{"cuda:0", "cuda:1"}, ""},
		"one of two":   {2, []string{"cuda:0"}, "incomplete untested [n0 cuda:1]"},
		"only the CPU": {2, []string{"cpu", "cpu"}, "incomplete untested [n0 cuda:0 n0 cuda:1]"},
		"a lone GPU":   {1, []string{"cpu", "cpu"}, ""},
	} {
		for _, stored := range []bool{true, false} {
			run := gpuFleet(1, 1, fullSpeed)
			run.Manifest.Command = strings.Fields("ridgeline run --suite roofline,collective")
			removeGPUs(&run, 0, 8-c.gpus)
			run.Records = append(run.Records, collective(c.ranks...))
			if !stored {
				run.Manifest.Required = nil
			}
			if got := judgetest.Verdicts(run); got != c.want {
				t.Errorf("%s, with the list stored %t: got %q", name, stored, got)
			}
		}
	}
}

func TestAnOlderRunIsJudgedByWhatItSkipped(t *testing.T) {
	for reason, c := range map[string]struct {
		suite, device string
		want          record.Verdict
	}{
		"the NVIDIA driver does not load":                                     {rooflineresults.Name, "cuda", record.Passed},
		"GPUs not tested (8 on the PCI bus): the NVIDIA driver does not load": {rooflineresults.Name, "cuda", record.Incomplete},
		"GPUs not tested: there is no backend for this node's AMD GPUs (8)":   {rooflineresults.Name, "amd", record.Incomplete},
		"RDMA was not tested, only TCP":                                       {record.Fabric, "", record.Incomplete},
	} {
		skipped := record.Record{Suite: c.suite, Case: record.WholeDevice, At: record.Place{Host: "h", Device: c.device},
			Status: record.Skipped, Reason: reason}
		run := record.Run{Records: []record.Record{judgetest.RooflineRecord("cpu", "triad", nil, map[string]float64{record.GBytes: 1}), skipped}}
		if got := judge.Verdict([]record.Run{run}, judgetest.Judge.Findings(run)); got != c.want {
			t.Errorf("%s: %v", reason, got)
		}
	}
}

func TestAGPUThatHasGoneFailsItsExpectationsAndAComparison(t *testing.T) {
	before, after := realRun(t), realRun(t)
	removeGPUs(&after, 0, 1)
	after.Manifest.Required = nil
	if _, outcome := judgetest.Judge.Compare([]record.Run{before}, []record.Run{after}, 0.05); outcome.Verdict != record.Failed ||
		!strings.Contains(outcome.Why, "0 usable GPUs, was 1") {
		t.Errorf("%+v", outcome)
	}
	after.Manifest.Expectations.Baselines = baselinesOf(t, judgetest.Judge, before)
	if got := judgetest.Verdicts(after); got != "fail below-expected [vm]" {
		t.Error(got)
	}
	after.Manifest.Command = append(after.Manifest.Command, "--device", "cpu")
	_, outcome := judgetest.Judge.Compare([]record.Run{before}, []record.Run{after}, 0.05)
	if got := judgetest.Verdicts(after); got != "" || outcome.Verdict != record.Passed {
		t.Errorf("with --device cpu: %q, %+v", got, outcome)
	}
}

func TestTwoGPUsThatAreEachSlowerThanTheOther(t *testing.T) {
	run := gpuFleet(1, 1, func(at, kernel string) float64 {
		if at == "n0 cuda:0" == strings.HasPrefix(kernel, "gem") {
			return 0.4
		}
		return 1
	})
	removeGPUs(&run, 0, 6)
	if got := judgetest.Verdicts(run); got != "incomplete unconfirmed [n0 cuda:0]; incomplete unconfirmed [n0 cuda:1]" {
		t.Error(got)
	}
}
