package render_test

import (
	"fmt"
	"strings"
	"testing"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/simulated"
	"ridgeline/internal/view"
)

// overviewOf returns the overview of a run, and checks that it fits one screen.
func overviewOf(t *testing.T, in render.Input) string {
	t.Helper()
	in.Judge = registry.Judge()
	in.Runs[0].Name = "runs/a"
	var out strings.Builder
	rendertest.Must(t, render.Overview(&out, render.Style{}, in))
	lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	if len(lines) > 32 {
		t.Errorf("%d lines:\n%s", len(lines), &out)
	}
	for _, line := range lines {
		if view.TextWidth(line) > 100 {
			t.Errorf("too wide: %s", line)
		}
	}
	return out.String()
}

func TestTheOverviewNamesAFleetsBadParts(t *testing.T) {
	rendertest.WantWords(t, overviewOf(t, judged(storedCluster(t, simulated.FaultyCluster(10)))),
		"10 nodes: 79 × Simulated GPU", "roofline bf16 GEMM", "% of theory, worst of 71:", "fabric ib_write_bw 64 KiB", "% of line rate",
		"FAIL n0003 cuda:3", "FAIL n0005 mlx5_5: ", "FAIL n0007", "FAIL n0009",
		"collective, moe on n[0003,0005,0007,0009]: left out of the group",
		"Verdict: failed: 4 parts are bad", "were made up", "After a repair: ridgeline run --retest runs/a")
}

func TestTheOverviewCountsTheProblemsThatDoNotFit(t *testing.T) {
	in := judged(smallCluster(t, 2, false))
	in.Verdict = record.Failed
	in.Findings = nil
	for i := range 1000 {
		at := record.Place{Host: fmt.Sprint("n", i), Device: "mlx5_0"}
		in.Findings = append(in.Findings, record.Finding{
			Level: record.Fail, Kind: at.Host, At: []record.Place{at}, Summary: at.String() + ": " + strings.Repeat("slow ", 100),
		})
	}
	overview := overviewOf(t, in)
	shown := strings.Count(overview, "  FAIL  ")
	if shown < 3 {
		t.Errorf("only %d failures are shown:\n%s", shown, overview)
	}
	rendertest.WantWords(t, overview, fmt.Sprintf("and %d more FAIL", 1000-shown), "1000 parts are bad")
}

func TestTheOverviewSaysWhyARunIsIncomplete(t *testing.T) {
	run := smallCluster(t, 2, false)
	for i := range run.Records {
		if r := &run.Records[i]; r.Suite == "moe" {
			r.Status, r.Reason = record.Error, "a rank hung"
		}
	}
	rendertest.WantWords(t, overviewOf(t, judged(run)), "did not finish", "a rank hung", "Verdict: incomplete", "--retest runs/a")
}

// withRetest judges two runs as a run and its retest.
func withRetest(first, retest record.Run) render.Input {
	retest.Name = "runs/b"
	retest.Manifest.Parent = first.Name
	retest.Manifest.Lineage = []record.Ancestor{{Name: first.Name, Started: first.Manifest.Started}}
	retest.Manifest.Started = first.Manifest.Finished
	together := registry.Judge().Together(first, retest)
	return render.Input{
		Suites: registry.Views(), Runs: together.Runs,
		Findings: together.Findings, Verdict: together.Verdict, Acceptance: together.Acceptance,
	}
}

func TestAnAcceptedRunsHeadlinesAreThoseAfterTheRepair(t *testing.T) {
	in := withRetest(smallCluster(t, 3, true), smallCluster(t, 3, false))
	rendertest.WantWords(t, overviewOf(t, in), "CLEARED n0002 cuda:1", "Verdict: accepted", "of theory, worst of 6: 6")
}

func TestAHeadlineIsHeldToItsFloorOrExpectation(t *testing.T) {
	run := smallCluster(t, 2, false)
	for _, node := range run.Manifest.Inventory {
		for i := range node.Devices {
			if node.Devices[i].Is(record.ClassGPU) {
				node.Devices[i].Model = "NVIDIA H200"
			}
		}
	}
	triad := registry.Judge().Headlines(run, "roofline")[1]
	rendertest.WantWords(t, overviewOf(t, judged(run)), fmt.Sprintf("GB/s floor %.0f,", triad.Limit.Value))
	if triad.Limit.Value < 2000 || triad.Limit.Value > triad.Worst() || len(triad.Records) != 4 {
		t.Errorf("%d GPUs, the slowest at %v, are held to %v", len(triad.Records), triad.Worst(), triad.Limit)
	}

	expected := triad.Records[0].BaselineOn("NVIDIA H200")
	expected.Metric = record.GBytes
	expected.Limit = 4000
	run.Manifest.Expectations.Baselines = []record.Baseline{expected}
	rendertest.WantWords(t, overviewOf(t, judged(run)), "GB/s limit 4000,")
}

