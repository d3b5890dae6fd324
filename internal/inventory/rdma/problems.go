package rdma

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file has the mapper's methods that add Problems to a Mapping: ports that are down or missing, and GPUs without a port.

const vanishedRemedy = "look for the NIC in lspci and ibv_devices, and reseat it or load its driver; " +
	"if the node is built this way, name the ports to test with --nic"

func (p Port) stateName() string { return cmp.Or(p.State, "in an unknown state") }

func (p Port) inactiveRemedy() string {
	switch {
	case p.Unconfigured():
		return "the link is up but not configured: check that a subnet manager is running (sminfo)"
	case p.LinkLayer == Ethernet && p.Netdev != "":
		return fmt.Sprintf("check that %s is up (ip link), then the cable, the transceiver and the switch port", p.Netdev)
	}
	return "check the cable, the transceiver and the switch port"
}

func (m *mapper) addProblem(device, text, remedy string) {
	m.Problems = append(m.Problems, Problem{Device: device, Text: text, Remedy: remedy})
}

// reportInactive adds a problem for each inactive port of a group that has too few active ones.
func (m *mapper) reportInactive(group affinityGroup) {
	for _, p := range filterPorts(group.ports, func(p Port) bool { return !p.Active() && !m.excluded(p) }) {
		var names []string
		for _, gpu := range group.gpus {
			names = append(names, gpu.Name)
			m.explained[gpu] = true
		}
		text := fmt.Sprintf("%s, the port of %s, is %s", p.Name, strings.Join(names, " and "), p.stateName())
		remedy := p.inactiveRemedy() + "; if it is meant to be unused, leave it out with --exclude-nic"
		m.addProblem(p.Name, text, remedy)
	}
}

// reportBonds adds a problem for each rail whose bond has a member down. Such a rail is still tested.
func (m *mapper) reportBonds() {
	for _, rail := range m.Rails {
		if down := rail.Port.DownMembers(); down != nil {
			text := fmt.Sprintf("%s, the bond of %s, has lost %s", rail.Port.Netdev, rail.Port.Name, strings.Join(down, " and "))
			m.addProblem(rail.Port.Name, text, "check that member's cable, transceiver and switch port")
		}
	}
}

// reportAllDown adds a problem for every port of a node without GPUs, if none of them is up.
// If one is up, the others may simply be unused.
func (m *mapper) reportAllDown(candidates []Port) {
	candidates = filterPorts(candidates, func(p Port) bool { return !m.excluded(p) })
	if len(m.include) > 0 || slices.ContainsFunc(candidates, Port.Active) {
		return
	}
	for _, p := range candidates {
		text := fmt.Sprintf("%s is %s, and the node has no other RDMA port to test", p.Name, p.stateName())
		m.addProblem(p.Name, text, p.inactiveRemedy()+"; if RDMA is meant to be unused, give --engine tcp")
	}
}

// reportUnserved adds a problem for each GPU whose NIC seems to have vanished from the bus.
func (m *mapper) reportUnserved(candidates []Port, expected affinity) {
	served := slices.Collect(maps.Values(m.owner))
	var sharing []*GPU
	for i := range m.gpus {
		gpu := &m.gpus[i]
		switch {
		case m.explained[gpu] || slices.Contains(served, gpu):
		case len(candidates) == 0:
			m.reportGPU(gpu, "has no RDMA port to use", crossNUMA)
		case bestAffinity(*gpu, candidates) >= expected:
			sharing = append(sharing, gpu)
		case expected == sameSwitch:
			m.reportGPU(gpu, "has no NIC on its PCIe switch, as other GPUs have", expected)
		default:
			m.reportGPU(gpu, "has no NIC on its NUMA node, as other GPUs have", expected)
		}
	}
	// If the design shares NICs, at least a third of the GPUs have none of their own. A quarter or fewer means that a NIC is missing.
	if 4*len(sharing) <= len(m.gpus) {
		for _, gpu := range sharing {
			m.reportGPU(gpu, "and the GPUs beside it are short of a NIC: the others have one each", bestAffinity(*gpu, candidates))
		}
	}
}

// reportGPU adds a problem for a GPU without a port. It names the ports of at least minAffinity that were left out, since one of
// them may be the missing one.
func (m *mapper) reportGPU(gpu *GPU, lack string, minAffinity affinity) {
	text := fmt.Sprintf("%s (%s) %s", gpu.Name, gpu.PCI.Address, lack)
	for _, p := range m.ports {
		if why := m.why[p.Name]; why != "" && affinityOf(*gpu, p) >= minAffinity {
			text += fmt.Sprintf("; %s is left out because %s", p.Name, why)
		}
	}
	m.explained[gpu] = true
	m.addProblem(gpu.Name, text, vanishedRemedy)
}

// checkIncluded adds a problem for each port in --nic that is absent or down.
func (m *mapper) checkIncluded() {
	for i, name := range m.include {
		repeated := slices.Contains(m.include[:i], name)
		exists := slices.ContainsFunc(m.ports, func(p Port) bool { return p.IsNamedIn([]string{name}) })
		if name == "" || repeated || exists {
			continue
		}
		var present []string
		for _, p := range m.ports {
			present = append(present, p.Name)
		}
		text := fmt.Sprintf("there is no RDMA port %s; the node has %s", name, cmp.Or(strings.Join(present, ", "), "none"))
		m.addProblem(name, text, "correct --nic, or look for the NIC in lspci and ibv_devices")
	}
	for _, p := range m.ports {
		if p.IsNamedIn(m.include) && !m.excluded(p) && !p.Active() {
			m.addProblem(p.Name, fmt.Sprintf("%s is %s", p.Name, p.stateName()), p.inactiveRemedy())
		}
	}
}
