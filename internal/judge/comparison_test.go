package judge_test

import (
	"strings"
	"testing"

	"ridgeline/internal/compare"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
)

func TestANodeThatIsAbsentFromTheNewRun(t *testing.T) {
	renamed := func(run *record.Run, from, to string) {
		for i := range run.Manifest.Inventory {
			run.Manifest.Inventory[i].Host = strings.Replace(run.Manifest.Inventory[i].Host, from, to, 1)
		}
		for i := range run.Records {
			run.Records[i].At.Host = strings.Replace(run.Records[i].At.Host, from, to, 1)
		}
		run.Manifest.Required = nil
	}
	for name, c := range map[string]struct {
		nodes  int
		change func(*record.Run)
		want   record.Verdict
	}{
		"all are there":         {3, func(*record.Run) {}, record.Passed},
		"one more":              {4, func(*record.Run) {}, record.Passed},
		"one is gone":           {2, func(*record.Run) {}, record.Failed},
		"gone from a journal":   {2, func(run *record.Run) { run.Manifest = nil }, record.Failed},
		"another has its place": {3, func(run *record.Run) { renamed(run, "n2", "n9") }, record.Incomplete},
		"a retest":              {2, func(run *record.Run) { run.Manifest.Parent = "old" }, record.Passed},
		"left out by --only": {2, func(run *record.Run) {
			run.Manifest.Command = append(run.Manifest.Command, "--only", "n[0-1]")
		}, record.Passed},
	} {
		after := gpuFleet(c.nodes, 1, fullSpeed)
		c.change(&after)
		_, outcome := judgetest.Judge.Compare(compare.RunSet{gpuFleet(3, 1, fullSpeed)}, compare.RunSet{after}, compare.DefaultTolerance)
		if outcome.Verdict != c.want || c.want != record.Passed && !strings.Contains(outcome.Why, "n2: in the old run, missing") {
			t.Errorf("%s: %v, %s", name, outcome.Verdict, outcome.Why)
		}
	}
}

func TestAFaultInAnyNewRunFailsAComparison(t *testing.T) {
	healthy := gpuFleet(1, 1, fullSpeed)
	wrong, short := gpuFleet(1, 1, fullSpeed), gpuFleet(1, 1, fullSpeed)
	wrong.Records[0].Status = record.Wrong
	removeGPUs(&short, 0, 1)
	for name, bad := range map[string]record.Run{"a wrong result": wrong, "a lost GPU": short} {
		_, outcome := judgetest.Judge.Compare(compare.RunSet{healthy}, compare.RunSet{bad, healthy, healthy}, compare.DefaultTolerance)
		if outcome.Verdict != record.Failed {
			t.Errorf("%s: %v", name, outcome.Verdict)
		}
	}
}
