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
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suite/placement/placementtest"
)

// A cpuLayout says where a test's ranks are, how long their long run is, and which transport they must choose.
type cpuLayout struct {
	Placement
	hosts, iterations int
	transport         string
}

func checkScenariosOnTheCPU(t *testing.T, layouts map[string]cpuLayout) {
	for name, c := range layouts {
		t.Run(name, func(t *testing.T) {
			if !mesh.CanShare {
				c.transport = "tcp"
			}
			checkAllScenarios(t, mustPlan(t, minimalRequest(c.Placement), placementtest.CPUSites(t, c.hosts)), c.transport, c.iterations)
		})
	}
}

func TestEveryScenarioOnTheCPU(t *testing.T) {
	checkScenariosOnTheCPU(t, map[string]cpuLayout{
		"one rank": {Placement: Placement{Ranks: 1}, hosts: 1, iterations: 200, transport: "shm"},
		// Three ranks to a node put the second pair of replicas on different nodes.
		"mixed": {Placement: Placement{Ranks: 4, NodeRanks: 3}, hosts: 1, iterations: 500, transport: "shm+tcp"},
	})
}

var oneGPU = []string{"cuda:0"}

func TestGPURanksAsStreams(t *testing.T) {
	for _, ranks := range []int{1, 2, 8} {
		for _, graph := range []bool{false, true} {
			t.Run(fmt.Sprint(ranks, " graph ", graph), func(t *testing.T) {
				r := minimalRequest(Placement{Kind: device.CUDA, GPUs: oneGPU, Ranks: ranks})
				transport := expertjob.Streams
				iterations := 10_000
				r.Graph = graph
				if graph || ranks != 8 {
					iterations = 500
				}
				if ranks == 1 {
					transport = expertjob.IPC
				}
				records := checkAllScenarios(t, mustPlan(t, r, placementtest.GPUSites(t)), transport, iterations)
				for _, dense := range records[2:] {
					t.Log(dense.Impl, dense.Status, dense.Reason)
					if ranks > 1 && (!slices.Contains(dense.Labels, record.LabelSharedGPU) || !strings.Contains(dense.Reason, "share a card")) {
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
	r := minimalRequest(Placement{Kind: device.CUDA, GPUs: oneGPU, Ranks: 2})
	mustBeInTwoLaunches(t, checkAllScenarios(t, mustPlan(t, r, placementtest.GPUSites(t)), expertjob.Streams, 100))
}

func TestGPUMoreRanksThanQueues(t *testing.T) {
	r := minimalRequest(Placement{Kind: device.CUDA, GPUs: oneGPU, Ranks: 64})
	r.Shape = (Shape{Experts: 64, TopK: 2, Hidden: 16})
	r.Tokens = []int{2}
	if testing.Short() {
		r.Ranks = device.MaxGraphRanks + 1
		r.Shape.Experts = device.MaxGraphRanks + 1
	}
	records := run(t, mustPlan(t, r, placementtest.GPUSites(t)))
	checkAllOK(t, records)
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
		"ipc": {Ranks: 2, Transport: expertjob.IPC}, "nccl": {Ranks: 4, Transport: expertjob.NCCL}, "ipc+nccl": {Kind: device.CUDA, Ranks: 4, NodeRanks: 3},
	} {
		t.Run(transport, func(t *testing.T) {
			sites := placementtest.GPUSites(t)
			if transport != expertjob.IPC {
				cudatest.SkipWithout(t, sites[0].NoNCCL)
			}
			records := checkAllScenarios(t, mustPlan(t, minimalRequest(place), sites), transport, 20)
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
	r := minimalRequest(Placement{Kind: device.CUDA, GPUs: oneGPU, Ranks: 8})
	r.Shape = defaultShapes[1]
	r.Tokens = []int{128}
	checkAllOK(t, run(t, mustPlan(t, r, placementtest.GPUSites(t))))
}
