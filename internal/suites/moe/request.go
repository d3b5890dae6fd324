// Package moe times and verifies the dispatch of tokens to their experts and the combining of the outputs, beside a dense
// all-to-all. Its shapes and byte counts follow pplx-kernels' benchmark.
package moe

import (
	"cmp"
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/models"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
)

// Limits of a request, which keep every size within 63 bits.
const (
	MaxTokens = 1 << 20
	MaxHidden = 1 << 20
)

// A Request is what the user asked for.
type Request struct {
	expertjob.Options
	// EPs are the degrees of expert parallelism, each run by a job of its own. DP is that of data parallelism, or 0 for DP = EP.
	EPs []int
	DP  int
	// Shape's fields, where they are not 0, replace those of the models, or of a default shape.
	Shape
	Models []models.Model
	Tokens []int
	// In, Expert and Out are the types of the tokens, the experts' outputs and the combined result. Expert defaults to Out.
	In, Expert, Out device.DType
	Routing         string
	MaxNodes        int
	// Capacity, if above 0, is an expert's room as a multiple of the mean rows.
	Capacity float64
	Graph    bool
	// Budget and TailBudget are measure.Caller's. The second is for dispatch and combine alone.
	Budget, TailBudget time.Duration
	// Optional runs only the largest degree, and skips a case that does not fit in memory. Without it such a case is refused.
	Optional bool
	// NoVendors leaves out NVSHMEM's baseline, and NCCL's unless dispatch needs NCCL anyway. They take a second to start.
	NoVendors bool
}

// A Placement says where the ranks are.
type Placement = expertjob.Placement

// A Shape is a layer's count of experts, the experts that each token goes to, and the elements in a token.
type Shape struct{ Experts, TopK, Hidden int }

// The defaults are those of pplx-kernels' benchmark: each shape at each count of tokens.
var (
	defaultShapes = []Shape{{Experts: 64, TopK: 6, Hidden: 2048}, {Experts: 256, TopK: 8, Hidden: 7168}}
	defaultTokens = []int{1, 4, 8, 16, 32, 64, 128}
)

// NewRequest returns a request with the defaults of the moe command.
func NewRequest() Request {
	return Request{
		Options:    expertjob.NewOptions(),
		In:         device.E4M3,
		Out:        device.BF16,
		Routing:    expertjob.Uniform,
		Budget:     200 * time.Millisecond,
		TailBudget: 5 * time.Second,
	}
}

// PresetRequest returns the request that `ridgeline run` makes, on one kind of device.
func PresetRequest(kind string, quick bool) Request {
	r := NewRequest()
	r.Kind = kind
	r.Optional = true
	r.Shape = defaultShapes[0]
	r.Tokens = []int{1, 16, 128}
	r.Budget = 30 * time.Millisecond
	r.TailBudget = 200 * time.Millisecond
	if quick {
		r.Tokens = r.Tokens[:2]
		r.Budget = 0
		r.TailBudget = 0
		r.NoVendors = true
	} else if device.ClassOf(kind) == device.ClassGPU {
		r.Shape = defaultShapes[1]
	}
	return r
}

// A preset is a shape, and where it came from.
type preset struct {
	Shape
	model    string
	maxNodes int
}

// withDefaults fills the shape's zero fields from base.
func (s Shape) withDefaults(base Shape) Shape {
	return Shape{Experts: cmp.Or(s.Experts, base.Experts), TopK: cmp.Or(s.TopK, base.TopK), Hidden: cmp.Or(s.Hidden, base.Hidden)}
}

// presets returns the shapes to run: the models', else one made from the given sizes, else the default ones.
func (r Request) presets() (presets []preset) {
	for _, m := range r.Models {
		own := Shape{Experts: int(m.Experts), TopK: int(m.TopK), Hidden: int(m.Hidden)}
		p := preset{Shape: r.withDefaults(own), maxNodes: cmp.Or(r.MaxNodes, m.MaxNodes)}
		if p.Shape == own {
			p.model = m.Name
		}
		if !slices.Contains(presets, p) {
			presets = append(presets, p)
		}
	}
	if len(r.Models) > 0 {
		return presets
	}
	if r.Shape == (Shape{}) {
		for _, s := range defaultShapes {
			presets = append(presets, preset{Shape: s, maxNodes: r.MaxNodes})
		}
		return presets
	}
	// The sizes that are not given come from the first default shape that agrees with the rest, or else from the last.
	base := defaultShapes[len(defaultShapes)-1]
	if i := slices.IndexFunc(defaultShapes, func(s Shape) bool { return r.withDefaults(s) == s }); i >= 0 {
		base = defaultShapes[i]
	}
	return []preset{{Shape: r.withDefaults(base), maxNodes: r.MaxNodes}}
}

// Resolve refuses flags that contradict each other. It needs no device, so the caller can refuse before it starts one.
func (r Request) Resolve() (Request, error) {
	r.Expert = cmp.Or(r.Expert, r.Out)
	if len(r.Tokens) == 0 {
		r.Tokens = defaultTokens
	}
	if err := r.ResolveKind(); err != nil {
		return r, err
	}
	if r.Graph {
		r.Kind = cmp.Or(r.Kind, device.CUDA)
		if r.Kind == device.CPU {
			return r, suite.BadInputf("--graph replays a CUDA graph, and the ranks are on the CPU")
		}
	}
	for _, p := range r.presets() {
		if p.Experts > device.MaxExperts || p.TopK > device.MaxTopK {
			return r, suite.BadInputf("%s has %d experts and a top-k of %d, and the limits are %d and %d",
				cmp.Or(p.model, "the model"), p.Experts, p.TopK, device.MaxExperts, device.MaxTopK)
		}
		if p.TopK > p.Experts {
			return r, suite.BadInputf("--top-k %d is above the %d experts, and a token's experts are distinct", p.TopK, p.Experts)
		}
		for _, dtype := range []device.DType{r.In, r.Expert, r.Out} {
			if bytes := int64(p.Hidden) * dtype.Size(); bytes%device.RowAlign != 0 {
				return r, suite.BadInputf("--hidden %d makes a row of %s %d bytes, which is no multiple of %d",
					p.Hidden, dtype, bytes, device.RowAlign)
			}
		}
	}
	return r, r.checkEPs()
}
