package results_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/judge"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
)

func summarize(findings []record.Finding) string {
	return strings.Join(judge.Map(findings, func(f record.Finding) string { return fmt.Sprint(f.Level, " ", f.Kind, " ", f.At) }), "; ")
}

func halfIf(slow bool) float64 {
	if slow {
		return 0.5
	}
	return 1
}

func TestStoredLinksAreJudgedAsTheyStand(t *testing.T) {
	const absent = -1
	meets := func(a, b int) func(from, to int) bool {
		return func(from, to int) bool { return from == a && to == b || from == b && to == a }
	}
	for name, c := range map[string]struct {
		nodes, rails int
		summed       bool
		speed        func(from, to, rail int) float64
		want         string
	}{
		"healthy":  {6, 2, true, func(_, _, _ int) float64 { return 1 }, ""},
		"a port":   {6, 2, true, func(a, b, rail int) float64 { return halfIf(rail == 1 && (a == 3 || b == 3)) }, "fail device [n3 mlx5_1]"},
		"one way":  {6, 2, false, func(_, b, rail int) float64 { return halfIf(rail == 1 && b == 3) }, "fail device [n3 mlx5_1]"},
		"a host":   {6, 2, false, func(a, b, _ int) float64 { return halfIf(a == 3 || b == 3) }, "fail host [n3]"},
		"one of 3": {3, 2, true, func(a, b, _ int) float64 { return halfIf(a == 1 || b == 1) }, "fail host [n1]"},
		"two of 5": {5, 2, true, func(a, b, _ int) float64 { return halfIf(a < 2 || b < 2) }, "fail host [n0]; fail host [n1]"},
		"a path": {6, 2, false, func(a, b, rail int) float64 { return halfIf(rail == 0 && meets(1, 4)(a, b)) },
			"fail path [n1 mlx5_0 n4 mlx5_0]"},
		"every rail's": {6, 8, true, func(a, b, _ int) float64 { return halfIf(meets(1, 4)(a, b)) }, "fail path [n1 n4]"},
		"one result":   {6, 1, true, func(a, b, _ int) float64 { return halfIf(meets(1, 4)(a, b)) }, "warn path [n1 mlx5_0 n4 mlx5_0]"},
		"fixed pairs": {8, 2, true, func(a, b, rail int) float64 {
			if a%2 == 1 || b != a+1 {
				return absent
			}
			return halfIf(a == 2 && rail == 1)
		}, "fail unresolved [n2 mlx5_1 n3 mlx5_1]"},
		"a ring, one way round": {6, 2, false, func(a, b, rail int) float64 {
			if b != (a+1)%6 {
				return absent
			}
			return halfIf(rail == 1 && (a == 3 || b == 3))
		}, "fail device [n3 mlx5_1]"},
		"dips by chance": {40, 4, false, func(a, b, rail int) float64 { return halfIf((a*131+b*17+rail*7)%101 == 0) }, "warn unconfirmed []"},
		"half the nodes": {4, 1, true, func(a, b, _ int) float64 { return halfIf(a < 2 || b < 2) }, "fail host [n0]; fail host [n1]"},
		"most nodes": {6, 2, true, func(a, b, _ int) float64 { return halfIf(a < 4 || b < 4) },
			"fail host [n0]; fail host [n1]; fail host [n2]; fail host [n3]"},
		"nearly all nodes": {16, 2, true, func(a, b, _ int) float64 { return halfIf(a < 13 || b < 13) }, "warn uneven []"},
		"the uplinks": {4, 2, true, func(a, b, _ int) float64 { return halfIf(a/2 != b/2) },
			"fail path [n0 n2]; fail path [n0 n3]; fail path [n1 n2]; fail path [n1 n3]"},
		"8% under": {6, 2, true, func(a, b, _ int) float64 { return 1 - 0.12*(1-halfIf(a == 3 || b == 3)) }, ""},
	} {
		run := judgetest.FabricRun(c.nodes, c.rails, c.summed, c.speed)
		if got := summarize(judgetest.Judge.Findings(run)); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
		rand.New(rand.NewPCG(3, 4)).Shuffle(len(run.Records), func(i, k int) { run.Records[i], run.Records[k] = run.Records[k], run.Records[i] })
		if got := summarize(judgetest.Judge.Findings(run)); len(got) != len(c.want) {
			t.Errorf("%s, shuffled: %q, want %q", name, got, c.want)
		}
	}
}

func healthy(_, _, _ int) float64 { return 1 }

func TestAnImpossibleResultNeverPasses(t *testing.T) {
	for _, metrics := range []map[string]float64{{}, {record.GBits: 0}, {record.GBits: -390}, {record.GBits: 1e6},
		{record.GBits: 790, record.CeilingGBits: 400}} {
		run := judgetest.FabricRun(4, 1, true, healthy)
		run.Records[2].Metrics = metrics
		if findings := judgetest.Judge.Findings(run); !strings.Contains(summarize(findings), "impossible-figure") ||
			judge.Verdict([]record.Run{run}, findings) == record.Passed {
			t.Errorf("%v: %s", metrics, summarize(findings))
		}
	}
}

