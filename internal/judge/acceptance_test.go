package judge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/judge"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
)

// firstRun is a run of three nodes, with the memory of some GPUs slow.
func firstRun(slow ...string) record.Run {
	run := fleetWithSlow(1, slow...)
	run.Name = "first"
	run.Manifest.Started = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	return run
}

func fleetWithSlow(seed uint64, slow ...string) record.Run {
	return gpuFleet(3, seed, func(at, kernel string) float64 {
		if slices.Contains(slow, at) && kernel != "gemm" {
			return 0.7
		}
		return 1
	})
}

// laterRun retests the parent on the fleet as it is now, so many hours after the first run.
func laterRun(t *testing.T, parent record.Run, hour int, now record.Run) record.Run {
	t.Helper()
	retest := retestOf(t, parent, now)
	retest.Name = fmt.Sprint("retest", hour)
	retest.Manifest.Started = time.Date(2026, 1, 2, hour, 0, 0, 0, time.UTC)
	failed, _ := judgetest.Judge.FailuresOf(parent, suiteNames())
	retest.Manifest.Lineage = failed.Lineage(parent.Name)
	return retest
}

func onlyOn(host string, run record.Run) record.Run {
	run.Manifest.Inventory = slices.DeleteFunc(run.Manifest.Inventory, func(n record.Node) bool { return n.Host != host })
	return run
}

// outcomeOf has the verdict, the findings that stand and the repairs.
func outcomeOf(judged judge.Judgement) string {
	parts := []string{judged.Verdict.String()}
	for _, f := range judged.Findings {
		parts = append(parts, fmt.Sprint(f.Class(), " ", slices.Concat(f.At, f.Affects)))
	}
	if judged.Acceptance == nil {
		return strings.Join(append(parts, "apart"), "; ")
	}
	for _, r := range judged.Acceptance.Repairs {
		parts = append(parts, fmt.Sprint(r.Finding.At, " cleared in ", r.ClearedIn))
	}
	return strings.Join(parts, "; ")
}

