package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/gpumodel"
	"ridgeline/internal/human"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/partition"
)

// This file compares each node with its peers: the other nodes with the same server, CPU and GPU model.
// A rail is one of the RDMA ports that carry a node's compute traffic.

const (
	versionRemedy = "Bring every node to one version."
	partsRemedy   = "Find the missing part in the BMC's log. If the node is meant to differ, check it apart from the rest."
)

// memoryShare is the least of its peers' memory that a node may have. Kernels reserve a little more or less, and one DIMM of 32 is 3%.
const memoryShare = 0.98

// fleetProblems compares the nodes with each other, and returns the problems by host. The judge compares their counts of GPUs.
func fleetProblems(nodes []*Node) map[string]problems {
	fleet := fleet{}
	usualModel := mostCommon(nodes, (*Node).gpuModel)
	type design struct{ gpuModel, product, cpuModel string }
	designOf := func(n *Node) design {
		// A node whose GPUs are all lost is still one of the fleet.
		if n.GPUCount > 0 {
			return design{cmp.Or(n.gpuModel(), usualModel), n.Product, n.CPUModel}
		}
		return design{"", n.Product, n.CPUModel}
	}
	for _, peers := range partition.By(nodes, designOf) {
		fleet.compareParts(peers)
		fleet.compareVersions(peers)
		fleet.compareDomains(peers)
	}
	fleet.compare(nodes, "GPU model", (*Node).gpuModel)

	byHost := map[string]problems{}
	for host, found := range fleet {
		byHost[host] = *found
	}
	return byHost
}

// A fleet collects problems by host.
type fleet map[string]*problems

func (f fleet) forDevice(node *Node, device string) deviceProblems {
	if f[node.Name] == nil {
		f[node.Name] = new(problems)
	}
	return f[node.Name].forDevice(device)
}

// compareParts fails a GPU server that has less than its peers. Other machines are often of several sizes, and get a warning.
func (f fleet) compareParts(peers []*Node) {
	railCount := func(n *Node) int { return len(n.rails()) }
	cores := mostCommon(peers, func(n *Node) int { return n.Cores })
	memory := mostCommon(peers, func(n *Node) int64 { return n.MemoryBytes / 1e9 })
	rails := mostCommon(peers, railCount)
	rate := mostCommon(peers, (*Node).bestRate)
	for _, node := range peers {
		p := f.forDevice(node, "")
		s := severityFail
		if node.GPUCount == 0 {
			s = severityWarn
		}
		if node.Cores > 0 && node.Cores < cores {
			p.add(s, "cores", partsRemedy, "%s, peers %d", human.Plural(node.Cores, "core"), cores)
		}
		if gigabytes := float64(node.MemoryBytes) / 1e9; gigabytes > 0 && gigabytes < memoryShare*float64(memory) {
			p.add(s, "memory", partsRemedy, "%.0f GB of memory, peers %d", gigabytes, memory)
		}
		// A port that is down has a finding of its own, and a job may have been given only some of the ports.
		hasPortDown := railCount(node) > 0 && slices.ContainsFunc(node.Ports, func(p Port) bool { return p.IsCompute() && !p.isActive() })
		if railCount(node) < rails && !hasPortDown && node.NarrowedBy == "" && node.HungIn == "" {
			p.add(s, "ports", partsRemedy, "%s up, peers %d", human.Plural(railCount(node), "RDMA port"), rails)
		}
		if best := node.bestRate(); best > 0 && best < rate {
			p.add(s, "rate", cableRemedy, "RDMA ports at %g Gbit/s, peers %g", best, rate)
		}
	}
}

func (n *Node) bestRate() (best float64) {
	for _, port := range n.rails() {
		best = max(best, port.RateGbit)
	}
	return best
}

