package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/runner"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance"
	"ridgeline/internal/suites/groupedgemm"
	"ridgeline/internal/suites/roofline"
	"ridgeline/internal/worker"
)

// An overlap notes which cases were under way at the same time.
type overlap struct {
	mu sync.Mutex
	// running has the title of each device's case.
	running map[string]string
	// most has, for each case, the most that ran at once while it did. Its keys are as in "cpu: distance l1".
	most map[string]int
}

// A watchedPlan reports its cases to an overlap.
type watchedPlan struct {
	suite.Plan
	overlap *overlap
}

func (p watchedPlan) Next(stored []record.Record) (cases []suite.Case) {
	for _, c := range p.Plan.Next(stored) {
		cases = append(cases, watchedCase{Case: c, overlap: p.overlap})
	}
	return cases
}

type watchedCase struct {
	suite.Case
	overlap *overlap
}

func (c watchedCase) Run(ctx context.Context, workers *cluster.Pool) ([]record.Record, error) {
	o := c.overlap
	o.mu.Lock()
	o.running[c.At().Device] = c.Title()
	for name, title := range o.running {
		key := name + ": " + title
		o.most[key] = max(o.most[key], len(o.running))
	}
	o.mu.Unlock()

	records, err := c.Case.Run(ctx, workers)
	<-ctx.Done() // a case that the GPU cannot run would end before the next GPU's had begun

	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.running, c.At().Device)
	return records, err
}

// The cases run in real workers. Each lasts exactly its short timeout, since an emulated GPU would take hours over a real one's sizes.
func TestGPUsRunSideBySideWhereTheyShareNothing(t *testing.T) {
	gpus, err := cuda.Count()
	cudatest.SkipWithout(t, err)
	if gpus < 2 {
		t.Skip("it takes two GPUs, as testbed/emulator.sh has")
	}
	for _, definition := range []suite.Definition{roofline.Definition, distance.Definition, groupedgemm.Definition} {
		t.Run(definition.Name, func(t *testing.T) {
			most := overlapOf(t, definition)
			for _, name := range slices.Sorted(maps.Keys(most)) {
				t.Logf("%d at once  %s", most[name], name)
				sharesHost := strings.HasPrefix(name, "cpu") || strings.Contains(name, " to ") || strings.Contains(name, "unified")
				if sharesHost && most[name] > 1 {
					t.Errorf("%s ran beside another case", name)
				}
			}
			if widest := slices.Max(slices.Collect(maps.Values(most))); widest != gpus {
				t.Errorf("at most %d of %d GPUs ran at once", widest, gpus)
			}
		})
	}
}

// overlapOf runs a suite's part of `run --quick` on every device, and returns overlap.most.
func overlapOf(t *testing.T, definition suite.Definition) map[string]int {
	workers := new(cluster.Pool)
	defer workers.Close()
	nodes, err := worker.Describe(t.Context(), workers, worker.Query{Targets: true})
	check(t, err)
	planner, err := definition.Stage(new(cobra.Command)).Planner(t.Context(), nil)
	check(t, err)
	plan, err := planner.PerDevice(suite.RunState{Options: suite.Options{Preset: suite.Quick}}, nodes[0].Targets)
	check(t, err)

	seen := &overlap{running: map[string]string{}, most: map[string]int{}}
	for _, step := range plan.(suite.Steps) {
		for i := range step {
			step[i] = watchedPlan{Plan: step[i], overlap: seen}
		}
	}
	executor := runner.Executor{
		Workers:  workers,
		Timeout:  100 * time.Millisecond,
		Lanes:    []runner.Lane{{Hosts: workers.Hosts(), Suites: []suite.Plan{plan}}},
		Starting: func(suite.Case, int, int) {},
		Keep:     func([]record.Record) ([]record.Record, error) { return nil, nil },
	}
	check(t, executor.Run(t.Context(), nil))
	return seen.most
}
