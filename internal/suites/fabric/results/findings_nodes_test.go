package results_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/judge"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
)

// classes lists the findings about nodes, by what each does to the verdict.
func classes(run record.Run) string {
	var words []string
	for _, f := range fabricFindings(run) {
		class := string(f.Level)
		if f.Incomplete {
			class = "incomplete"
		}
		words = append(words, fmt.Sprint(class, f.At))
	}
	return strings.Join(words, " ")
}

func nodesWith(fact string, values ...string) record.Run {
	run := record.Run{Manifest: new(record.Manifest)}
	for i, value := range values {
		port := record.Device{Name: "p", Facts: map[string]string{record.FactRail: "0", fact: value}}
		run.Manifest.Inventory = append(run.Manifest.Inventory, record.Node{Host: fmt.Sprint("n", i), Devices: []record.Device{port}})
	}
	return run
}

func TestAPortIsHeldToTheFasterPartOfTheFleet(t *testing.T) {
	for _, c := range []struct{ fact, values, want string }{
		{record.FactRate, "400,200,400", "fail[n1 p]"},
		{record.FactRate, "400,200,200", "fail[n1 p] fail[n2 p]"},
		{record.FactRate, "400,200,200,200,200", "warn[n0 p]"},
		{record.FactRate, "10,10,2.5", "fail[n2 p]"},
		{record.FactPCIe, "16 GT/s x16,16 GT/s x16,32 GT/s x4", "fail[n2 p]"},
		{record.FactPCIe, "2.5 GT/s x16,2.5 GT/s x16,32 GT/s x16", "fail[n0 p] fail[n1 p]"},
		{record.FactMTU, "4096,1024,4096", "incomplete[n1 p]"},
		{record.FactFirmware, "28.9,28.10,28.9", "warn[n1 p]"},
	} {
		if got := classes(nodesWith(c.fact, strings.Split(c.values, ",")...)); got != c.want {
			t.Errorf("%s of %s: got %s, want %s", c.fact, c.values, got, c.want)
		}
	}
}

func TestAMismatchedPortsCommandComparesItWithTheStandard(t *testing.T) {
	findings := fabricFindings(nodesWith(record.FactRate, "200", "200", "400"))
	if got := findings[0].Reproduce; got != "ridgeline fabric --hosts 'n[0,2]'" {
		t.Error(got)
	}
}

