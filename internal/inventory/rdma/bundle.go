package rdma

import (
	"maps"
	"slices"
)

// A bundle is a GPU with its cards' ports, or a card's ports with the GPUs that share them.
// It follows from how the machine is built, not from which ports are up.
type bundle struct {
	gpus  []*GPU
	ports []Port
}

// bundles gives each port to the nearest of the GPUs that have none nearer.
func bundles(gpus []GPU, ports []Port, expected nearness, excluded func(Port) bool) []bundle {
	var groups []bundle
	for _, p := range ports {
		owners := ownersOf(p, gpus, ports, expected)
		if at := slices.IndexFunc(groups, func(b bundle) bool { return slices.Equal(b.gpus, owners) }); at >= 0 {
			groups[at].ports = append(groups[at].ports, p)
		} else if len(owners) > 0 {
			groups = append(groups, bundle{owners, []Port{p}})
		}
	}
	var all []bundle
	for _, group := range groups {
		all = append(all, group.split(excluded)...)
	}
	return all
}

func ownersOf(p Port, gpus []GPU, ports []Port, atLeast nearness) (owners []*GPU) {
	for i, gpu := range gpus {
		n := near(gpu, p)
		if n < atLeast || n < nearest(gpu, ports) {
			continue
		}
		if n > atLeast {
			atLeast, owners = n, nil
		}
		owners = append(owners, &gpus[i])
	}
	return owners
}

// split spreads equally near GPUs and cards over each other, in PCI order.
// An excluded card keeps its place, so that the others keep their GPUs, unless there are cards to spare.
func (b bundle) split(excluded func(Port) bool) []bundle {
	byCard := map[string][]Port{}
	for _, p := range b.ports {
		byCard[p.card()] = append(byCard[p.card()], p)
	}
	var cards [][]Port
	spare := len(byCard) - len(b.gpus)
	for _, card := range slices.Sorted(maps.Keys(byCard)) {
		if spare > 0 && len(only(byCard[card], excluded)) == len(byCard[card]) {
			spare--
		} else {
			cards = append(cards, byCard[card])
		}
	}
	parts := make([]bundle, min(len(b.gpus), len(cards)))
	for i := range parts {
		parts[i] = bundle{share(b.gpus, i, len(parts)), slices.Concat(share(cards, i, len(parts))...)}
	}
	return parts
}

func share[T any](all []T, i, of int) []T { return all[i*len(all)/of : (i+1)*len(all)/of] }

func only(ports []Port, keep func(Port) bool) []Port {
	return slices.DeleteFunc(slices.Clone(ports), func(p Port) bool { return !keep(p) })
}

// usuallyActive is how many active ports a bundle should have. A second port that is uncabled everywhere is no fault.
func usuallyActive(all []bundle) int {
	var counts []int
	for _, b := range all {
		counts = append(counts, len(only(b.ports, Port.Active)))
	}
	if len(counts) == 0 {
		return 1
	}
	slices.Sort(counts)
	return max(1, counts[len(counts)/2])
}
