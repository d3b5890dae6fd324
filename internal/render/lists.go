package render

import (
	"slices"

	"ridgeline/internal/partition"
)

// filter copies each item once, since a fleet's records are many and large. It returns nil for none.
func filter[T any](items []T, keep func(T) bool) (kept []T) {
	var indexes []int32
	for i := range items {
		if keep(items[i]) {
			indexes = append(indexes, int32(i))
		}
	}
	kept = slices.Grow(kept, len(indexes))
	for _, i := range indexes {
		kept = append(kept, items[i])
	}
	return kept
}

// distinct lists the texts that are not empty, each once, in the order they first appear.
func distinct[T any](items []T, text func(T) string) []string {
	return filter(partition.Keys(items, text), func(t string) bool { return t != "" })
}

// A sample is distinct names, in the order they came.
type sample struct {
	names []string
	seen  map[string]bool
}

func (s *sample) add(name string) {
	if s.seen == nil {
		s.seen = map[string]bool{"": true}
	}
	if !s.seen[name] {
		s.seen[name], s.names = true, append(s.names, name)
	}
}