func TestARunAndItsRetestsHaveOneVerdict(t *testing.T) {
	const a, b, besideA = "n1 cuda:3", "n2 cuda:0", "n1 cuda:5"
	type runs = []record.Run
	one, two := firstRun(a), firstRun(a, b)
	healthy := func() record.Run { return fleetWithSlow(2) }
	halfRepaired := laterRun(t, two, 1, fleetWithSlow(2, b))
	oneNode := firstRun(a, besideA)
	changed := func(run record.Run, change func(*record.Run)) record.Run {
		change(&run)
		return run
	}
	for name, c := range map[string]struct {
		runs runs
		want string
	}{
		"repaired":     {runs{one, laterRun(t, one, 1, healthy())}, "passed; [n1 cuda:3] cleared in retest1"},
		"in any order": {runs{laterRun(t, one, 1, healthy()), one}, "passed; [n1 cuda:3] cleared in retest1"},
		"still slow":   {runs{one, laterRun(t, one, 1, fleetWithSlow(2, a))}, "failed; fail [n1 cuda:3]"},
		"one of two":   {runs{two, halfRepaired}, "failed; fail [n2 cuda:0]; [n1 cuda:3] cleared in retest1"},
		"two in a node": {
			runs{oneNode, laterRun(t, oneNode, 1, fleetWithSlow(2, besideA))},
			"failed; fail [n1 cuda:5]; [n1 cuda:3] cleared in retest1",
		},
		"a node untried": {runs{two, laterRun(t, two, 1, onlyOn("n1", healthy()))}, "failed; fail [n2 cuda:0]; [n1 cuda:3] cleared in retest1"},
		"one after the other": {
			runs{two, halfRepaired, laterRun(t, halfRepaired, 2, healthy())},
			"passed; [n1 cuda:3] cleared in retest1; [n2 cuda:0] cleared in retest2",
		},
		"a node in each retest": {
			runs{two, laterRun(t, two, 1, onlyOn("n1", healthy())), laterRun(t, two, 2, onlyOn("n2", healthy()))},
			"passed; [n1 cuda:3] cleared in retest1; [n2 cuda:0] cleared in retest2",
		},
		"a retest is not named": {
			runs{two, laterRun(t, halfRepaired, 2, healthy())}, "failed; fail [n1 cuda:3]; [n2 cuda:0] cleared in retest2",
		},
		"slow again": {
			runs{one, laterRun(t, one, 1, healthy()), laterRun(t, one, 2, fleetWithSlow(3, a))},
			"failed; fail [n1 cuda:3]",
		},
		"a retest that was cut short": {
			runs{one, changed(laterRun(t, one, 1, healthy()), func(run *record.Run) { run.Manifest.Finished = time.Time{} })},
			"failed; fail [n1 cuda:3]",
		},
		"a retest that was busy": {
			runs{one, changed(laterRun(t, one, 1, healthy()), func(run *record.Run) { run.Records[0].Labels = []string{record.LabelBusy} })},
			"failed; fail [n1 cuda:3]; incomplete [n1 cuda:3]",
		},
		"a retest of another run of that name": {
			runs{one, changed(laterRun(t, one, 1, healthy()), func(run *record.Run) {
				run.Manifest.Lineage = []record.Ancestor{{Name: "first", Started: time.Unix(1, 0)}}
			})},
			"failed; fail [n1 cuda:3]; apart",
		},
		"a retest from an older release": {
			runs{one, changed(laterRun(t, one, 1, healthy()), func(run *record.Run) {
				run.Manifest.Lineage = nil
				run.Manifest.Parent = "../runs/first/"
			})},
			"passed; [n1 cuda:3] cleared in retest1",
		},
	} {
		if got := outcomeOf(judgetest.Judge.Together(c.runs...)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARetestMakesGoodAWrongResultAndAnError(t *testing.T) {
	first := firstRun()
	first.Records[0].Status = record.Wrong
	first.Records[len(first.Records)-1].Status = record.Error
	judged := judgetest.Judge.Together(first, laterRun(t, first, 1, fleetWithSlow(2)))
	scope := judgetest.Judge.Scope([]record.Run{judged.Acceptance.Merged}, nil)
	if got := outcomeOf(judged); got != "passed; [n0 cuda:0] cleared in retest1" || len(scope) > 0 {
		t.Errorf("got %q, with the scope %q", got, scope)
	}
	for host, verdict := range judgetest.Judge.Hosts(judged.Runs, judged.Findings) {
		if verdict.State != judge.HostPassed {
			t.Errorf("%s is %v", host, verdict)
		}
	}
	partly := judgetest.Judge.Together(first, laterRun(t, first, 1, onlyOn("n0", fleetWithSlow(2))))
	if got := outcomeOf(partly); got != "incomplete; incomplete [n2 cuda:7]; [n0 cuda:0] cleared in retest1" {
		t.Errorf("without the node that had an error: %q", got)
	}
}

func TestLooserExpectationsClearNothing(t *testing.T) {
	first := firstRun()
	limit := func(gigabytes float64) []record.Baseline {
		return []record.Baseline{{
			Suite: "roofline", Case: "triad", Impl: "tuned", Params: record.Params{"size": 4096}, Model: "H100",
			Metric: record.GBytes, Limit: gigabytes,
		}}
	}
	first.Manifest.Expectations.Baselines = limit(4000)
	retest := laterRun(t, first, 1, fleetWithSlow(2))
	retest.Manifest.Expectations.Baselines = limit(1000)
	if judged := judgetest.Judge.Together(first, retest); judged.Verdict != record.Failed || judged.Acceptance.Repairs != nil {
		t.Errorf("got %q", outcomeOf(judged))
	}
}

func TestARepairNamesThePartThatLeftAndTheOneThatCame(t *testing.T) {
	first := firstRun("n1 cuda:3")
	node := &first.Manifest.Inventory[1]
	node.Facts = map[string]string{record.FactSerial: "CHASSIS1"}
	node.Devices[3].Facts[record.FactSerial] = "1650000000003"
	node.Devices[3].Facts[record.FactModuleID] = "6"
	node.Devices[3].Facts[record.FactUUID] = "0123456789abcdef0123456789abcdef"
	now := fleetWithSlow(2)
	now.Manifest.Inventory[1].Devices[3].Facts[record.FactSerial] = "1650000000099"
	repair := judgetest.Judge.Together(first, laterRun(t, first, 1, now)).Acceptance.Repairs[0]
	const want = "H100, serial 1650000000003, UUID GPU-01234567-89ab-cdef-0123-456789abcdef, module 6, PCI 0000:03:00.0, node serial CHASSIS1"
	if got := repair.Finding.Parts[0].Description(); got != want {
		t.Errorf("the part is %q", got)
	}
	if len(repair.Fitted) != 1 || repair.Fitted[0].Serial != "1650000000099" {
		t.Errorf("fitted %+v", repair.Fitted)
	}
}

func TestACutRunKeepsTheVerdictOfItsNodes(t *testing.T) {
	whole := judgetest.Judge.Together(firstRun("n1 cuda:3", "n2 cuda:0"))
	for host, want := range map[string]string{"n0": "passed; apart", "n1": "failed; fail [n1 cuda:3]; apart"} {
		cut := judgetest.Judge.Cut(whole, []string{host})
		if got, again := outcomeOf(cut), outcomeOf(judgetest.Judge.Together(cut.Runs...)); got != want || again != want {
			t.Errorf("%s: got %q, and %q when it is judged again", host, got, again)
		}
		if text := fmt.Sprint(cut.Runs[0].Records, *cut.Runs[0].Manifest, cut.Findings); strings.Contains(text, "n2") {
			t.Errorf("the cut to %s names n2", host)
		}
	}
}

func TestTheRunToRetestHasEveryOpenNodeAndAPartner(t *testing.T) {
	runOn := func(name string, hosts ...string) record.Run {
		manifest := &record.Manifest{Finished: time.Unix(1, 0)}
		for _, host := range hosts {
			manifest.Inventory = append(manifest.Inventory, record.Node{Host: host})
		}
		return record.Run{Name: name, Manifest: manifest}
	}
	first := runOn("first", "a", "b", "c")
	cutShort := runOn("cut short", "b")
	cutShort.Manifest.Finished = time.Time{}
	findings := []record.Finding{
		{Level: record.Fail, At: []record.Place{{Host: "a", Device: "cuda:0"}}},
		{Level: record.Warn, At: []record.Place{{Host: "c"}}},
	}
	for _, c := range []struct {
		retests []record.Run
		want    string
	}{
		{[]record.Run{runOn("pair", "a", "b")}, "pair"},
		{[]record.Run{runOn("alone", "a")}, "first"},
		{[]record.Run{runOn("pair", "a", "b"), runOn("others", "b", "c")}, "pair"},
		{[]record.Run{cutShort}, "cut short"},
	} {
		if got := judge.RunToContinue(append([]record.Run{first}, c.retests...), findings).Name; got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
