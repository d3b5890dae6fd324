package moe

import (
	"cmp"
	"errors"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/op"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/roster"
)

// A job is the workers of one degree. They start with its first case.
type job struct {
	*roster.Roster
	request Request
	// baselines are the dense all-to-alls of its kind of device, and unusable says why one cannot run.
	baselines []string
	unusable  map[string]error

	members []cluster.Member
	pids    map[*roster.Process]int
	wiring  op.Wiring
	broken  bool
}

// roster has the first ep ranks, or all of them for 0. A lone site makes as many as are wanted.
func (r Request) roster(sites []suite.Site, ep int) (*roster.Roster, error) {
	q := roster.Request{Kind: r.Kind, GPUs: r.GPUs, Ranks: r.Ranks, First: ep, NodeRanks: r.NodeRanks, Transport: r.Transport, Interface: r.Interface}
	if len(sites) == 1 {
		q.Ranks, q.Streams = ep, r.Transport == "" && (r.NodeRanks == 0 || r.NodeRanks >= ep)
	}
	return q.Draw(sites)
}

func newJob(r Request, sites []suite.Site, ep int) (*job, error) {
	drawn, err := r.roster(sites, ep)
	if err != nil {
		return nil, err
	}
	j := &job{Roster: drawn, request: r, baselines: []string{op.DenseOurs}, unusable: map[string]error{}}
	if j.Kind == op.CPU {
		return j, nil
	}
	j.baselines = []string{op.DenseNCCL, op.DenseNVSHMEM}
	if j.unusable[op.DenseNCCL] = j.CheckNCCL(); j.transport() == streams {
		j.unusable[op.DenseNCCL] = errors.New("the ranks are streams that share a card, which NCCL cannot join")
	}
	if j.SharesGPUs {
		j.unusable[op.DenseNVSHMEM] = errors.New("NVSHMEM cannot run with ranks that share a card")
	}
	if j.Isolated {
		j.unusable[op.DenseNVSHMEM] = errors.New("NVSHMEM cannot run with ranks whose cgroups hide their GPUs from each other")
	}
	if r.NoVendors {
		j.unusable[op.DenseNVSHMEM] = errors.New("a quick run leaves out the vendors' libraries")
		if !j.hasFarRanks() {
			j.unusable[op.DenseNCCL] = j.unusable[op.DenseNVSHMEM]
		}
	}
	if r.Graph && len(j.Processes[0].Ranks) > op.MaxGraphSeats {
		return nil, suite.BadInputf("--graph takes at most %d ranks on one card", op.MaxGraphSeats)
	} else if !j.hasFarRanks() {
		return j, nil
	} else if r.Graph {
		return nil, suite.BadInputf("--graph needs every rank on one node, with peer access: " +
			"over NCCL the host reads the counts, which a graph cannot hold")
	}
	return j, j.unusable[op.DenseNCCL]
}

// shared is op.Enrolment's.
func (j *job) shared() bool {
	return j.SharesMemory || j.Kind == op.CUDA && j.request.Transport != NCCL
}

func (j *job) near(a, b int) bool { return a == b || j.shared() && j.Ranks[a].Node == j.Ranks[b].Node }

func (j *job) hasFarRanks() bool {
	return slices.ContainsFunc(j.Ranks, func(r *roster.Rank) bool { return !j.near(0, r.Rank) })
}

func (j *job) transport() string {
	switch {
	case j.Kind == op.CPU:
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
