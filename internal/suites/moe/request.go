// Package moe times and verifies the dispatch of tokens to their experts and the combining of the outputs, beside a dense all-to-all.
package moe

import (
	"cmp"
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/models"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

// Transports of GPU ranks. Only the first two can be asked for.
const (
	IPC     = "ipc"
	NCCL    = "nccl"
	streams = "streams"
)

// Transports are those that can be asked for.
var Transports = []string{placement.SharedMemory, placement.TCP, IPC, NCCL}

// Limits of a request, which keep every size within 63 bits.
const (
	MaxTokens = 1 << 20
	MaxHidden = 1 << 20
)

// A Request is what the user asked for.
type Request struct {
	Placement
	// EPs are the degrees of expert parallelism, each a job of its own. DP, where it is 0, equals each.
	EPs []int
	DP  int
	// Shape's fields, where they are not 0, replace those of the models, or of a reference shape.
	Shape
	Models []string
	Tokens []int
	// Expert is Out unless it is given.
	In, Expert, Out device.DType
	Routing         string
	MaxNodes        int
	// Capacity, if above 0, is an expert's room as a multiple of the mean rows.
	Capacity float64
	Graph    bool
	Seed     uint64
	// Timeout is that of a case.
	Timeout time.Duration
	// Budget and TailBudget are measure.Caller's. The second is for dispatch and combine alone.
	Budget, TailBudget time.Duration
	// Optional takes only the largest degree, and leaves out what does not fit, where it would be refused.
	Optional bool
	// NoVendors leaves out NVSHMEM's baseline, and NCCL's unless dispatch needs NCCL anyway. They take a second to start.
	NoVendors bool
}

// A Placement says where the ranks are. Its zero value is every GPU, or the CPU where there is none.
type Placement struct {
	// Kind is device.CPU or device.CUDA, and GPUs, if any, are the only devices to use.
	Kind string
	GPUs []string
	// Ranks counts over all the sites. NodeRanks, if above 0, makes a node of every so many ranks of a host.
	Ranks, NodeRanks     int
	Transport, Interface string
}

// A Shape is E, k and H.
type Shape struct{ Experts, TopK, Hidden int }

// The reference's configurations are each shape at each count of tokens.
var (
	referenceShapes = []Shape{{64, 6, 2048}, {256, 8, 7168}}
	referenceTokens = []int{1, 4, 8, 16, 32, 64, 128}
)

// NewRequest has the defaults of `moe`.
func NewRequest() Request {
	return Request{
		In: device.E4M3, Out: device.BF16, Routing: Uniform, Seed: 1, Timeout: 10 * time.Minute, Budget: 200 * time.Millisecond, TailBudget: 5 * time.Second,
	}
}

// Everyday is the suite's part of `run`, on one kind of device.
func Everyday(kind string, quick bool) Request {
	r := NewRequest()
	r.Kind, r.Optional, r.Shape, r.Tokens = kind, true, referenceShapes[0], []int{1, 16, 128}
	if r.Budget, r.TailBudget = 30*time.Millisecond, 200*time.Millisecond; quick {
		r.Tokens, r.Budget, r.TailBudget, r.NoVendors = r.Tokens[:2], 0, 0, true
	} else if kind == device.CUDA {
		r.Shape = referenceShapes[1]
	}
	return r
}

// A preset is a shape, and where it came from.
type preset struct {
	Shape
	model    string
	maxNodes int
}

func (s Shape) over(base Shape) Shape {
	return Shape{cmp.Or(s.Experts, base.Experts), cmp.Or(s.TopK, base.TopK), cmp.Or(s.Hidden, base.Hidden)}
}

func (r Request) presets() (presets []preset) {
	for _, name := range r.Models {
		m := models.Find(name)
		own := Shape{int(m.Experts), int(m.TopK), int(m.Hidden)}
		p := preset{Shape: r.over(own), maxNodes: cmp.Or(r.MaxNodes, m.MaxNodes)}
		if p.Shape == own {
			p.model = name
		}
		if !slices.Contains(presets, p) {
			presets = append(presets, p)
		}
	}
	for i, s := range referenceShapes {
		// Sizes that are given make one shape, with the rest from the reference's that agrees with them, or from its last.
		if r.Shape == (Shape{}) && len(r.Models) == 0 || presets == nil && (r.over(s) == s || i == len(referenceShapes)-1) {
			presets = append(presets, preset{Shape: r.over(s), maxNodes: r.MaxNodes})
		}
	}
	return presets
}

// Resolve refuses flags that contradict each other. It needs no device, so the caller can refuse before it starts one.
func (r Request) Resolve() (Request, error) {
	r.Expert = cmp.Or(r.Expert, r.Out)
	if len(r.Tokens) == 0 {
		r.Tokens = referenceTokens
	}
	if r.Transport != "" {
		kind := device.CPU
		if r.Transport == IPC || r.Transport == NCCL {
			kind = device.CUDA
		}
		if r.Kind = cmp.Or(r.Kind, kind); r.Kind != kind {
			return r, suite.BadInputf("--transport %s is for ranks on %s, which --device leaves out", r.Transport, kind)
		}
	}
	if r.Graph {
		if r.Kind = cmp.Or(r.Kind, device.CUDA); r.Kind == device.CPU {
			return r, suite.BadInputf("--graph replays a CUDA graph, and the ranks are on the CPU")
		}
	}
	for _, p := range r.presets() {
		if p.TopK > p.Experts {
			return r, suite.BadInputf("--top-k %d is above the %d experts, and a token's experts are distinct", p.TopK, p.Experts)
		}
		for _, dtype := range []device.DType{r.In, r.Expert, r.Out} {
			if bytes := int64(p.Hidden) * dtype.Size(); bytes%device.RowAlign != 0 {
				return r, suite.BadInputf("--hidden %d makes a row of %s %d bytes, which is no multiple of %d", p.Hidden, dtype, bytes, device.RowAlign)
			}
		}
	}
	return r, r.checkDegrees()
}