func TestANodesProblemIsClassedByItsCause(t *testing.T) {
	note := func(name, host string, status record.Status, cause string) record.Record {
		return record.Record{Suite: record.Fabric, Case: name, At: record.Place{Host: host}, Status: status, Reason: name,
			Details: map[string]string{record.DetailCause: cause}}
	}
	down := func(host, cause string) record.Record { return note(record.Unreachable, host, record.Error, cause) }
	for name, c := range map[string]struct {
		records []record.Record
		warning string
		want    string
	}{
		"a dead node":         {records: []record.Record{down("n1", "")}, want: "fail[n1]"},
		"a refused key":       {records: []record.Record{down("n1", record.CauseSetup)}, want: "incomplete[]"},
		"one of each":         {records: []record.Record{down("n0", record.CauseSetup), down("n1", "")}, want: "fail[n1] incomplete[]"},
		"every node":          {records: []record.Record{down("n0", ""), down("n1", ""), down("n2", "")}, want: "incomplete[]"},
		"no perftest":         {records: []record.Record{note(record.Preflight, "n1", record.Error, record.CauseSetup)}, want: "incomplete[]"},
		"no kernel log":       {records: []record.Record{note(record.KernelLog, "n1", record.Skipped, "")}, want: "warn[]"},
		"a node came back":    {records: []record.Record{note(record.Reconnected, "n1", record.Skipped, "")}, want: "warn[]"},
		"a key was corrected": {records: []record.Record{note(record.Reconnected, "n1", record.Skipped, record.CauseSetup)}},
		"a narrow PCIe link":  {warning: "a NIC's PCIe link is under what the card supports, and under its port's rate", want: "incomplete[]"},
		"few cores":           {warning: "there are fewer cores than rails, and each perftest spins on one", want: "warn[]"},
	} {
		run := nodesWith(record.FactMTU, "4096", "4096", "4096")
		run.Records = c.records
		if c.warning != "" {
			run.Manifest.Inventory[0].Warnings = []record.Warning{{Text: c.warning}}
		}
		if got := classes(run); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestACommandNamesTheNodesThatALauncherChose(t *testing.T) {
	run := nodesWith(record.FactMTU, "1", "1")
	run.Name = "my run"
	run.Manifest.Command = strings.Fields("ridgeline --out=x run --quick --json --retest old --coordinator n0 --seed 3")
	if got := judge.RepeatCommand(run.Manifest); got != "ridgeline run --quick --seed 3 --hosts 'n[0-1]'" {
		t.Error(got)
	}
	if got := judge.ContinueCommand(run, "retest"); got != "ridgeline run --retest 'my run' --hosts 'n[0-1]'" {
		t.Error(got)
	}
}

func fabricFindings(run record.Run) []record.Finding {
	return judgetest.SuiteFindings(run, record.Fabric)
}

func TestRailsOfOneModelAreComparedWithinANode(t *testing.T) {
	for lastModel, want := range map[string]string{"MT4129": "fail[n0 p2 n1 p2]", "MT4125": ""} {
		run := record.Run{Manifest: new(record.Manifest)}
		for _, host := range []string{"n0", "n1"} {
			node := record.Node{Host: host}
			for rail, rate := range []string{"400 Gbit/s", "400 Gbit/s", "200 Gbit/s"} {
				facts := map[string]string{record.FactRail: fmt.Sprint(rail), record.FactRate: rate}
				node.Devices = append(node.Devices, record.Device{Name: fmt.Sprint("p", rail), Model: "MT4129", Facts: facts})
			}
			node.Devices[2].Model = lastModel
			run.Manifest.Inventory = append(run.Manifest.Inventory, node)
		}
		if got := classes(run); got != want {
			t.Errorf("%s: got %q, want %q", lastModel, got, want)
		}
	}
}

func TestAWarningConcernsOnlyTheNodesThatItNames(t *testing.T) {
	noteOn := func(host, name string, status record.Status) record.Record {
		return record.Record{Suite: record.Fabric, Case: name, At: record.Place{Host: host}, Status: status, Reason: "why"}
	}
	measured := []record.Record{
		{Suite: "other", At: record.Place{Host: "n0"}, Status: record.OK},
		{Suite: "other", At: record.Place{Host: "n1"}, Status: record.OK},
	}
	noLog := noteOn("n1", record.KernelLog, record.Skipped)
	for name, c := range map[string]struct {
		records []record.Record
		// want has each node's state, and how many findings its ticket has.
		want string
	}{
		"a logged fault":       {append(measured, noteOn("n1", record.KernelLog, record.OK)), "passed 0, warned 1"},
		"a node came back":     {append(measured, noteOn("n1", record.Reconnected, record.Skipped)), "passed 0, warned 1"},
		"no kernel log":        {append(measured, noLog), "passed 0, warned 1"},
		"none on any node":     {append(measured, noLog, noteOn("n0", record.KernelLog, record.Skipped)), "passed 1, passed 1"},
		"nothing was measured": {[]record.Record{noLog}, "untested 0, untested 1"},
	} {
		run := nodesWith(record.FactMTU, "4096", "4096")
		run.Manifest.Finished = time.Now()
		run.Records = c.records
		whole := judge.Judgement{Runs: []record.Run{run}, Findings: fabricFindings(run)}
		states := judgetest.Judge.Hosts(whole.Runs, whole.Findings)
		var got []string
		for _, host := range []string{"n0", "n1"} {
			ticket := judgetest.Judge.Cut(whole, []string{host})
			got = append(got, fmt.Sprintf("%v %d", states[host].State, len(ticket.Findings)))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAWarningAddsNoNodeToARetest(t *testing.T) {
	run := nodesWith(record.FactMTU, "4096", "4096", "4096")
	run.Manifest.Finished = time.Now()
	run.Records = []record.Record{
		{Suite: record.Fabric, Case: record.Unreachable, At: record.Place{Host: "n0"}, Status: record.Error, Reason: "down"},
		{Suite: record.Fabric, Case: record.KernelLog, At: record.Place{Host: "n1"}, Status: record.Skipped, Reason: "hidden"},
	}
	failures, err := judgetest.Judge.FailuresOf(run, []string{record.Fabric})
	if err != nil {
		t.Fatal(err)
	}
	if hosts := failures.Hosts(record.Fabric); !hosts["n0"] || hosts["n1"] {
		t.Errorf("the retest has %v", hosts)
	}
}
