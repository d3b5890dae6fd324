package judge

import (
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/result"
)

func TestARetestClearsOnlyWhatItMeasured(t *testing.T) {
	culprit := result.Place{Host: "n1", Device: "cuda:7"}
	failed, err := FailuresOf(gpuFleet(3, 1, slowMemoryOf(culprit.String())), []string{result.Roofline})
	if err != nil {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*result.Run){
		"":                     func(*result.Run) {},
		"nothing was measured": func(run *result.Run) { run.Records = nil },
		"no such device":       func(run *result.Run) { run.Records, run.Manifest.Inventory[1].Devices = nil, nil },
		"not among":            func(run *result.Run) { run.Records, run.Manifest.Inventory = nil, run.Manifest.Inventory[:1] },
		"busy":                 func(run *result.Run) { run.Records[0].Labels = []string{result.LabelBusy} },
	} {
		retest := gpuFleet(3, 2, sound)
		retest.Records = slices.DeleteFunc(retest.Records, func(r result.Record) bool { return r.At != culprit })
		change(&retest)
		got := failed.Unproved(retest, result.Roofline)
		if want == "" && got != nil || want != "" && (len(got) != 1 || got[0].At != culprit || !strings.Contains(got[0].Reason, want)) {
			t.Errorf("want %q, got %v", want, got)
		}
		if retest.Records = append(retest.Records, got...); failed.Unproved(retest, result.Roofline) != nil {
			t.Errorf("%q is said twice", want)
		}
	}
}

func TestANodeThatLackedAGPUIsNotClearedAlone(t *testing.T) {
	parent, retest := gpuFleet(3, 1, sound), gpuFleet(1, 2, sound)
	for _, run := range []*result.Run{&parent, &retest} {
		run.Manifest.Inventory[0].Devices = run.Manifest.Inventory[0].Devices[:7]
		run.Records = slices.DeleteFunc(run.Records, func(r result.Record) bool { return r.At.String() == "n0 cuda:7" })
	}
	failed, _ := FailuresOf(parent, []string{result.Roofline})
	if got := failed.Unproved(retest, result.Roofline); len(got) != 1 || got[0].At.String() != "n0 cuda:7" {
		t.Error(got)
	}
}

func TestAnInterruptedFabricExcusesOnlyANodeThatItNeverTriedAndTheRetestCannotPair(t *testing.T) {
	fleet := &result.Manifest{Inventory: []result.Node{{Host: "a"}, {Host: "b"}, {Host: "c"}}}
	link := func(from, to string) result.Record {
		return result.Record{Suite: result.Fabric, Case: "tcp_lat", At: result.Place{Host: from}, Peer: &result.Place{Host: to}, Status: result.OK}
	}
	skipped := func(host, pairing string) result.Record {
		return result.Record{
			Suite: result.Fabric, Case: result.WholeDevice, At: result.Place{Host: host}, Status: result.Skipped,
			Details: map[string]string{result.DetailUnpairedBy: pairing},
		}
	}
	failed, err := FailuresOf(result.Run{Manifest: fleet, Records: []result.Record{link("a", "b")}}, []string{result.Fabric})
	if err != nil {
		t.Fatal(err)
	}
	for want, records := range map[string][]result.Record{
		"":  {link("a", "b"), skipped("c", "sequential")},
		"b": {link("a", "c"), skipped("b", "sequential")},
		"c": {link("a", "b"), skipped("c", "")},
	} {
		var got string
		for _, r := range failed.Unproved(result.Run{Manifest: fleet, Records: records}, result.Fabric) {
			got += r.At.Host
		}
		if got != want {
			t.Errorf("%q is not cleared, want %q", got, want)
		}
	}
}

func TestADeviceThatFailsByTwoSuitesTogetherIsRetestedInBoth(t *testing.T) {
	parent := gpuFleet(1, 1, func(at, kernel string) float64 {
		if at == "n0 cuda:3" && strings.HasPrefix(kernel, "gem") {
			return 0.8
		}
		return 1
	})
	for i, r := range parent.Records {
		if r.Case == "gemm" {
			parent.Records[i].Suite = result.GroupedGEMM
		}
	}
	suites := []string{result.Roofline, result.GroupedGEMM}
	failed, err := FailuresOf(parent, suites)
	for _, suite := range suites {
		if err != nil || !failed.Covers(suite, result.Place{Host: "n0", Device: "cuda:3"}) {
			t.Errorf("%s is not repeated; %v", suite, err)
		}
	}
}

func TestWhatExpectationsMissIsSaid(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*result.Manifest)
		want   string
	}{
		"a misspelt metric":      {func(m *result.Manifest) { m.Expectations.Figures[0].Metric = "gbytes_s" }, "warn unmatched-expectations []"},
		"a GPU of another model": {func(m *result.Manifest) { m.Inventory[0].Devices[3].Model = "A100" }, "warn unmatched-expectations []"},
		"a retest of another suite": {func(m *result.Manifest) {
			m.Parent, m.Expectations.Figures = "parent", []result.Norm{{Suite: result.Collective}}
		}, ""},
	} {
		run := gpuFleet(1, 2, sound)
		run.Manifest.Expectations.Figures = Norms(gpuFleet(2, 1, sound), 0)
		if c.change(run.Manifest); verdicts(run) != c.want {
			t.Errorf("%s: got %q", name, verdicts(run))
		}
	}
}
