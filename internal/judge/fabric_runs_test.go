package judge

import (
	"slices"
	"strings"
	"testing"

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
		lines := strings.Split(linkVerdicts(run), "; ")
		failures := slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "fail") })
		if got := strings.Join(failures, "; "); got != want {
			t.Errorf("%s: got %q, want %q", folder, got, want)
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
		run := stored(2, 1, false, func(_, _, _ int) float64 { return c.rate / 390 })
		run.Manifest = new(record.Manifest)
		for i := range run.Records {
			r := &run.Records[i]
			r.Case = "tcp_bw"
			r.Labels = []string{record.LabelTCP}
			device := record.Device{Name: r.At.Device, Facts: map[string]string{record.FactRail: "0", record.FactRate: c.speed}}
			run.Manifest.Inventory = append(run.Manifest.Inventory, record.Node{Host: r.At.Host, Devices: []record.Device{device}})
		}
		if got := linkVerdicts(run); got != c.want {
			t.Errorf("%g Gbit/s on %q: got %q, want %q", c.rate, c.speed, got, c.want)
		}
	}
}

func TestARetestIsHeldToTheFailedRunsBaselines(t *testing.T) {
	links := func(nodes int, share float64) record.Run {
		return stored(nodes, 1, false, func(_, _, _ int) float64 { return share })
	}
	probes := func(share float64) record.Run {
		return record.Run{Records: []record.Record{probed(3, 1, func(int, bool) float64 { return share })}}
	}
	narrowing, _ := narrow(t, 4, 0, hasAny("n2"))
	pair := func(rate float64) record.Run {
		return record.Run{Records: []record.Record{{
			Suite: record.Collective, Case: "all_reduce", Impl: "nccl", Status: record.OK, Metrics: map[string]float64{record.BusBW: rate},
			Ranks: []record.Rank{{At: record.Place{Host: "n1"}}, {Rank: 1, At: record.Place{Host: "n2"}}},
		}}}
	}
	for _, c := range []struct {
		parent, retest record.Run
		want           string
	}{
		{links(6, 1), links(2, 0.5), "fail unresolved [n0 mlx5_0 n1 mlx5_0]"},
		{links(6, 1), links(2, 1), ""},
		{probes(1), probes(0.3), "fail unresolved [n0 cuda:0 n1 cuda:0 n2 cuda:0]"},
		{probes(1), probes(1), ""},
		{narrowing, pair(200), "fail unresolved [n1 n2]"},
		{narrowing, pair(390), ""},
	} {
		c.retest.Override = &record.Expectations{Inherited: linkBaselines(c.parent)}
		if got := linkVerdicts(c.retest); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestProbesFailOnlyWhatShouldBeUniformAndIsFarOff(t *testing.T) {
	for _, c := range []struct {
		nodes, gpus int
		model       string
		share       float64
		want        string
	}{
		{3, 1, "", 1.0 / 26, "fail host [n0]"},
		{3, 1, "", 0.5, "incomplete host [n0]"},
		{1, 8, "NVIDIA H100 80GB HBM3", 0.05, "fail device [n0 cuda:0]"},
		{1, 5, "NVIDIA H200 NVL", 0.05, "warn device [n0 cuda:0]"},
	} {
		r := probed(c.nodes, c.gpus, func(rank int, _ bool) float64 {
			if rank == 0 {
				return c.share
			}
			return 1
		})
		for i := range r.Ranks {
			r.Ranks[i].Model = c.model
		}
		if got := linkVerdicts(record.Run{Records: []record.Record{r}}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