func TestThresholds(t *testing.T) {
	run := judgetest.FabricRun(2, 1, true, healthy)
	value := run.Records[0].Metrics[record.GBits]
	for want, threshold := range map[string]record.Threshold{
		"":                         {Test: "ib_write_bw", Bytes: 65536, QPs: 8, Limit: value},
		"fail below-threshold []":  {Test: "ib_write_bw", Bytes: 65536, QPs: 8, Limit: value + 0.01},
		"warn unused-threshold []": {Test: "ib_write_bw", Bytes: 65536, QPs: 16, Limit: 1000},
	} {
		run.Override = &record.Expectations{Thresholds: []record.Threshold{threshold}}
		run.Override.AttachThreshold(&run.Records[0])
		if summarize(judgetest.Judge.Findings(run)) != want {
			t.Errorf("%v: %q, want %q", threshold, summarize(judgetest.Judge.Findings(run)), want)
		}
	}
}

func TestErrorsAccuseALinkUnlessTheyAreTheSetUps(t *testing.T) {
	for cause, want := range map[string]string{"": "fail device [n2 mlx5_1]", record.CauseSetup: ""} {
		run := judgetest.FabricRun(4, 2, true, healthy)
		for i, r := range run.Records {
			if r.At == judgetest.Port(2, 1) || *r.Peer == judgetest.Port(2, 1) {
				run.Records[i].Status, run.Records[i].Metrics, run.Records[i].Details = record.Error, nil, map[string]string{record.DetailCause: cause}
			}
		}
		if findings := judgetest.Judge.Findings(run); summarize(findings) != want || judge.Verdict([]record.Run{run}, findings) == record.Passed {
			t.Errorf("%q: %s", cause, summarize(findings))
		}
	}
}

func TestAPortThatDiffersFromTheFleet(t *testing.T) {
	run := record.Run{Manifest: new(record.Manifest)}
	for node, link := range []string{"x16 at 32 GT/s", "x8 at 32 GT/s"} {
		run.Manifest.Inventory = append(run.Manifest.Inventory, record.Node{Host: fmt.Sprint("n", node), Devices: []record.Device{
			{Name: "mlx5_0", Facts: map[string]string{record.FactRail: "0", record.FactPCIe: link, record.FactFirmware: fmt.Sprint("28.", 9+node)}},
		}})
	}
	if got := summarize(judgetest.Judge.Findings(run)); got != "fail differs [n1 mlx5_0]; warn differs [n0 mlx5_0]" {
		t.Error(got)
	}
}

func TestTheCommandKeepsTheWayToLogInAndQuotesNames(t *testing.T) {
	run := judgetest.FabricRun(6, 2, true, func(a, b, rail int) float64 { return halfIf(rail == 1 && (a == 3 || b == 3)) })
	run.Manifest = &record.Manifest{Command: []string{"ridgeline", "fabric", "--cluster", "my cluster.json", "--config=$(id).json", "--json"}}
	want := `ridgeline fabric --cluster 'my cluster.json' --only 'n[0-3]' --config '$(id).json' ` +
		`--pairing all --nic mlx5_1 --test ib_write_bw --size 65536 --qps 8`
	if findings := judgetest.Judge.Findings(run); !slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Reproduce == want }) {
		t.Errorf("%+v", findings)
	}
}

func TestAPortThatIsSlowAtOneSizeWithEveryPartner(t *testing.T) {
	run := judgetest.FabricRun(6, 2, true, func(a, b, rail int) float64 { return halfIf(rail == 1 && (a == 3 || b == 3)) })
	for _, r := range run.Records {
		r.Params["bytes"] = 4096
	}
	run.Records = append(run.Records, judgetest.FabricRun(6, 2, true, healthy).Records...)
	if got := summarize(judgetest.Judge.Findings(run)); got != "fail device [n3 mlx5_1]" {
		t.Error(got)
	}
}

func TestOneSlowResultDoesNotFailARunThatWasCutShort(t *testing.T) {
	run := judgetest.FabricRun(2, 4, true, func(_, _, rail int) float64 { return halfIf(rail == 1) })
	run.Manifest = &record.Manifest{Started: time.Now()}
	if findings := judgetest.Judge.Findings(run); summarize(findings) != "warn unresolved [n0 mlx5_1 n1 mlx5_1]" ||
		judge.Verdict([]record.Run{run}, findings) != record.Incomplete {
		t.Error(summarize(findings))
	}
}

