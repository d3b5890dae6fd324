// Package partition divides a slice by a key.
package partition

// By keeps the order in which keys first appear.
func By[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i, index[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
