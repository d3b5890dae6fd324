package fabric

import (
	"slices"

	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
)

// This file handles a job in a container or a Kubernetes pod. Its sysfs lists all of the host's RDMA ports, but it can open only those
// that it was granted. The others are withheld.

// hasRDMA reports whether the node has an RDMA port, whether or not this job may use it.
func (s HostInfo) hasRDMA() bool { return len(s.Ports)+len(s.Withheld) > 0 }

// withholds reports whether the node has a port of that name that this job may not use.
func (s HostInfo) withholds(name string) bool {
	return slices.ContainsFunc(s.Withheld, func(out rdma.LeftOut) bool { return out.Port.Name == name || out.Port.Device == name })
}

// addNoPortProblem says why a node has no port for this job.
func (n *node) addNoPortProblem(s HostInfo) {
	if len(s.Withheld) == 0 {
		n.addProblem(record.CauseSetup, "", "there is no RDMA device",
			"Load the NIC's RDMA driver, and give a container /dev/infiniband. --engine tcp needs none.")
		return
	}
	first := s.Withheld[0]
	n.addProblem(record.CauseSetup, "", "it can use none of its RDMA ports; as for "+first.Port.Name+", "+first.Why,
		"Load ib_uverbs, and give a container /dev/infiniband. A pod needs `init kubernetes --rdma`, and for RoCE --network or --host-network.")
}

// mapGranted matches the granted ports with their GPUs. A GPU whose only nearby ports are withheld is left untested, and is not a
// fault.
func (s HostInfo) mapGranted(include, exclude []string) rdma.Mapping {
	mapping := rdma.Map(s.Ports, s.GPUs, include, exclude)
	if len(s.Withheld) == 0 {
		return mapping
	}
	hostPorts := slices.Clone(s.Ports)
	for _, out := range s.Withheld {
		port := out.Port
		port.Netdev = "on the host"
		hostPorts = append(hostPorts, port)
		// A card can have hundreds of virtual functions. List only the cards themselves, and only those on which this job has none.
		isOurCard := slices.ContainsFunc(s.Ports, func(own rdma.Port) bool { return port.PCI != nil && own.Physical == port.PCI.Address })
		if port.Physical == "" && !isOurCard {
			mapping.LeftOut = append(mapping.LeftOut, out)
		}
	}
	hostProblems := rdma.Map(hostPorts, s.GPUs, include, exclude).Problems
	mapping.Problems = slices.DeleteFunc(mapping.Problems, func(problem rdma.Problem) bool {
		gpu := slices.IndexFunc(s.GPUs, func(gpu rdma.GPU) bool { return gpu.Name == problem.Device })
		alsoOnHost := slices.ContainsFunc(hostProblems, func(other rdma.Problem) bool { return other.Device == problem.Device })
		if gpu >= 0 && !alsoOnHost {
			mapping.Idle = append(mapping.Idle, s.GPUs[gpu])
			return true
		}
		return false
	})
	return mapping
}

// railOnSameCard returns this node's rail on the card where another node's virtual function is, or nil.
// Two pods' functions of one card have different names.
func (n *node) railOnSameCard(theirs *Rail) *Rail {
	onCard := func(rails []*Rail) []*Rail {
		return slices.DeleteFunc(slices.Clone(rails), func(r *Rail) bool { return r.port.Physical != theirs.port.Physical })
	}
	mine := onCard(n.rails)
	if i := slices.Index(onCard(theirs.node.rails), theirs); i < len(mine) {
		return mine[i]
	}
	return nil
}
