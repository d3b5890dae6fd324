package moe

import (
	"os"
	"testing"
	"time"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/runner"
	"ridgeline/internal/suite"
)

// queuesVariable overrides the number of hardware queues that a worker is started with.
const queuesVariable = "RIDGELINE_TEST_QUEUES"

// TestMain makes this binary the worker too, so that every rank is a real process.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != cluster.WorkerCommand {
		os.Exit(m.Run())
	}
	if queues := os.Getenv(queuesVariable); queues != "" {
		os.Setenv("CUDA_DEVICE_MAX_CONNECTIONS", queues)
	}
	handlers := cluster.Handlers{}
	Serve(handlers, func(p device.DispatcherConfig) (device.Dispatcher, error) {
		open := cuda.OpenDispatcher
		if p.Kind == device.CPU {
			open = cpu.OpenDispatcher
		}
		dispatcher, err := open(p)
		if fault := os.Getenv(faultVariable); fault != "" && p.LocalRanks[0].ID == faultyRank {
			dispatcher = &faultyDispatcher{Dispatcher: dispatcher, fault: fault}
		}
		return dispatcher, err
	})
	panic(cluster.Serve(handlers))
}

// minimalRequest is a small shape, with the fewest samples that the harness allows. Its last block of scales is a short one.
func minimalRequest(place Placement) Request {
	r := NewRequest()
	r.Placement = place
	r.Shape = Shape{Experts: 24, TopK: 3, Hidden: 272}
	r.Tokens = []int{9}
	r.Budget = 0
	r.TailBudget = 0
	r.Timeout = 5 * time.Minute
	return r
}

func mustPlan(t *testing.T, r Request, sites []suite.Site) *Plan {
	t.Helper()
	plan, err := NewPlan(r, sites)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func run(t *testing.T, plan *Plan) (records []record.Record) {
	for batch := plan.Next(nil); batch != nil; batch = plan.Next(nil) {
		records = append(records, runner.RunCase(t.Context(), batch[0], nil, 5*time.Minute)...)
	}
	plan.Stop()
	return records
}

// checkAllOK lets a GPU's baseline be skipped.
func checkAllOK(t *testing.T, records []record.Record) {
	t.Helper()
	for _, r := range records {
		if r.Status != record.OK && (r.Status != record.Skipped || r.Impl == device.DenseTuned) {
			t.Fatalf("%s %s %v: %s: %s", r.Case, r.Impl, r.Params, r.Status, r.Reason)
		}
	}
}
