// Package models has the published shapes of some mixtures of experts.
package models

import "slices"

// A Model is one of them.
type Model struct {
	Name string
	// Experts are the routed ones, and Inner is the width of one.
	Experts, TopK, Hidden, Inner int64
	// MaxNodes, if above 0, is how many nodes a token's experts may be on.
	MaxNodes int
}

var all = []Model{
	{"llama4-16e", 16, 1, 5120, 8192, 0},
	{"dsv3-671b", 256, 8, 7168, 2048, 4},
	{"dsv3-236b", 160, 6, 5120, 1536, 0},
}

// Names is in the order that tables show.
func Names() (names []string) {
	for _, m := range all {
		names = append(names, m.Name)
	}
	return names
}

// Find takes one of Names.
func Find(name string) Model { return all[slices.Index(Names(), name)] }
