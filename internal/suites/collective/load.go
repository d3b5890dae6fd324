package collective

import (
	"math/bits"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
)

// This file plans the suite's part of `health --load`: one short all-reduce among a node's GPUs.

// loadCalls is the number of calls in a sample, which keeps it to about 20 ms on an NVLink board.
const loadCalls = 4

// planLoad plans one all-reduce among a node's GPUs, and the probes that follow it.
func planLoad(load suite.Load) (suite.Plan, error) {
	request := NewRequest(device.AllReduce)
	request.Kind = load.GPUs.Kind
	request.GPUs = load.GPUs.GPUs
	request.Seed = load.Seed
	request.Pace.Calls = loadCalls
	request.Pace.Budget = 0
	bytes := loadBytes(load.Sites)
	request.Sweep = Sweep{Min: bytes, Max: bytes}
	plan, err := NewPlan(request, load.Sites)
	if err != nil {
		return nil, err
	}
	// Starting CUDA again on every GPU would take a large part of the load's time.
	plan.job.InDeviceWorkers = len(load.Sites) == 1
	return plan, nil
}

// loadBytes returns the message size: 1 GiB, or on a small GPU a power of two near a hundredth of its memory.
// That leaves nearly all of the memory for the test that follows.
func loadBytes(sites []suite.Site) int64 {
	bytes := int64(1 << 30)
	for _, site := range sites {
		for _, gpu := range site.GPUs {
			bytes = min(bytes, 1<<bits.Len64(uint64(gpu.MemoryBytes/128)))
		}
	}
	return max(bytes, 1<<20)
}