// compare warns of each node whose value is not the usual one.
func (f fleet) compare(nodes []*Node, what string, valueOf func(*Node) string) {
	usual := mostCommon(nodes, valueOf)
	for _, node := range nodes {
		if own := valueOf(node); own != "" && own != usual {
			f.forDevice(node, "").warn(what, versionRemedy, "%s %s, peers have %s", what, own, usual)
		}
	}
}

func (f fleet) compareVersions(peers []*Node) {
	// The judge compares the drivers of the GPUs that CUDA has listed.
	if !slices.ContainsFunc(peers, (*Node).IsTestedByCUDA) {
		f.compare(peers, "GPU driver", func(n *Node) string { return n.Driver })
	}
	f.compare(peers, "BIOS", func(n *Node) string { return n.BIOS })
	f.compare(peers, "kernel", func(n *Node) string { return n.Kernel })
	f.compare(peers, "rails' MTU", func(n *Node) string {
		roce := partition.Filter(n.rails(), func(p Port) bool { return p.LinkLayer == rdma.Ethernet && p.MTU > 0 })
		return mostCommon(roce, func(p Port) string { return fmt.Sprint(p.MTU) })
	})
	f.compare(peers, "partition keys", func(n *Node) string { return mostCommon(n.rails(), func(p Port) string { return p.PartitionKeys }) })

	type firmware struct {
		node                         *Node
		device, what, model, version string
	}
	var all []firmware
	for _, node := range peers {
		for _, gpu := range node.GPUs {
			all = append(all, firmware{node, gpu.Name, "VBIOS", gpu.Model, gpu.VBIOS})
		}
		for _, port := range node.rails() {
			all = append(all, firmware{node, port.Name, "firmware", port.Model, port.Firmware})
		}
	}
	for _, same := range partition.By(all, func(part firmware) string { return part.what + part.model }) {
		usual := mostCommon(same, func(part firmware) string { return part.version })
		for _, part := range same {
			if part.version != "" && part.version != usual {
				f.forDevice(part.node, part.device).warn(part.what, versionRemedy, "%s %s, peers have %s", part.what, part.version, usual)
			}
		}
	}
}

// compareDomains checks the nodes of the NVLink domains that span a rack. A rack may be divided, but not into a clique of one node.
func (f fleet) compareDomains(peers []*Node) {
	domainOf := func(n *Node) string { return mostCommon(n.GPUs, func(gpu GPU) string { return gpu.ClusterUUID }) }
	cliqueOf := func(n *Node) string {
		return mostCommon(n.GPUs, func(gpu GPU) string {
			if gpu.FabricClique == nil {
				return ""
			}
			return fmt.Sprint(*gpu.FabricClique)
		})
	}
	racks := partition.By(peers, domainOf)
	anyShared := slices.ContainsFunc(racks, func(rack []*Node) bool { return domainOf(rack[0]) != "" && len(rack) > 1 })
	for _, rack := range racks {
		isInDomain := domainOf(rack[0]) != ""
		usual := mostCommon(rack, cliqueOf)
		for _, clique := range partition.By(rack, cliqueOf) {
			node := clique[0]
			switch {
			case cliqueOf(node) == "":
				// Its GPUs have not registered, or cannot.
			case !isInDomain && anyShared:
				for _, outside := range clique {
					f.forDevice(outside, "").fail("clique", fabricRemedy, "in no NVLink domain, unlike its peers")
				}
			case isInDomain && len(clique) == 1 && cliqueOf(node) != usual:
				f.forDevice(node, "").fail("clique", fabricRemedy, "alone in NVLink clique %s, its rack is in %s", cliqueOf(node), usual)
			}
		}
		for _, node := range rack {
			spansNodes := len(rack) > 1 || gpumodel.IsSuperchip(node.gpuModel())
			if isInDomain && spansNodes && node.IMEXChannels == 0 {
				f.forDevice(node, "").warn("imex", "Start nvidia-imex, and give each job a channel under /dev/nvidia-caps-imex-channels.",
					"no IMEX channel, so jobs cannot use NVLink to other nodes")
			}
		}
	}
}
