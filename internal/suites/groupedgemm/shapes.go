package groupedgemm

import (
	"cmp"
	"fmt"
	"math"

	"ridgeline/internal/models"
	"ridgeline/internal/suite"
)

const (
	// maxSide is the largest M, N or K. It keeps row numbers within 32 bits, with room for a tile past the edge.
	maxSide   = math.MaxInt32 - 1024
	maxGroups = 1 << 16
)

// A Shape is the size of a grouped GEMM of G groups. The activations A are M × K, where M counts the rows of all groups together,
// and the weights W are G × N × K.
type Shape struct{ M, N, K, G int64 }

// String formats the shape as --shape takes it.
func (s Shape) String() string { return fmt.Sprintf("%d,%d,%d,%d", s.M, s.N, s.K, s.G) }

// A Layer is a shape, with the model and the parallelism that it was derived from, if any.
type Layer struct {
	Shape
	Model      string
	EP, Tokens int64
	Projection string
	// Full is the original shape of a layer that was scaled down for a CPU, and otherwise zero.
	Full Shape
}

type model struct{ models.Model }

// presets has two shapes (M, N, K) for each model: those of torchao's grouped GEMM benchmarks.
var presets = map[string][2][3]int64{
	"llama4-16e": {{16384, 8192, 5120}, {128000, 8192, 5120}},
	defaultModel: {{16384, 2048, 7168}, {128000, 2048, 7168}},
	"dsv3-236b":  {{16640, 5120, 1536}, {128000, 1536, 5120}},
}

// defaultModel is the model for `run`, and for --ep without --model.
const defaultModel = "dsv3-671b"

func findModel(name string) model { return model{models.Find(name)} }

// A model without presets is measured with defaultTokens, at the largest EP up to defaultEP that divides its experts.
const (
	defaultEP     = 8
	defaultTokens = 4096
)

// hasPresets reports whether the model is a built-in one with preset shapes. A user's config.json of the same name has none.
func (m model) hasPresets() bool {
	_, named := presets[m.Name]
	return named && m.Model == models.Find(m.Name)
}

// layers returns the model's shapes at each degree of expert parallelism. With no degree given, it returns the presets, if any.
func (m model) layers(eps []int64, tokens int64) (layers []Layer, err error) {
	if len(eps) == 0 && m.hasPresets() {
		return m.presetLayers(1, 2, 4, 8), nil
	}
	if len(eps) == 0 {
		ep := int64(defaultEP)
		for m.Experts%ep != 0 {
			ep--
		}
		eps = []int64{ep}
		tokens = defaultTokens
	}
	for _, ep := range eps {
		derived, err := m.derivedLayers(ep, tokens)
		if err != nil {
			return nil, err
		}
		layers = append(layers, derived...)
	}
	return layers, nil
}

func (m model) presetLayers(groups ...int64) (layers []Layer) {
	for _, p := range presets[m.Name] {
		for _, g := range groups {
			layers = append(layers, Layer{Shape: Shape{M: p[0], N: p[1], K: p[2], G: g}, Model: m.Name})
		}
	}
	return layers
}

// derivedLayers returns the up and down projections of one rank's share of the experts.
// It assumes balanced routing, in which a rank receives as many rows as it sends.
func (m model) derivedLayers(ep, tokens int64) ([]Layer, error) {
	name := cmp.Or(m.Name, "the layer")
	if m.Experts%ep != 0 {
		return nil, suite.BadInputf("--ep must divide the %d experts of %s, and %d does not", m.Experts, name, ep)
	}
	if tokens > maxSide/m.TopK {
		return nil, suite.BadInputf("--tokens can be at most %d for %s", maxSide/m.TopK, name)
	}
	rows := tokens * m.TopK
	groups := m.Experts / ep
	up := Layer{Model: m.Name, EP: ep, Tokens: tokens, Projection: "up_gate"}
	up.Shape = Shape{M: rows, N: m.Inner, K: m.Hidden, G: groups}
	down := Layer{Model: m.Name, EP: ep, Tokens: tokens, Projection: "down"}
	down.Shape = Shape{M: rows, N: m.Hidden, K: m.Inner, G: groups}
	return []Layer{up, down}, nil
}

// scaledDown shrinks the layer to a fraction of a second's work for a small CPU.
// N and K stay multiples of the recipes' block of 32, and M stays large enough for every group to have rows.
func (l Layer) scaledDown() Layer {
	const rowDivisor, sideDivisor, maxRows = 64, 32, 2048
	// shrink divides a side, and rounds it up to a multiple of alignment.
	shrink := func(side, by int64) int64 { return (side + by*alignment - 1) / (by * alignment) * alignment }
	l.Full = l.Shape
	rows := min(shrink(l.M, rowDivisor), maxRows)
	l.M = min(l.M, max(rows, alignment*l.G))
	l.N = shrink(l.N, sideDivisor)
	l.K = shrink(l.K, sideDivisor)
	return l
}
