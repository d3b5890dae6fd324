package worker

import (
	"cmp"
	"context"
	"slices"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// glance takes whether to look for GPUs.
const glance cluster.Method[bool, sight] = "survey.glance"

// A sight is a suite.Site as it travels.
type sight struct {
	system
	CPU                  device.Info
	CPUs                 inventory.CPUs
	SharedMemory         bool
	GPUs                 []device.Info
	NCCL                 device.NCCLVersion
	RDMAPorts            int
	PermittedGPUs        int
	NoCPU, NoGPU, NoNCCL refusal
}

func serveGlance(handlers cluster.Handlers) {
	glance.Handle(handlers, func(withGPUs bool) (sight, error) {
		s := sight{system: thisSystem(), SharedMemory: mesh.CanShare, RDMAPorts: inventory.ActiveRDMAPorts("/")}
		var err error
		s.CPU, s.CPUs, err = cpu.Describe()
		if s.NoCPU = refusalOf(err); !withGPUs {
			return s, nil
		}
		if s.GPUs, err = cuda.ListDevices(); err != nil {
			s.NoGPU = refusalOf(cmp.Or(s.unsupportedGPUs(), err))
			return s, nil
		}
		s.PermittedGPUs = cuda.Permitted()
		s.NCCL, err = cuda.NCCLVersion()
		s.NoNCCL = refusalOf(err)
		return s, nil
	})
}

// ListDevices asks every agent what its ranks could use. Unlike Take it opens no device, so it is quick on any number of GPUs.
func ListDevices(ctx context.Context, workers *cluster.Pool, withGPUs bool) (sites []suite.Site, nodes []record.Node, err error) {
	const name = "survey"
	sights, err := onEach(ctx, workers.Agents(), func(agent *cluster.Agent) (sight, error) {
		defer agent.Release(name)
		s, err := ask(ctx, agent, name, glance, withGPUs)
		if err == nil && s.NoCPU.err() != nil {
			err = suite.BadInput{Cause: s.NoCPU.err()} // an instruction set that the user chose
		}
		return s, err
	})
	if err != nil {
		return nil, nil, err
	}
	byHost := map[string][][]device.Info{}
	for i, agent := range workers.Agents() {
		byHost[agent.Host] = append(byHost[agent.Host], sights[i].GPUs)
	}
	for _, tasks := range byHost {
		nameApart(tasks)
	}
	places := map[string]int{}
	for i, agent := range workers.Agents() {
		s := sights[i]
		sites = append(sites, suite.Site{
			Agent: agent, Machine: s.Machine, CPU: s.CPU, CPUs: s.CPUs, SharedMemory: s.SharedMemory, RDMAPorts: s.RDMAPorts,
			GPUs: s.GPUs, NoGPU: s.NoGPU.err(), GPUsOnBus: s.NVIDIA + s.AMD, NCCL: s.NCCL, NoNCCL: s.NoNCCL.err(),
			PermittedGPUs: s.PermittedGPUs,
		})
		if _, seen := places[agent.Host]; !seen {
			places[agent.Host], nodes = len(nodes), append(nodes, s.node(agent.Host))
		}
		// Tasks of one node may each see their own GPUs.
		n := &nodes[places[agent.Host]]
		for _, info := range append([]device.Info{s.CPU}, s.GPUs...) {
			if !slices.ContainsFunc(n.Devices, func(d record.Device) bool { return d.Name == info.Name }) {
				n.Devices = append(n.Devices, inventoryOf(info))
			}
		}
	}
	return sites, nodes, nil
}
