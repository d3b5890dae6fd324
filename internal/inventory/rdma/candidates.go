package rdma

import "slices"

// candidates lists the ports, up or down, that may be meant for the fabric, and notes why the others are not.
func (m *mapper) candidates() []Port {
	ports := m.without(m.ports, "it has no network interface", func(p Port) bool { return p.LinkLayer == Ethernet && p.Netdev == "" })

	ports = m.without(ports, "it is a virtual function of another port", func(p Port) bool {
		return slices.ContainsFunc(ports, func(other Port) bool { return other.PCI != nil && other.PCI.Address == p.Physical })
	})

	// A fabric that is down is still the fabric, but the front end's uncabled twin is not.
	frontEnd := only(ports, func(p Port) bool { return p.DefaultRoute })
	isAlternative := func(p Port) bool {
		twin := slices.ContainsFunc(frontEnd, func(front Port) bool { return front.card() == p.card() })
		return !p.DefaultRoute && !m.excluded(p) && (p.Active() || !twin)
	}
	if slices.ContainsFunc(ports, isAlternative) {
		ports = m.without(ports, "it is a front-end port, with the default route", func(p Port) bool { return p.DefaultRoute })
	}

	lesser := lesserKinds(m.gpus, only(ports, func(p Port) bool { return !m.excluded(p) }))
	return m.without(ports, "the GPUs have NICs of another kind", func(p Port) bool { return lesser[p.kind()] })
}

func (m *mapper) without(ports []Port, why string, unfit func(Port) bool) []Port {
	for _, p := range only(ports, unfit) {
		m.why[p.Name] = why
	}
	return only(ports, func(p Port) bool { return !unfit(p) })
}

func (m *mapper) excluded(p Port) bool { return p.isAmong(m.exclude) }

func (p Port) isAmong(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && (name == p.Name || name == p.Device || name == p.Netdev || p.Number == 1 && name == p.Device+":1")
	})
}
