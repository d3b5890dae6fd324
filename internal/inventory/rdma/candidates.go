package rdma

import (
	"slices"

	"ridgeline/internal/partition"
)

// candidates lists the ports, up or down, that may belong to the compute fabric. It records why each other port does not.
func (m *mapper) candidates() []Port {
	ports := m.leaveOut(m.ports, "it leads to the NVSwitches", func(p Port) bool { return p.NVSwitchBridge })
	ports = m.leaveOut(ports, "it has no network interface", func(p Port) bool { return p.LinkLayer == Ethernet && p.Netdev == "" })

	ports = m.leaveOut(ports, "it is a virtual function of another port", func(p Port) bool {
		return slices.ContainsFunc(ports, func(other Port) bool { return other.PCI != nil && other.PCI.Address == p.Physical })
	})

	// The front-end (management) network is known by its default route. Its ports are left out only if there is an alternative.
	// A port that is down counts as one, unless it is the uncabled second port of the front-end card.
	frontEnd := filterPorts(ports, func(p Port) bool { return p.DefaultRoute })
	isAlternative := func(p Port) bool {
		onFrontEndCard := slices.ContainsFunc(frontEnd, func(front Port) bool { return front.card() == p.card() })
		return !p.DefaultRoute && !m.excluded(p) && (p.Active() || !onFrontEndCard)
	}
	if alternatives := filterPorts(ports, isAlternative); len(alternatives) > 0 {
		isFrontEnd := func(p Port) bool { return p.DefaultRoute && !m.areRails(ofType(frontEnd, p.nicType()), alternatives) }
		ports = m.leaveOut(ports, "it is a front-end port, with the default route", isFrontEnd)
	}

	outranked := outrankedTypes(m.gpus, filterPorts(ports, func(p Port) bool { return !m.excluded(p) }))
	return m.leaveOut(ports, "the GPUs have NICs of another kind", func(p Port) bool { return outranked[p.nicType()] })
}

// areRails reports whether ports with default routes belong to the compute fabric anyway, as in a routed RoCE network.
// They do if they share a PCIe switch with more GPUs than the other ports do, or on a tie, if they are on more cards.
func (m *mapper) areRails(routed, others []Port) bool {
	served := func(ports []Port) int {
		return len(partition.Filter(m.gpus, func(gpu GPU) bool { return bestAffinity(gpu, ports) >= sameSwitch }))
	}
	if served(routed) != served(others) {
		return served(routed) > served(others)
	}
	return len(partition.Keys(routed, Port.card)) > len(partition.Keys(others, Port.card))
}

func ofType(ports []Port, t nicType) []Port {
	return filterPorts(ports, func(p Port) bool { return p.nicType() == t })
}

// leaveOut removes the ports for which unfit is true, records why for each of them, and returns the rest.
func (m *mapper) leaveOut(ports []Port, why string, unfit func(Port) bool) []Port {
	for _, p := range filterPorts(ports, unfit) {
		m.why[p.Name] = why
	}
	return filterPorts(ports, func(p Port) bool { return !unfit(p) })
}

func (m *mapper) excluded(p Port) bool { return p.IsNamedIn(m.exclude) }

// IsNamedIn reports whether any of the names is that of the port, its device or its interface.
func (p Port) IsNamedIn(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		isFirstPort := p.Number == 1 && name == p.Device+":1"
		return name != "" && (name == p.Name || name == p.Device || name == p.Netdev || isFirstPort)
	})
}
