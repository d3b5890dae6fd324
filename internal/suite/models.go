package suite

import "slices"

// A Model is the published shape of a mixture of experts.
type Model struct {
	Name string
	// Experts are the routed ones, and Inner is the width of one.
	Experts, TopK, Hidden, Inner int64
	// MaxNodes, if above 0, is how many nodes a token's experts may be on.
	MaxNodes int
}

var models = []Model{
	{"llama4-16e", 16, 1, 5120, 8192, 0},
	{"dsv3-671b", 256, 8, 7168, 2048, 4},
	{"dsv3-236b", 160, 6, 5120, 1536, 0},
}

// ModelNames is in the order that tables show.
func ModelNames() (names []string) {
	for _, m := range models {
		names = append(names, m.Name)
	}
	return names
}

// FindModel takes one of ModelNames.
func FindModel(name string) Model { return models[slices.Index(ModelNames(), name)] }
