package inventory

import (
	"cmp"
	"slices"
)

// IDs lists the CPUs' numbers, in order.
func (cpus CPUs) IDs() []int {
	ids := make([]int, len(cpus))
	for i, cpu := range cpus {
		ids[i] = cpu.ID
	}
	return ids
}

// Cores counts physical cores.
func (cpus CPUs) Cores() int {
	cores := map[int]bool{}
	for _, cpu := range cpus {
		cores[cpu.Core] = true
	}
	return len(cores)
}

// Caches returns the capacity that the CPUs have between them at each level, innermost first.
// A shared instance counts once.
func (cpus CPUs) Caches() []Cache {
	var totals []Cache
	counted := map[Cache]bool{}
	for _, cpu := range cpus {
		for _, cache := range cpu.Caches {
			if counted[cache] {
				continue
			}
			counted[cache] = true
			if at, found := slices.BinarySearchFunc(totals, cache, byLevel); found {
				totals[at].Bytes += cache.Bytes
			} else {
				totals = slices.Insert(totals, at, cache)
			}
		}
	}
	return totals
}

// Spread picks the n CPUs that share least: every core before any SMT sibling, round-robin over the NUMA nodes and their
// last-level caches. The result has neighbours side by side, since neighbouring threads share data.
func (cpus CPUs) Spread(n int) CPUs {
	// Number each CPU within its core, then within its cache, then within its NUMA node.
	// Sorting by those numbers takes the first CPU of every group before any second one.
	inCore := map[int]int{}
	inCache := map[[2]int]int{}
	inNode := map[[3]int]int{}
	sortKeys := map[int][]int{}
	for _, cpu := range cpus {
		coreRank := nextPosition(inCore, cpu.Core)
		cacheRank := nextPosition(inCache, [2]int{coreRank, cpu.lastCache()})
		nodeRank := nextPosition(inNode, [3]int{coreRank, cacheRank, cpu.Node})
		sortKeys[cpu.ID] = []int{coreRank, cacheRank, nodeRank, cpu.ID}
	}
	chosen := slices.SortedFunc(slices.Values(cpus), func(a, b CPU) int {
		return slices.Compare(sortKeys[a.ID], sortKeys[b.ID])
	})[:n]
	slices.SortFunc(chosen, func(a, b CPU) int {
		return cmp.Or(a.Node-b.Node, a.lastCache()-b.lastCache(), a.Core-b.Core, a.ID-b.ID)
	})
	return chosen
}

// nextPosition counts one more member of a group, and returns its position there, from 1.
func nextPosition[Group comparable](counts map[Group]int, group Group) int {
	counts[group]++
	return counts[group]
}

// lastCache identifies the CPU's outermost cache, or is -1.
func (cpu CPU) lastCache() int {
	if len(cpu.Caches) == 0 {
		return -1
	}
	return cpu.Caches[len(cpu.Caches)-1].Owner
}
