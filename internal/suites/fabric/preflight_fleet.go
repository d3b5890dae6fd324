package fabric

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/record"
)

// compareNodes finds the nodes that lack a port or a GPU which at least half of them have.
// It also finds each port that is down, and active on at least an eighth of the nodes, so that a fault which most share is still named.
func (p *preflight) compareNodes() {
	var names []string
	active, portCounts, gpuCounts, reached := map[string]int{}, map[int]int{}, map[int]int{}, 0
	for _, m := range p.members {
		if m.lost {
			continue
		}
		reached++
		portCounts[len(m.ports)]++
		gpuCounts[m.gpus]++
		for _, name := range m.mapped {
			if active[name]++; active[name] == 1 {
				names = append(names, name)
			}
		}
	}
	usualPorts, usualGPUs := commonest(portCounts), commonest(gpuCounts)
	for i, m := range p.members {
		if m.lost {
			continue
		}
		if m.gpus < usualGPUs {
			m.stop(record.CausePart, "", fmt.Sprintf("it has %d GPUs on its PCI bus, where %d of %d nodes have %d", m.gpus, gpuCounts[usualGPUs], reached, usualGPUs),
				"Look in lspci and the kernel log for the one that is missing, and reseat or replace it.")
		}
		var missing []string
		for _, name := range names {
			if 8*active[name] < reached || slices.Contains(p.Exclude, name) || slices.ContainsFunc(m.notes, func(r record.Record) bool { return r.At.Device == name }) {
				continue
			}
			if k := slices.Index(m.ports, name); k < 0 && 2*active[name] >= reached {
				missing = append(missing, name)
			} else if k >= 0 && !p.sites[i].Ports[k].Active() {
				state := p.sites[i].Ports[k].State
				m.stop(record.CausePart, name, fmt.Sprintf("%s is %s, and active on %d of %d nodes", name, state, active[name], reached),
					"Check its cable, its switch port, and that its interface is up or that a subnet manager sees it.")
			}
		}
		if len(missing) > 0 && len(m.ports) < usualPorts {
			m.stop(record.CausePart, "", fmt.Sprintf("it has %d RDMA ports, where %d of %d nodes have %d: it lacks %s", len(m.ports), portCounts[usualPorts], reached, usualPorts, strings.Join(missing, ", ")),
				"Look in lspci and the kernel log for the card. If it is there, load its driver; if not, reseat or replace it.")
		}
	}
}

// commonest takes the larger of two that tie.
func commonest(counts map[int]int) (usual int) {
	for value, n := range counts {
		if n > counts[usual] || n == counts[usual] && value > usual {
			usual = value
		}
	}
	return usual
}
