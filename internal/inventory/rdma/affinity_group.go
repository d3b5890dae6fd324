package rdma

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/partition"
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
		hasSameOwners := func(group affinityGroup) bool { return slices.Equal(group.gpus, owners) }
		if at := slices.IndexFunc(groups, hasSameOwners); at >= 0 {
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

// split divides a group of equally close GPUs and NIC cards into even parts, in PCI order. A card that the user excluded
// still takes its place, so that the other cards keep their GPUs. It is dropped only if there are more cards than GPUs.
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
	if parts := group.splitByDomain(cards); parts != nil {
		return parts
	}
	parts := make([]affinityGroup, min(len(group.gpus), len(cards)))
	for i := range parts {
		parts[i] = affinityGroup{evenPart(group.gpus, i, len(parts)), slices.Concat(evenPart(cards, i, len(parts))...)}
	}
	return parts
}

// splitByDomain pairs cards with GPUs on an Azure VM that has lost some NICs, and returns nil on any other machine.
// Such a VM shows no PCIe switches. Each NIC has a PCI domain of its own, from 0x101 on in the order of the GPUs,
// so a gap in the domains shows which NIC is missing.
func (group affinityGroup) splitByDomain(cards [][]Port) (parts []affinityGroup) {
	const firstDomain, mostCards = 0x101, 16
	if len(cards) >= len(group.gpus) || 2*len(cards) < len(group.gpus) {
		return nil
	}
	taken := map[int]bool{}
	for _, card := range cards {
		var domain int
		_, err := fmt.Sscanf(card[0].card(), "%x:00:00", &domain)
		if err != nil || domain < firstDomain || domain >= firstDomain+mostCards {
			return nil
		}
		place := (domain - firstDomain) % len(group.gpus)
		if taken[place] {
			return nil
		}
		taken[place] = true
		parts = append(parts, affinityGroup{group.gpus[place : place+1], card})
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

// usualCardsAndRate returns the lower median over the groups of how many cards each has, and the median rate of their fastest ports.
func usualCardsAndRate(all []affinityGroup) (cards int, gbit float64) {
	if len(all) == 0 {
		return 0, 0
	}
	var counts []int
	var rates []float64
	for _, group := range all {
		counts = append(counts, len(partition.Keys(group.ports, Port.card)))
		fastest := slices.MaxFunc(group.ports, func(a, b Port) int { return cmp.Compare(a.RateGbit, b.RateGbit) })
		rates = append(rates, fastest.RateGbit)
	}
	slices.Sort(counts)
	slices.Sort(rates)
	return counts[(len(counts)-1)/2], rates[len(rates)/2]
}
