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
