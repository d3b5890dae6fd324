package collective

import (
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/collective/results"
)

// This file plans an all-reduce within each node, which follows a job over several nodes.
// It is compared with the floor, the least that a healthy node with such GPUs reaches.

// needsNodeAllReduce reports whether a job spans several nodes, of which some have a floor.
// The job's own rate cannot be held to that floor, since the network limits it.
func needsNodeAllReduce(whole *job) bool {
	nodes := partition.By(whole.Ranks, func(r *rank) string { return r.At().Host })
	hasFloor := func(ranks []*rank) bool {
		return len(ranks) >= results.LeastFlooredRanks && gpumodel.PlatformOf(ranks[0].Info.Model).Ring.Healthy > 0
	}
	return len(nodes) > 1 && !whole.SharesGPUs && slices.ContainsFunc(nodes, hasFloor)
}

// planNodeAllReduce plans the job's largest all-reduce again, within every node at once.
func planNodeAllReduce(whole *job, sites []suite.Site) (*Plan, error) {
	request := whole.request
	request.Operations = []device.Operation{device.AllReduce}
	request.Split = ByNode
	request.Sweep = Sweep{Min: whole.largest, Max: whole.largest}
	plan, err := NewPlan(request, sites)
	if err != nil {
		return nil, err
	}
	plan.job.isForFloors = true
	return plan, nil
}
