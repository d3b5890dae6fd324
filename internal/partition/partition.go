// Package partition divides a slice by a key.
package partition

// By keeps the order in which keys first appear. It copies each item once, since a fleet's records are many and large.
func By[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index, groupOf, sizes := map[K]int32{}, make([]int32, len(items)), []int{}
	for i := range items {
		k := key(items[i])
		group, seen := index[k]
		if !seen {
			group, index[k], sizes = int32(len(sizes)), int32(len(sizes)), append(sizes, 0)
		}
		groupOf[i] = group
		sizes[group]++
	}
	for _, size := range sizes {
		groups = append(groups, make([]T, 0, size))
	}
	for i, group := range groupOf {
		groups[group] = append(groups[group], items[i])
	}
	return groups
}

// Firsts has the first item of each key, in order.
func Firsts[T any, K comparable](items []T, key func(T) K) (firsts []T) {
	seen := map[K]bool{}
	for _, item := range items {
		if k := key(item); !seen[k] {
			seen[k], firsts = true, append(firsts, item)
		}
	}
	return firsts
}

// Keys has each key once, in the order that they first appear.
func Keys[T any, K comparable](items []T, key func(T) K) (keys []K) {
	seen := map[K]bool{}
	for _, item := range items {
		if k := key(item); !seen[k] {
			seen[k], keys = true, append(keys, k)
		}
	}
	return keys
}

// Unique drops the repeats.
func Unique[T comparable](items []T) []T { return Keys(items, func(item T) T { return item }) }
