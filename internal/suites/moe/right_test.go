package moe

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite/placement"
	"ridgeline/internal/suite/placement/placementtest"
)

func TestEveryScenarioOnTheCPU(t *testing.T) {
	for name, c := range map[string]struct {
		Placement
		hosts, iterations int
		transport         string
	}{
		"one rank": {Placement{Ranks: 1}, 1, 200, "shm"},
		"shm":      {Placement{Ranks: 4}, 1, 10_000, "shm"},
		"tcp":      {Placement{Ranks: 2, Transport: placement.TCP}, 1, 10_000, "tcp"},
		"hosts":    {Placement{Ranks: 4}, 4, 50, "tcp"},
		// Three ranks to a node put the second pair of siblings on different nodes.
		"mixed": {Placement{Ranks: 4, NodeRanks: 3}, 1, 500, "shm+tcp"},
	} {
		t.Run(name, func(t *testing.T) {
			if !mesh.CanShare {
				c.transport = "tcp"
			}
			mustBeRight(t, planned(t, brief(c.Placement), placementtest.CPUSites(t, c.hosts)), c.transport, c.iterations)
		})
	}
}

var oneCard = []string{"cuda:0"}

func TestGPURanksAsStreams(t *testing.T) {
	for _, ranks := range []int{1, 2, 8} {
		for _, graph := range []bool{false, true} {
			t.Run(fmt.Sprint(ranks, " graph ", graph), func(t *testing.T) {
				r, transport, iterations := brief(Placement{Kind: device.CUDA, GPUs: oneCard, Ranks: ranks}), streams, 10_000
				if r.Graph = graph; graph || ranks != 8 {
					iterations = 500
				}
				if ranks == 1 {
					transport = IPC
				}
				records := mustBeRight(t, planned(t, r, placementtest.GPUSites(t)), transport, iterations)
				for _, dense := range records[2:] {
					if t.Log(dense.Impl, dense.Status, dense.Reason); ranks > 1 && (!slices.Contains(dense.Labels, record.LabelSharedGPU) || !strings.Contains(dense.Reason, "share a card")) {
						t.Errorf("%+v", dense)
					}
				}
			})
		}
	}
}

// No kernel here waits for a later launch, so this one can run under compute-sanitizer.
func TestGPURanksInOneQueue(t *testing.T) {
	t.Setenv(queuesVariable, "1")
	r := brief(Placement{Kind: device.CUDA, GPUs: oneCard, Ranks: 2})
	mustBeInTwoLaunches(t, mustBeRight(t, planned(t, r, placementtest.GPUSites(t)), streams, 100))
}

func TestGPUMoreRanksThanQueues(t *testing.T) {
	r := brief(Placement{Kind: device.CUDA, GPUs: oneCard, Ranks: 64})
	if r.Shape, r.Tokens = (Shape{64, 2, 16}), []int{2}; testing.Short() {
		r.Ranks, r.Shape.Experts = device.MaxGraphRanks+1, device.MaxGraphRanks+1
	}
	records := run(t, planned(t, r, placementtest.GPUSites(t)))
	allRight(t, records)
	mustBeInTwoLaunches(t, records)
}

func mustBeInTwoLaunches(t *testing.T, records []record.Record) {
	t.Helper()
	if got := records[0].Variant; got != "two-launches" {
		t.Errorf("the variant is %q", got)
	}
}

// Processes on one card take turns at it, for milliseconds a call, so their long run is short.
func TestGPURanksAsProcesses(t *testing.T) {
	for transport, place := range map[string]Placement{
		"ipc": {Ranks: 2, Transport: IPC}, "nccl": {Ranks: 4, Transport: NCCL}, "ipc+nccl": {Kind: device.CUDA, Ranks: 4, NodeRanks: 3},
	} {
		t.Run(transport, func(t *testing.T) {
			sites := placementtest.GPUSites(t)
			if transport != IPC {
				cudatest.SkipWithout(t, sites[0].NoNCCL)
			}
			records := mustBeRight(t, planned(t, brief(place), sites), transport, 20)
			if nccl := records[2]; (nccl.Status == record.OK) != (sites[0].NoNCCL == nil) {
				t.Errorf("%+v", nccl)
			}
		})
	}
}

func TestGPUAtTheReferenceShape(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves gigabytes")
	}
	r := brief(Placement{Kind: device.CUDA, GPUs: oneCard, Ranks: 8})
	r.Shape, r.Tokens = referenceShapes[1], []int{128}
	allRight(t, run(t, planned(t, r, placementtest.GPUSites(t))))
}
