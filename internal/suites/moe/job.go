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

// A job is the workers of one degree. They start with its first case.
type job struct {
	*placement.Layout
	request Request
	// baselines are the dense all-to-alls of its kind of device, and unusable says why one cannot run.
	baselines []string
	unusable  map[string]error

	rankjob.Job
}

// roster has the first ep ranks, or all of them for 0. A lone site makes as many as are wanted.
func (r Request) roster(sites []suite.Site, ep int) (*placement.Layout, error) {
	q := placement.Request{Kind: r.Kind, GPUs: r.GPUs, Ranks: r.Ranks, First: ep, NodeRanks: r.NodeRanks, Transport: r.Transport, Interface: r.Interface}
	if len(sites) == 1 {
		q.Ranks, q.Streams = ep, r.Transport == "" && (r.NodeRanks == 0 || r.NodeRanks >= ep)
	}
	return q.Place(sites)
}

func newJob(r Request, sites []suite.Site, ep int) (*job, error) {
	drawn, err := r.roster(sites, ep)
	if err != nil {
		return nil, err
	}
	j := &job{Layout: drawn, request: r, baselines: []string{device.DenseOurs}, unusable: map[string]error{}}
	if j.Kind == device.CPU {
		return j, nil
	}
	j.baselines = []string{device.DenseNCCL, device.DenseNVSHMEM}
	if j.unusable[device.DenseNCCL] = j.CheckNCCL(); j.transport() == streams {
		j.unusable[device.DenseNCCL] = errors.New("the ranks are streams that share a card, which NCCL cannot join")
	}
	if j.SharesGPUs {
		j.unusable[device.DenseNVSHMEM] = errors.New("NVSHMEM cannot run with ranks that share a card")
	}
	if j.Isolated {
		j.unusable[device.DenseNVSHMEM] = errors.New("NVSHMEM cannot run with ranks whose cgroups hide their GPUs from each other")
	}
	if r.NoVendors {
		j.unusable[device.DenseNVSHMEM] = errors.New("a quick run leaves out the vendors' libraries")
		if !j.hasFarRanks() {
			j.unusable[device.DenseNCCL] = j.unusable[device.DenseNVSHMEM]
		}
	}
	if r.Graph && len(j.Processes[0].Ranks) > device.MaxGraphRanks {
		return nil, suite.BadInputf("--graph takes at most %d ranks on one card", device.MaxGraphRanks)
	} else if !j.hasFarRanks() {
		return j, nil
	} else if r.Graph {
		return nil, suite.BadInputf("--graph needs every rank on one node, with peer access: " +
			"over NCCL the host reads the counts, which a graph cannot hold")
	}
	return j, j.unusable[device.DenseNCCL]
}

// shared is device.Enrolment's.
func (j *job) shared() bool {
	return j.SharesMemory || j.Kind == device.CUDA && j.request.Transport != NCCL
}

func (j *job) near(a, b int) bool { return a == b || j.shared() && j.Ranks[a].Node == j.Ranks[b].Node }

func (j *job) hasFarRanks() bool {
	return slices.ContainsFunc(j.Ranks, func(r *placement.Rank) bool { return !j.near(0, r.ID) })
}

func (j *job) transport() string {
	switch {
	case j.Kind == device.CPU:
		return j.Transport(j.Ranks)
	case len(j.Processes) < len(j.Ranks):
		return streams
	case !j.hasFarRanks():
		return cmp.Or(j.request.Transport, IPC)
	case j.shared() && j.Nodes < len(j.Ranks):
		return IPC + "+" + NCCL
	}
	return NCCL
}
