//go:build long

package collective

import (
	"testing"

	"ridgeline/internal/device"
)

// With more ranks than cores, each barrier waits for the scheduler.
func TestEveryOperationOnManyRanks(t *testing.T) {
	checkEveryOperation(t,
		cpuLayout{nodes: 1, ranks: 3},
		cpuLayout{nodes: 1, ranks: 7},
		cpuLayout{nodes: 1, ranks: 4, transport: TCP},
		cpuLayout{nodes: 2, ranks: 5},
	)
}

func TestEveryTypeAndReductionOnTheCPU(t *testing.T) {
	for isa, c := range map[string]struct {
		ranks     int
		operation device.Operation
	}{"": {5, device.AllReduce}, "go": {3, device.ReduceScatter}} {
		t.Setenv("RIDGELINE_CPU_ISA", isa)
		r := minimalRequest(c.ranks, c.operation, device.Reduce)
		r.Sweep = Sweep{Min: 20008, Max: 20008}
		r.DTypes = device.DTypes
		r.Reductions = device.Reductions
		checkAllOK(t, run(t, r, cpuSites(t, 1)), 2*12*6*2)
	}
}
