package moe

import (
	"cmp"
	"errors"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
	"ridgeline/internal/suite/rankjob"
)

// A job is the ranks and workers of one degree of expert parallelism. The workers start with its first case.
type job struct {
	*placement.Layout
	request Request
	// baselines are the dense all-to-alls of its kind of device, and unavailable says why one cannot run.
	baselines   []string
	unavailable map[string]error

	rankjob.Job
}

// placeRanks lays out the first ep ranks, or all of them for 0. A lone site gets as many ranks as ep asks for.
func (r Request) placeRanks(sites []suite.Site, ep int) (*placement.Layout, error) {
	q := placement.Request{
		Kind:      r.Kind,
		GPUs:      r.GPUs,
		Ranks:     r.Ranks,
		First:     ep,
		NodeRanks: r.NodeRanks,
		Transport: r.Transport,
		Interface: r.Interface,
	}
	if len(sites) == 1 {
		q.Ranks = ep
		q.Streams = r.Transport == "" && (r.NodeRanks == 0 || r.NodeRanks >= ep)
	}
	return q.Place(sites)
}

// newJob places ep ranks, and works out which baselines they can run.
func newJob(r Request, sites []suite.Site, ep int) (*job, error) {
	layout, err := r.placeRanks(sites, ep)
	if err != nil {
		return nil, err
	}
	j := &job{Layout: layout, request: r, baselines: []string{device.DenseTuned}, unavailable: map[string]error{}}
	if j.Class == device.ClassCPU {
		return j, nil
	}
	j.baselines = []string{device.DenseNCCL, device.DenseNVSHMEM}
	j.unavailable[device.DenseNCCL] = j.CheckNCCL()
	if j.transport() == streams {
		j.unavailable[device.DenseNCCL] = errors.New("the ranks are streams that share a card, which NCCL cannot join")
	}
	if j.SharesGPUs {
		j.unavailable[device.DenseNVSHMEM] = errors.New("NVSHMEM cannot run with ranks that share a card")
	}
	if j.Isolated {
		j.unavailable[device.DenseNVSHMEM] = errors.New("NVSHMEM cannot run with ranks whose cgroups hide their GPUs from each other")
	}
	if r.NoVendors {
		j.unavailable[device.DenseNVSHMEM] = errors.New("a quick run leaves out the vendors' libraries")
		if !j.hasInterNodeRanks() {
			j.unavailable[device.DenseNCCL] = j.unavailable[device.DenseNVSHMEM]
		}
	}
	if r.Graph && len(j.Processes[0].Ranks) > device.MaxGraphRanks {
		return nil, suite.BadInputf("--graph takes at most %d ranks on one card", device.MaxGraphRanks)
	}
	if !j.hasInterNodeRanks() {
		return j, nil
	}
	if r.Graph {
		return nil, suite.BadInputf("--graph needs every rank on one node, with peer access: " +
			"over NCCL the host reads the counts, which a graph cannot hold")
	}
	return j, j.unavailable[device.DenseNCCL]
}

// sharesMemory reports whether the ranks of a node write into each other's memory, by shared memory or CUDA IPC.
func (j *job) sharesMemory() bool {
	return j.SharesMemory || j.Class == device.ClassGPU && j.request.Transport != NCCL
}

// isIntraNode reports whether two ranks reach each other through memory, and not through TCP or NCCL.
func (j *job) isIntraNode(a, b int) bool {
	return a == b || j.sharesMemory() && j.Ranks[a].Node == j.Ranks[b].Node
}

// hasInterNodeRanks reports whether some ranks reach each other only through TCP or NCCL.
func (j *job) hasInterNodeRanks() bool {
	return slices.ContainsFunc(j.Ranks, func(r *placement.Rank) bool { return !j.isIntraNode(0, r.ID) })
}

// transport names the links between the ranks, as the record's param has it.
func (j *job) transport() string {
	switch {
	case j.Class == device.ClassCPU:
		return j.Transport(j.Ranks)
	case len(j.Processes) < len(j.Ranks):
		return streams
	case !j.hasInterNodeRanks():
		return cmp.Or(j.request.Transport, IPC)
	case j.sharesMemory() && j.Nodes < len(j.Ranks):
		return IPC + "+" + NCCL
	}
	return NCCL
}