func TestPortsThatAreDownShareALine(t *testing.T) {
	c := simulated.Cluster{Fleet: simulated.HealthyFleet(6, 2, 1)}
	for node, rail := range []int{0, 1, 1} {
		c.Faults = append(c.Faults, simulated.Fault{Kind: simulated.DownPort, At: simulated.Port(node, rail)})
	}
	rendertest.WantWords(t, overviewOf(t, judged(storedCluster(t, c))), "DOWN, and active on 4 to 5 of 6 nodes")
}

func TestAnOlderRunThatLostANodeIsAcceptedAfterItsRetest(t *testing.T) {
	broken := simulated.Cluster{Fleet: simulated.HealthyFleet(4, 2, 1)}
	broken.Faults = []simulated.Fault{
		{Kind: simulated.Unreachable, At: record.Place{Host: simulated.Host(1)}},
		{Kind: simulated.MissingCard, At: record.Place{Host: simulated.Host(2)}},
	}
	first := storedCluster(t, broken)
	if overview := overviewOf(t, judged(first)); strings.Contains(overview, "INCOMPLETE") {
		t.Errorf("the lost node is reported twice:\n%s", overview)
	}
	retest := storedCluster(t, simulated.Cluster{Fleet: simulated.HealthyFleet(4, 2, 1)})
	rendertest.WantWords(t, overviewOf(t, withRetest(first, retest)), "CLEARED n0002: cannot be reached", "Verdict: accepted")
}

func TestAHiddenGPUIsListedOnceAndExplainedInFull(t *testing.T) {
	const cause = "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"
	run := smallCluster(t, 1, false)
	gpus := record.Place{Host: "hidden", Device: record.AnyGPU}
	run.Manifest.Required = nil
	for _, suite := range []string{"roofline", "distance", "grouped-gemm", "collective", "moe"} {
		reason := "GPUs not tested (1 on the PCI bus): " + cause
		if suite == "collective" || suite == "moe" {
			reason = "on hidden, " + cause
		}
		note := record.Record{Suite: suite, Case: record.WholeDevice, At: gpus, Status: record.Skipped, Reason: reason}
		run.Records = append(run.Records, note)
	}
	untested, problems, _ := strings.Cut(overviewOf(t, judged(run)), "INCOMPLETE")
	if strings.Count(untested, "sees no GPU") != 1 {
		t.Errorf("the GPU is not listed once:\n%s", untested)
	}
	rendertest.WantWords(t, problems, cause)
}

func TestMergedGapsDoNotShareTheFirstOnesCause(t *testing.T) {
	in := judged(smallCluster(t, 2, false))
	in.Verdict = record.Incomplete
	in.Findings = nil
	for i, cause := range []string{"there is no driver", "it was busy"} {
		at := []record.Place{{Host: fmt.Sprint("n", i), Device: record.AnyGPU}}
		f := judge.Incomplete(judge.KindUntested, judge.Summary(at, "no result in roofline"), "")
		f.Affects = at
		f.Evidence = []string{cause}
		in.Findings = append(in.Findings, f)
	}
	rendertest.WantWords(t, overviewOf(t, in), "n[0-1] cuda: no result in roofline", "2 causes. On n0 cuda: there is no driver")
}

func TestControlCharactersNeverReachTheOverview(t *testing.T) {
	const escape = "\x1b[2J\r\u202e"
	run := smallCluster(t, 1, false)
	run.Manifest.Inventory[0].Devices[1].Model = escape
	at := record.Place{Host: "n" + escape, Device: "cuda:0" + escape}
	for _, status := range []record.Status{record.Skipped, record.Error} {
		run.Records = append(run.Records, record.Record{Suite: "roofline", Case: escape, At: at, Status: status, Reason: escape})
	}
	overview := overviewOf(t, judged(run))
	if strings.ContainsAny(overview, "\x1b\r\u202e") || !strings.Contains(overview, `\x1b[2J`) {
		t.Errorf("%q", overview)
	}
}

func TestALonePortsRemedyIsGivenInFull(t *testing.T) {
	c := simulated.Cluster{Fleet: simulated.HealthyFleet(6, 2, 1)}
	c.Faults = []simulated.Fault{{Kind: simulated.SlowNIC, At: simulated.Port(1, 1), Speed: 0.4}}
	rendertest.WantWords(t, overviewOf(t, judged(storedCluster(t, c))), "and stays for the cable.")
}