func TestRetestsThatClearBothEndsLeaveThePath(t *testing.T) {
	run := judgetest.FabricRun(6, 1, false, func(a, b, _ int) float64 { return halfIf(a+b == 5 && a*b == 4) })
	for _, r := range judgetest.FabricRun(6, 1, false, healthy).Records {
		r.Attempt = 1
		if r.At.Host == "n0" || r.Peer.Host == "n0" {
			run.Records = append(run.Records, r)
		}
	}
	if got := summarize(judgetest.Judge.Findings(run)); got != "fail path [n1 mlx5_0 n4 mlx5_0]" {
		t.Error(got)
	}
}

func TestCountersOfDamageFailAPortAndThoseOfCongestionDoNot(t *testing.T) {
	for counters, want := range map[string]string{
		"link_downed +1, symbol_error +65000": "fail device [n2 mlx5_1]",
		"rx_crc_errors_phy +50":               "fail device [n2 mlx5_1]",
		"symbol_error +2":                     "warn link-errors []",
		"np_cnp_sent +90000, np_ecn_marked_roce_packets +90000, port_xmit_wait +9000000, rx_prio3_pause +500": "",
	} {
		run := judgetest.FabricRun(4, 2, false, healthy)
		for i, r := range run.Records {
			if *r.Peer == judgetest.Port(2, 1) {
				run.Records[i].Details = map[string]string{record.DetailPeerCounters: counters}
			}
		}
		findings := judgetest.Judge.Findings(run)
		if got := summarize(findings); got != want {
			t.Errorf("%s: %q, want %q", counters, got, want)
		}
		state := judgetest.Judge.Hosts([]record.Run{run}, findings)["n2"].State
		if (state == judge.HostPassed) != (want == "") {
			t.Errorf("%s: the node is %v", counters, state)
		}
	}
}

func TestDistanceIsNoFaultOfLatency(t *testing.T) {
	// n5 is on a leaf of its own, in another pod.
	leaves := []record.Leaf{{Name: "a", Above: []string{"p", "core"}}, {Name: "b", Above: []string{"q", "core"}}}
	for node := range 6 {
		leaves[node/5].Ports = append(leaves[node/5].Ports, record.LeafPort{Place: judgetest.Port(node, 0)})
	}
	for _, c := range []struct {
		leaves []record.Leaf
		node   int
		us     float64
		want   string
	}{
		{nil, 5, 4.5, ""}, {nil, 5, 9, "fail host [n5]"},
		{leaves, 5, 6, ""}, {leaves, 5, 15, "fail host [n5]"}, {leaves, 2, 4.8, "fail host [n2]"},
	} {
		run := judgetest.FabricRun(6, 1, true, healthy)
		run.Override = &record.Expectations{Network: record.Network{Leaves: c.leaves}}
		for i := range run.Records {
			r := &run.Records[i]
			r.Case = "ib_send_lat"
			r.Metrics = map[string]float64{record.LatencyAvg: 2.1}
			if r.At == judgetest.Port(c.node, 0) || *r.Peer == judgetest.Port(c.node, 0) {
				r.Metrics[record.LatencyAvg] = c.us
			}
		}
		if got := summarize(judgetest.Judge.Findings(run)); got != c.want {
			t.Errorf("n%d at %g µs, with %d leaves: %q, want %q", c.node, c.us, len(c.leaves), got, c.want)
		}
	}
}

func TestTheCeilingIsJudgedWhereMessagesFillALink(t *testing.T) {
	for _, c := range []struct {
		bytes        int
		share, given float64
		fails        bool
	}{{64 << 10, 0.89, 0, false}, {64 << 10, 0.85, 0, true}, {1 << 20, 0.89, 0, true}, {1 << 20, 0.5, 0, true}, {1 << 20, 0.5, 210, false}} {
		run := judgetest.FabricRun(4, 1, false, func(_, _, _ int) float64 { return c.share * 400 / 390 })
		run.Override = &record.Expectations{Network: record.Network{CeilingGBits: c.given}}
		for _, r := range run.Records {
			r.Params["bytes"] = c.bytes
			r.Metrics[record.CeilingGBits] = 400
		}
		if got := summarize(judgetest.Judge.Findings(run)); (got == "fail below-ceiling []") != c.fails || got != "" && !c.fails {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestAKernelsWarningFailsNothing(t *testing.T) {
	run := judgetest.FabricRun(2, 1, true, healthy)
	run.Records = append(run.Records, record.Record{
		Suite: record.Fabric, Case: record.KernelLog, At: record.Place{Host: "n1"}, Status: record.OK, Reason: "PCIe AER: Corrected error received",
	})
	findings := judgetest.Judge.Findings(run)
	if summarize(findings) != "warn kernel-log []" || judge.Verdict([]record.Run{run}, findings) != record.Passed {
		t.Error(summarize(findings))
	}
}
