// Package placementtest gives a test sites on this machine. Their workers are the test's own binary.
package placementtest

import (
	"fmt"
	"os"
	"testing"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/cluster"
	"ridgeline/internal/suite"
)

// CPUSites returns sites that are all this machine, under different host names. Their ranks connect over loopback.
func CPUSites(t *testing.T, nodes int) (sites []suite.Site) {
	info, cpus, err := cpu.Describe()
	if err != nil {
		t.Fatal(err)
	}
	for i := range nodes {
		pool := new(cluster.Pool)
		t.Cleanup(pool.Close)
		t.Cleanup(func() {
			if t.Failed() {
				pool.LogTo(os.Stderr)
			}
		})
		agent := pool.Agents()[0]
		agent.Host = fmt.Sprint("node", i)
		agent.Address = "127.0.0.1"
		sites = append(sites, suite.Site{Agent: agent, Machine: "this", CPU: info, CPUs: cpus, SharedMemory: mesh.CanShare})
	}
	return sites
}

// GPUSites returns one site with this machine's GPUs. It skips the test where there is no GPU, but not where there is no NCCL.
func GPUSites(t *testing.T) []suite.Site {
	sites := CPUSites(t, 1)
	sites[0].GPUs, sites[0].NoGPU = cuda.ListDevices()
	cudatest.SkipWithout(t, sites[0].NoGPU)
	sites[0].NCCL, sites[0].NoNCCL = cuda.NCCLVersion()
	return sites
}
