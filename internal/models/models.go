// Package models has the published shapes of some mixture-of-experts (MoE) models.
package models

import "slices"

// A Model is the shape of one model's MoE layer.
type Model struct {
	Name string
	// Experts counts the routed experts, and TopK those that each token goes to. Hidden is the model's hidden size, and Inner
	// the intermediate size of one expert.
	Experts, TopK, Hidden, Inner int64
	// MaxNodes, if above 0, is how many nodes a token's experts may be on.
	MaxNodes int
}

var all = []Model{
	{Name: "llama4-16e", Experts: 16, TopK: 1, Hidden: 5120, Inner: 8192},
	{Name: "dsv3-671b", Experts: 256, TopK: 8, Hidden: 7168, Inner: 2048, MaxNodes: 4},
	{Name: "dsv3-236b", Experts: 160, TopK: 6, Hidden: 5120, Inner: 1536},
}

// Names lists the models in the order that tables show.
func Names() (names []string) {
	for _, m := range all {
		names = append(names, m.Name)
	}
	return names
}

// Find returns the model with that name, which must be one of Names.
func Find(name string) Model { return all[slices.Index(Names(), name)] }
