package health

import (
	"slices"
	"strings"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/partition"
	"ridgeline/internal/suites/health/results"
)

// readPorts reads every RDMA port that is not excluded, and marks those that carry the node's compute traffic.
func (h *hardware) readPorts(root string, r request, mapping rdma.Mapping) {
	for _, port := range h.System.Ports {
		if port.IsNamedIn(r.Exclude) {
			continue
		}
		isRail := slices.ContainsFunc(mapping.Rails, func(rail rdma.Rail) bool { return rail.Port.Name == port.Name })
		hasProblem := slices.ContainsFunc(mapping.Problems, func(problem rdma.Problem) bool { return problem.Device == port.Name })
		isLostRail := len(h.System.GPUs) == 0 && r.Include == nil && isDownAmongPeers(port, mapping.Rails)
		isCompute := isRail || hasProblem || isLostRail
		h.Ports = append(h.Ports, readPort(root, port, isCompute))
		if isCompute && port.PCI != nil {
			h.Links[port.PCI.Address] = readLinks(root, *port.PCI, 0)
		}
	}
	// rdma.Map does not report GPUs without a NIC if any port is excluded. But an exclusion explains a missing NIC only if it
	// names a port that is absent. Otherwise map the ports again without the exclusions.
	isAbsent := func(name string) bool {
		return !slices.ContainsFunc(h.System.Ports, func(port rdma.Port) bool { return port.IsNamedIn([]string{name}) })
	}
	if len(r.Exclude) > 0 && !slices.ContainsFunc(r.Exclude, isAbsent) {
		mapping = rdma.Map(h.System.Ports, h.System.GPUs, r.Include, nil)
	}
	h.findGPUsWithoutNIC(mapping)
}

// isDownAmongPeers reports whether a port is down while many ports of the same model are up.
// On a node without GPUs, that is the only sign that the port is meant to be in use.
func isDownAmongPeers(port rdma.Port, rails []rdma.Rail) bool {
	const manyPorts = 5
	isSameKind := func(rail rdma.Rail) bool {
		return rail.Port.Model == port.Model && rail.Port.LinkLayer == port.LinkLayer
	}
	return !port.Active() && len(partition.Filter(rails, isSameKind)) >= manyPorts
}

// findGPUsWithoutNIC fills WithoutNIC from the mapping's problems. It does so only if most GPUs have a port of their own,
// which shows that all should, and not in a container or a job that may have been given only some of the NICs.
func (h *hardware) findGPUsWithoutNIC(mapping rdma.Mapping) {
	served := partition.Keys(mapping.Rails, func(rail rdma.Rail) *rdma.GPU { return rail.GPU })
	if 2*len(served) <= len(h.System.GPUs) || h.System.Grant.By != "" {
		return
	}
	h.WithoutNIC = map[string]string{}
	for _, gpu := range h.System.GPUs {
		for _, problem := range mapping.Problems {
			if problem.Device == gpu.Name {
				h.WithoutNIC[gpu.PCI.Address] = problem.Text
			}
		}
	}
}

func readPort(root string, port rdma.Port, isCompute bool) (p results.Port) {
	link := rdma.ReadLinkState(root, port)
	p.Name = port.Name
	p.State = port.State
	p.PhysicalState = link.PhysicalState
	p.LinkLayer = port.LinkLayer
	p.Model = port.Model
	p.Firmware = port.Firmware
	p.GUID = port.GUID
	p.BoardID = port.BoardID
	p.PartitionKeys = strings.Join(link.PartitionKeys, ",")
	p.DownMembers = strings.Join(port.DownMembers(), ",")
	if port.PCI != nil {
		p.PCI = port.PCI.Address
	}
	p.Compute = *inventory.Flag(isCompute)
	p.MTU = port.MTU
	p.LinkCounters = link.LinkCounters
	if !port.Software {
		p.RateGbit = port.RateGbit
	}
	return p
}
