package collective

import (
	"cmp"
	"os"
	"testing"
	"time"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/runner"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement/placementtest"
)

// TestMain also lets the test binary act as the worker, so that every rank is a real process.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != cluster.WorkerCommand {
		os.Exit(m.Run())
	}
	handlers := cluster.Handlers{}
	Serve(handlers, func(e device.CommConfig) (device.Communicator, error) {
		open := cuda.OpenCommunicator
		if e.Kind == device.CPU {
			open = cpu.OpenCommunicator
		}
		comm, err := open(e)
		if fault := faults[os.Getenv(faultVariable)]; fault != nil && e.LocalRanks[0].ID == faultyRank {
			comm = &faultyComm{Communicator: comm, self: e.LocalRanks[0], fault: fault}
		}
		return comm, err
	})
	panic(cluster.Serve(handlers))
}

var cpuSites = placementtest.CPUSites

func gpuSites(t *testing.T) []suite.Site {
	sites := placementtest.GPUSites(t)
	cudatest.SkipWithout(t, sites[0].NoNCCL)
	return sites
}

// minimalRequest takes the fewest samples that the harness allows.
func minimalRequest(ranks int, operations ...device.Operation) Request {
	r := NewRequest(operations...)
	r.Ranks = ranks
	r.Pace = measure.LockstepConfig{Calls: 1}
	return r
}

func run(t *testing.T, r Request, sites []suite.Site) (records []record.Record) {
	t.Helper()
	plan, err := NewPlan(r, sites)
	if err != nil {
		t.Fatal(err)
	}
	for batch := plan.Next(nil); batch != nil; batch = plan.Next(nil) {
		records = append(records, runner.RunCase(t.Context(), batch[0], nil, cmp.Or(timeouts[os.Getenv(faultVariable)], 2*time.Minute))...)
	}
	for _, s := range sites {
		s.ReleaseAll()
	}
	return records
}

func checkAllOK(t *testing.T, records []record.Record, want int) {
	t.Helper()
	for _, r := range records {
		if r.Status != record.OK {
			t.Errorf("%s %v: %s: %s", r.Case, r.Params, r.Status, r.Reason)
		}
	}
	if len(records) != want {
		t.Errorf("%d records, want %d", len(records), want)
	}
}
