package fabric

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/record"
)

// compareNodes notes the nodes that lack a port or a GPU which at least half of the nodes have. It also notes each port that is down
// here, and active on at least an eighth of the nodes. That share is low so that a port which is down on most nodes is still reported.
func (p *preflight) compareNodes() {
	var names []string
	active := map[string]int{}
	portCounts := map[int]int{}
	gpuCounts := map[int]int{}
	reached := 0
	for _, n := range p.nodes {
		if n.lost {
			continue
		}
		reached++
		portCounts[len(n.ports)]++
		gpuCounts[n.gpus]++
		for _, name := range n.mapped {
			active[name]++
			if active[name] == 1 {
				names = append(names, name)
			}
		}
	}
	commonPorts := mostCommon(portCounts)
	commonGPUs := mostCommon(gpuCounts)
	for i, n := range p.nodes {
		if n.lost {
			continue
		}
		if n.gpus < commonGPUs {
			problem := fmt.Sprintf("it has %d GPUs on its PCI bus, where %d of %d nodes have %d",
				n.gpus, gpuCounts[commonGPUs], reached, commonGPUs)
			n.addProblem(record.CausePart, "", problem,
				"Look in lspci and the kernel log for the one that is missing, and reseat or replace it.")
		}
		var missing []string
		for _, name := range names {
			rare := 8*active[name] < reached
			noted := slices.ContainsFunc(n.notes, func(r record.Record) bool { return r.At.Device == name })
			if rare || noted || p.infos[i].withholds(name) || slices.Contains(p.Exclude, name) {
				continue
			}
			if k := slices.Index(n.ports, name); k < 0 && 2*active[name] >= reached {
				missing = append(missing, name)
			} else if k >= 0 && !p.infos[i].Ports[k].Active() {
				state := p.infos[i].Ports[k].State
				n.addProblem(record.CausePart, name, fmt.Sprintf("%s is %s, and active on %d of %d nodes", name, state, active[name], reached),
					"Check its cable, its switch port, and that its interface is up or that a subnet manager sees it.")
			}
		}
		if len(missing) > 0 && len(n.ports) < commonPorts {
			problem := fmt.Sprintf("it has %d RDMA ports, where %d of %d nodes have %d: it lacks %s",
				len(n.ports), portCounts[commonPorts], reached, commonPorts, strings.Join(missing, ", "))
			n.addProblem(record.CausePart, "", problem,
				"Look in lspci and the kernel log for the card. If it is there, load its driver; if not, reseat or replace it.")
		}
	}
}

// mostCommon returns the value with the highest count, or the larger of two that tie.
func mostCommon(counts map[int]int) (best int) {
	for value, n := range counts {
		if n > counts[best] || n == counts[best] && value > best {
			best = value
		}
	}
	return best
}
