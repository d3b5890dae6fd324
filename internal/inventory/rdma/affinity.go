package rdma

import (
	"cmp"
	"slices"
)

// An affinity ranks how close a GPU and a port are in the PCIe topology; higher is closer. Each further bridge that they share
// adds one to sameSwitch.
type affinity int

const (
	crossNUMA affinity = iota
	sameNUMA
	sameRoot
	sameSwitch
)

func affinityOf(gpu GPU, p Port) affinity {
	if p.PCI == nil {
		return crossNUMA
	}
	shared := 0
	for shared < min(len(gpu.PCI.Path), len(p.PCI.Path)) && gpu.PCI.Path[shared] == p.PCI.Path[shared] {
		shared++
	}
	// A virtual machine may put the devices of every NUMA node under one root complex, so sharing only that proves nothing.
	if shared <= 1 && gpu.PCI.NUMA != p.PCI.NUMA {
		return crossNUMA
	}
	return sameNUMA + affinity(shared)
}

// bestAffinity is the GPU's affinity to the closest of the ports.
func bestAffinity(gpu GPU, ports []Port) affinity {
	best := crossNUMA
	for _, p := range ports {
		best = max(best, affinityOf(gpu, p))
	}
	return best
}

// expectedAffinity infers the affinity that the machine's design gives each GPU to its NIC:
// sameSwitch if any GPU has that, sameNUMA if most have at least that, and otherwise crossNUMA.
func expectedAffinity(gpus []GPU, ports []Port) affinity {
	local := 0
	for _, gpu := range gpus {
		best := bestAffinity(gpu, ports)
		if best >= sameSwitch {
			return sameSwitch
		}
		if best >= sameNUMA {
			local++
		}
	}
	if 2*local > len(gpus) {
		return sameNUMA
	}
	return crossNUMA
}

// A nicType tells the compute NICs from the storage or front-end NICs of a node. It is the same whether a port is up or down.
type nicType struct {
	model, linkLayer string
	capableGbit      float64
}

func (p Port) nicType() nicType {
	k := nicType{model: p.Model, linkLayer: p.LinkLayer}
	if p.PCI != nil {
		k.capableGbit = p.PCI.Capable().Gbit()
	}
	return k
}

// A typeScore ranks a nicType. Its fields are compared in order.
type typeScore struct {
	gpusServed int
	pcieGbit   float64
	rateGbit   float64
	ports      int
}

func (s *typeScore) beats(other *typeScore) bool {
	return cmp.Or(
		cmp.Compare(s.gpusServed, other.gpusServed),
		cmp.Compare(s.pcieGbit, other.pcieGbit),
		cmp.Compare(s.rateGbit, other.rateGbit),
		cmp.Compare(s.ports, other.ports),
	) > 0
}

// outrankedTypes returns the NIC types that are not the GPUs' compute NICs, such as storage NICs on the same PCIe switches.
// Where several types are equally close to a GPU, the one with the best typeScore wins. A type that loses for one GPU
// is outranked for all, so that it cannot replace a compute NIC that has vanished from the bus.
func outrankedTypes(gpus []GPU, ports []Port) map[nicType]bool {
	scores := map[nicType]*typeScore{}
	for _, p := range ports {
		if scores[p.nicType()] == nil {
			scores[p.nicType()] = &typeScore{pcieGbit: p.nicType().capableGbit}
		}
		score := scores[p.nicType()]
		score.rateGbit = max(score.rateGbit, p.RateGbit)
		score.ports++
	}
	var choices [][]nicType
	for _, gpu := range gpus {
		minAffinity := bestAffinity(gpu, ports)
		if minAffinity == sameRoot {
			minAffinity = sameNUMA // too small an advantage to outweigh the type
		}
		var choice []nicType
		for _, p := range ports {
			if affinityOf(gpu, p) >= minAffinity && !slices.Contains(choice, p.nicType()) {
				choice = append(choice, p.nicType())
				scores[p.nicType()].gpusServed++
			}
		}
		choices = append(choices, choice)
	}
	outranked := map[nicType]bool{}
	for _, choice := range choices {
		for _, k := range choice {
			if slices.ContainsFunc(choice, func(other nicType) bool { return scores[other].beats(scores[k]) }) {
				outranked[k] = true
			}
		}
	}
	// If a GPU's compute NIC has vanished, a storage NIC beside it is the only choice there. So a type is also outranked
	// if it serves at most a quarter of the GPUs, and a faster or different type serves at least three quarters.
	for k, score := range scores {
		for other, otherScore := range scores {
			isLesser := k.linkLayer != other.linkLayer || score.pcieGbit < otherScore.pcieGbit || score.rateGbit < otherScore.rateGbit
			servesFew := score.gpusServed > 0 && 4*score.gpusServed <= len(gpus)
			otherServesMost := 4*otherScore.gpusServed >= 3*len(gpus)
			if isLesser && servesFew && otherServesMost {
				outranked[k] = true
			}
		}
	}
	return outranked
}
