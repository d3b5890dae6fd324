package suite

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

// A Site is what one agent can offer to a group of ranks.
type Site struct {
	*cluster.Agent
	// Machine is the same for sites that share a kernel, whatever their host names.
	Machine string
	CPU     device.Info
	CPUs    inventory.CPUs
	// SharedMemory says that its CPU ranks can use some.
	SharedMemory bool
	// GPUs are those that the agent sees. Where there is none, NoGPU says why, and GPUsOnBus may still count some.
	GPUs      []device.Info
	NoGPU     error
	GPUsOnBus int
	// PermittedGPUs counts those that its cgroup lets it open, seen or not. It is 0 if unknown.
	PermittedGPUs int
	// NCCL is looked for only where there are GPUs.
	NCCL      device.NCCLVersion
	NoNCCL    error
	RDMAPorts int
}
