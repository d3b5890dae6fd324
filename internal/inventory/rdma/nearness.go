package rdma

import "slices"

// nearness ranks the ways between a GPU and a port. Each further bridge that they share adds one to sameSwitch.
type nearness int

const (
	farAway nearness = iota
	sameNUMA
	sameRoot
	sameSwitch
)

func near(gpu GPU, p Port) nearness {
	if p.PCI == nil {
		return farAway
	}
	shared := 0
	for shared < min(len(gpu.PCI.Path), len(p.PCI.Path)) && gpu.PCI.Path[shared] == p.PCI.Path[shared] {
		shared++
	}
	// A virtual machine may hang the devices of every NUMA node on one root complex.
	if shared <= 1 && gpu.PCI.NUMA != p.PCI.NUMA {
		return farAway
	}
	return sameNUMA + nearness(shared)
}

// nearest is how near the best of the ports is.
func nearest(gpu GPU, ports []Port) nearness {
	best := farAway
	for _, p := range ports {
		best = max(best, near(gpu, p))
	}
	return best
}

// expectedNearness is what the machine's design gives each GPU, going by what the others have.
func expectedNearness(gpus []GPU, ports []Port) nearness {
	local := 0
	for _, gpu := range gpus {
		if best := nearest(gpu, ports); best >= sameSwitch {
			return sameSwitch
		} else if best >= sameNUMA {
			local++
		}
	}
	if 2*local > len(gpus) {
		return sameNUMA
	}
	return farAway
}

// A kind is what the NICs bought for one purpose have in common, whether they are up or down.
type kind struct {
	model, linkLayer string
	capableGbit      float64
}

func (p Port) kind() kind {
	k := kind{model: p.Model, linkLayer: p.LinkLayer}
	if p.PCI != nil {
		k.capableGbit = p.PCI.Capable().Gbit()
	}
	return k
}

// lesserKinds finds the storage NICs that are as near to a GPU as its own. Where a GPU has a choice of kinds,
// the one that serves most GPUs wins, and then the fastest. A kind that loses anywhere is out everywhere,
// so that it cannot stand in for a NIC that has vanished.
func lesserKinds(gpus []GPU, ports []Port) map[kind]bool {
	const gpusServed, pcie, rate, count = 0, 1, 2, 3
	merits := map[kind][]float64{}
	for _, p := range ports {
		if merits[p.kind()] == nil {
			merits[p.kind()] = []float64{pcie: p.kind().capableGbit, count: 0}
		}
		merit := merits[p.kind()]
		merit[rate], merit[count] = max(merit[rate], p.RateGbit), merit[count]+1
	}
	var choices [][]kind
	for _, gpu := range gpus {
		reach := nearest(gpu, ports)
		if reach == sameRoot {
			reach = sameNUMA // too small an advantage to outweigh the kind
		}
		var choice []kind
		for _, p := range ports {
			if near(gpu, p) >= reach && !slices.Contains(choice, p.kind()) {
				choice = append(choice, p.kind())
				merits[p.kind()][gpusServed]++
			}
		}
		choices = append(choices, choice)
	}
	lesser := map[kind]bool{}
	for _, choice := range choices {
		for _, k := range choice {
			if slices.ContainsFunc(choice, func(rival kind) bool { return slices.Compare(merits[rival], merits[k]) > 0 }) {
				lesser[k] = true
			}
		}
	}
	return lesser
}
