package rdma

import (
	"maps"
	"slices"
)

// An affinityGroup is a GPU with the ports of its NICs, or a NIC's ports with the GPUs that share them. It follows from the PCIe
// topology, not from which ports are up.
type affinityGroup struct {
	gpus  []*GPU
	ports []Port
}

// affinityGroups gives each port to the closest of the GPUs that have no closer port.
func affinityGroups(gpus []GPU, ports []Port, expected affinity, excluded func(Port) bool) []affinityGroup {
	var groups []affinityGroup
	for _, p := range ports {
		owners := ownersOf(p, gpus, ports, expected)
		if at := slices.IndexFunc(groups, func(group affinityGroup) bool { return slices.Equal(group.gpus, owners) }); at >= 0 {
			groups[at].ports = append(groups[at].ports, p)
		} else if len(owners) > 0 {
			groups = append(groups, affinityGroup{owners, []Port{p}})
		}
	}
	var all []affinityGroup
	for _, group := range groups {
		all = append(all, group.split(excluded)...)
	}
	return all
}

// ownersOf returns the GPUs closest to p, among those that have at least that affinity to it and no closer port.
func ownersOf(p Port, gpus []GPU, ports []Port, minAffinity affinity) (owners []*GPU) {
	for i, gpu := range gpus {
		n := affinityOf(gpu, p)
		if n < minAffinity || n < bestAffinity(gpu, ports) {
			continue
		}
		if n > minAffinity {
			minAffinity = n
			owners = nil
		}
		owners = append(owners, &gpus[i])
	}
	return owners
}

// split divides GPUs and cards of equal affinity evenly among each other, in PCI order. An excluded card keeps its place, so
// that the others keep their GPUs, unless there are cards to spare.
func (group affinityGroup) split(excluded func(Port) bool) []affinityGroup {
	byCard := map[string][]Port{}
	for _, p := range group.ports {
		byCard[p.card()] = append(byCard[p.card()], p)
	}
	var cards [][]Port
	spare := len(byCard) - len(group.gpus)
	for _, card := range slices.Sorted(maps.Keys(byCard)) {
		if spare > 0 && len(filterPorts(byCard[card], excluded)) == len(byCard[card]) {
			spare--
		} else {
			cards = append(cards, byCard[card])
		}
	}
	parts := make([]affinityGroup, min(len(group.gpus), len(cards)))
	for i := range parts {
		parts[i] = affinityGroup{evenPart(group.gpus, i, len(parts)), slices.Concat(evenPart(cards, i, len(parts))...)}
	}
	return parts
}

// evenPart returns part i of a list that is cut into n nearly equal parts.
func evenPart[T any](all []T, i, n int) []T { return all[i*len(all)/n : (i+1)*len(all)/n] }

func filterPorts(ports []Port, keep func(Port) bool) []Port {
	return slices.DeleteFunc(slices.Clone(ports), func(p Port) bool { return !keep(p) })
}

// expectedActivePorts is how many active ports a group should have: the median over the groups. A second port that is uncabled
// everywhere is no fault.
func expectedActivePorts(all []affinityGroup) int {
	var counts []int
	for _, group := range all {
		counts = append(counts, len(filterPorts(group.ports, Port.Active)))
	}
	if len(counts) == 0 {
		return 1
	}
	slices.Sort(counts)
	return max(1, counts[len(counts)/2])
}
