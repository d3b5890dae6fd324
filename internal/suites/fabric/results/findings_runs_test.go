package results_test

import (
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
)

// Both runs are from virtual machines on a busy host.
func TestStoredRunsOfANoisyMachine(t *testing.T) {
	for folder, want := range map[string]string{
		"slow-port-missed":     "fail below-threshold []; fail device [node3 rxe1]",
		"repaired-node-failed": "",
	} {
		run, err := record.Open("testdata/" + folder)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(judgetest.LinkVerdicts(run), "; ")
		failures := slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "fail") })
		if got := strings.Join(failures, "; "); got != want {
			t.Errorf("%s: got %q, want %q", folder, got, want)
		}
	}
}

func TestAGivenCeilingGatesASoftwareRate(t *testing.T) {
	for ceiling, want := range map[float64]string{0: "warn ungated []", 400: "", 800: "fail below-ceiling []"} {
		run := judgetest.FabricRun(2, 1, false, func(_, _, _ int) float64 { return 1 })
		run.Override = &record.Expectations{Network: record.Network{CeilingGBits: ceiling}}
		for i := range run.Records {
			run.Records[i].Labels = []string{record.LabelSoftwareRDMA}
		}
		if got := summarize(judgetest.Judge.Findings(run)); got != want {
			t.Errorf("with a ceiling of %g: got %q, want %q", ceiling, got, want)
		}
	}
}

func TestTCPIsHeldToItsInterfaces(t *testing.T) {
	for _, c := range []struct {
		speed string
		rate  float64
		want  string
	}{
		{"10 Gbit/s", 0.019, "fail below-ceiling []"},
		{"1 Gbit/s", 0.019, "fail below-ceiling []"},
		{"1 Gbit/s", 0.094, "incomplete below-ceiling []"},
		{"0.1 Gbit/s", 0.094, ""},
		{"400 Gbit/s", 12, ""},
		{"", 0.019, "warn ungated []"},
	} {
		run := judgetest.FabricRun(2, 1, false, func(_, _, _ int) float64 { return c.rate / 390 })
		run.Manifest = new(record.Manifest)
		for i := range run.Records {
			r := &run.Records[i]
			r.Case = "tcp_bw"
			device := record.Device{Name: r.At.Device, Facts: map[string]string{record.FactRail: "0", record.FactRate: c.speed}}
			run.Manifest.Inventory = append(run.Manifest.Inventory, record.Node{Host: r.At.Host, Devices: []record.Device{device}})
		}
		if got := judgetest.LinkVerdicts(run); got != c.want {
			t.Errorf("%g Gbit/s on %q: got %q, want %q", c.rate, c.speed, got, c.want)
		}
	}
}
