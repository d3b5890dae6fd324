package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/view"
)

// toyVariable makes TestMain register the toy suite. Its value is the microseconds that the toy's worker reports.
const toyVariable = "RIDGELINE_TEST_TOY"

const toyMeasure cluster.Method[string, float64] = "toy.measure"

var (
	toySuite   = record.Suite{Name: "toy", Title: "Toy suite", Scope: record.PerDevice, Metrics: []record.Metric{record.TimeMetric}}
	toyPlanner = suite.Planner{PerDevice: planToy}
	toyCases   = []string{"toy_first", "toy_second", "toy_third"}
)

// toyDefinition is all that the program is given of the suite.
var toyDefinition = suite.Definition{
	Suite: toySuite,
	Rules: judge.Suite{Suite: toySuite},
	Views: view.Suite{Suite: toySuite},
	Command: func() suite.Command {
		return suite.Command{
			Command: &cobra.Command{Use: toySuite.Name, Args: cobra.NoArgs},
			Run:     func(ctx context.Context, session suite.Session) error { return session.Measure(ctx, toyPlanner) },
		}
	},
	Stage: suite.FixedStage(toyPlanner),
	Serve: func(handlers cluster.Handlers, backends suite.Backends) {
		toyMeasure.Handle(handlers, func(deviceName string) (float64, error) {
			if _, err := backends.Open(deviceName, 0); err != nil {
				return 0, err
			}
			return strconv.ParseFloat(os.Getenv(toyVariable), 64)
		})
	},
}

type toyPlan struct{ cases []suite.Case }

func planToy(_ suite.RunState, targets []suite.Target) (suite.Plan, error) {
	plan := new(toyPlan)
	for _, target := range targets {
		for _, name := range toyCases {
			plan.cases = append(plan.cases, toyCase{name, target.At()})
		}
	}
	return plan, nil
}

func (p *toyPlan) Remaining() int { return len(p.cases) }

func (p *toyPlan) Next([]record.Record) []suite.Case {
	batch := p.cases
	p.cases = nil
	return batch
}

type toyCase struct {
	name string
	at   record.Place
}

func (c toyCase) At() record.Place { return c.at }
func (c toyCase) Title() string    { return c.name }

func (c toyCase) Unfinished(reason string) []record.Record {
	return []record.Record{{
		Schema: record.Schema,
		Suite:  toySuite.Name,
		Case:   c.name,
		Params: record.Params{"size": 1},
		At:     c.at,
		Status: record.Error,
		Reason: reason,
	}}
}

func (c toyCase) Run(ctx context.Context, workers *cluster.Pool) ([]record.Record, error) {
	w, err := workers.Node(c.at.Host).Worker(c.at.Device)
	if err != nil {
		return nil, err
	}
	micros, err := toyMeasure.Call(ctx, w, c.at.Device)
	records := c.Unfinished("")
	records[0].Status = record.OK
	records[0].Metrics = map[string]float64{record.TimeUS: micros, record.TimeUSLow: 0.99 * micros, record.TimeUSHigh: 1.01 * micros}
	return records, err
}

func TestASuiteNeedsOnlyItsDefinition(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(toyVariable, "10")
	run := func(wantCode int, args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		command := exec.Command("ridgeline", args...)
		command.Stderr = &stderr
		stdout, err := command.Output()
		if exitCode(err) != wantCode {
			t.Fatalf("%q: want exit code %d, got %v\n%s%s", args, wantCode, err, stdout, &stderr)
		}
		return stdout
	}
	requireCases := func(where string, output []byte) {
		t.Helper()
		for _, name := range toyCases {
			if !bytes.Contains(output, []byte(name)) {
				t.Errorf("%s lacks %s:\n%.2000s", where, name, output)
			}
		}
	}

	requireCases("its own command", run(0, "toy", "--device", "cpu", "--out", "own"))
	overview := run(0, "run", "--suite", "toy", "--device", "cpu", "--out", "fast")
	for _, want := range []string{"toy  toy_first  10.0 µs", "passed: only toy"} {
		if !bytes.Contains(overview, []byte(want)) {
			t.Errorf("the overview lacks %q:\n%s", want, overview)
		}
	}
	if stored := run(0, "report", "fast"); !bytes.Equal(stored, overview) {
		t.Errorf("report does not print the run's overview:\n%s", stored)
	}
	requireCases("report --verbose", run(0, "report", "fast", "--verbose"))
	page, err := os.ReadFile("fast/report.html")
	check(t, err)
	requireCases("the page", page)
	for _, format := range []string{"table", "csv", "prometheus", "bench"} {
		requireCases(format, run(0, "report", "fast", "--format", format))
	}
	// JUnit has a test for each suite, and not for each case.
	if junit := run(0, "report", "fast", "--format", "junit"); !bytes.Contains(junit, []byte("ridgeline.coverage.toy")) {
		t.Errorf("junit lacks the suite:\n%s", junit)
	}
	requireCases("JSON", run(0, "report", "fast", "--json"))
	for _, format := range []string{"xlsx", "zip"} {
		var contents []byte
		for _, file := range unzipped(t, run(0, "report", "fast", "--format", format)) {
			contents = append(contents, file...)
		}
		requireCases(format, contents)
	}

	t.Setenv(toyVariable, "20")
	requireCases("run --verbose", run(0, "run", "--suite", "toy", "--device", "cpu", "--verbose", "--out", "slow"))
	requireCases("compare", run(1, "compare", "fast", "slow"))

	// A resumed run keeps the first case's time, and measures the others anew.
	interruptAfterFirstRecord(t, "fast")
	var times []float64
	for _, r := range ridgeline(t, "run", "--resume", "fast").Records {
		times = append(times, r.Metrics[record.TimeUS])
	}
	if !slices.Equal(times, []float64{10, 20, 20}) {
		t.Errorf("the resumed run has the times %v", times)
	}
}

// interruptAfterFirstRecord makes a finished run look as if it had been killed after its first record.
func interruptAfterFirstRecord(t *testing.T, folder string) {
	t.Helper()
	run, err := record.Open(folder)
	check(t, err)
	run.Manifest.Finished = time.Time{}
	run.Manifest.Records = 0
	check(t, record.Directory(folder).WriteJSON(record.ManifestFile, run.Manifest))

	path := filepath.Join(folder, record.JournalFile)
	journal, err := os.ReadFile(path)
	check(t, err)
	check(t, os.Truncate(path, int64(bytes.IndexByte(journal, '\n')+1)))
}
