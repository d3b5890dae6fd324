// Package collective is the suite that times and verifies collective operations, as nccl-tests does: over NCCL on GPUs,
// or over shared memory and TCP on CPUs.
package collective

import (
	"cmp"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/measure"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

// Transports of CPU ranks.
const (
	SharedMemory = placement.SharedMemory
	TCP          = placement.TCP
)

// These values of --split group the ranks by where they are. Any other value is an expression, as in NCCL_TESTS_SPLIT.
const (
	ByNode = "node"
	ByRail = "rail"
)

// An Average says how the ranks' times for one sample are combined. The values are those of nccl-tests' -a.
type Average int

const (
	OfRankZero Average = iota
	Mean
	Shortest
	Longest
)

// EveryRoot, as a request's Root, makes each rank the root in turn.
const EveryRoot = -1

// A Request is what the user asked for.
type Request struct {
	Placement
	Operations []device.Operation
	Sweep
	// With EveryType, those of DTypes that the devices lack are skipped. Without it they are refused.
	DTypes     []device.DType
	EveryType  bool
	Reductions []device.Reduction
	Root       int
	Average    Average
	// Checks is how many checked runs come before the timed ones. 0 verifies nothing.
	Checks int
	// Cycles is how many times the sweep runs. 0 is as often as maxCases allows.
	Cycles int
	Pace   measure.LockstepConfig
	Seed   uint64
	// MinBusBW is the least GB/s that passes, by size.
	MinBusBW map[int64]float64
	// Optional skips the sizes that round down to nothing, or that do not fit in memory.
	// Without it, an empty size is run, and one that does not fit is refused.
	Optional bool
}

// A Placement says where the ranks are. Its zero value is every GPU, or the CPU where there is none.
type Placement struct {
	// Kind is the backend's name, or "" for the default. GPUs, if any, are the only devices to use, and FirstGPU skips the first
	// few.
	Kind     string
	GPUs     []string
	FirstGPU int
	// Ranks is the number of ranks in the whole job. PerProcess is the number in each process, as with -g.
	Ranks, PerProcess int
	Transport, Split  string
	// Interface carries the traffic between nodes.
	Interface string
	// Replays is nccl-tests' -G: how many times a CUDA graph of the calls is launched, or 0 for no graph.
	Replays int
	// Registration is nccl-tests' -R.
	Registration device.Registration
}

// A Sweep is the message sizes in bytes, as nccl-tests' -b, -e, -i and -f. Its zero value is each operation's default size.
type Sweep struct{ Min, Max, Step, Factor int64 }

// NewRequest returns a request with the defaults of the collective command.
func NewRequest(operations ...device.Operation) Request {
	return Request{
		Operations: operations,
		DTypes:     []device.DType{device.F32},
		Reductions: []device.Reduction{device.Sum},
		Average:    Longest,
		Checks:     1,
		Cycles:     1,
		Pace:       measure.LockstepConfig{WarmupCalls: 1, Budget: 100 * time.Millisecond},
		Seed:       1,
	}
}

// PresetRequest returns the request that `ridgeline run` makes, on one kind of device.
func PresetRequest(kind string, quick bool) Request {
	r := NewRequest(device.AllReduce, device.AllToAll)
	r.Kind = kind
	r.Optional = true
	r.Pace.Budget = 30 * time.Millisecond
	r.Sweep = Sweep{Min: 8, Max: 16 << 20, Factor: 8}
	class := device.ClassOf(kind)
	if class == device.ClassGPU && !quick {
		r.Max = 1 << 30
	} else if class == device.ClassCPU && quick {
		r.Max = 2 << 20
	}
	if quick {
		r.Operations = r.Operations[:1]
		r.Pace.Budget = 0
	}
	return r
}

const (
	defaultBytes = 32 << 20
	// defaultAllReduceBytes is no multiple of any vector, segment or rank count, so that every tail is exercised.
	defaultAllReduceBytes = 4 * (4<<20 + 611)
	maxSizes              = 10000
)

// sizes lists the sweep's sizes. A bound that is left out takes nccl-tests' default, unless that would cross the other bound.
func (s Sweep) sizes(operation device.Operation) (sizes []int64, err error) {
	if s.Min == 0 && s.Max == 0 && operation == device.AllReduce {
		return []int64{defaultAllReduceBytes}, nil
	}
	first := cmp.Or(s.Min, min(defaultBytes, cmp.Or(s.Max, defaultBytes)))
	last := cmp.Or(s.Max, max(defaultBytes, first))
	if first > last {
		return nil, suite.BadInputf("-b, %d bytes, is above -e, %d bytes", first, last)
	}
	for size := first; size <= last; {
		sizes = append(sizes, size)
		if len(sizes) > maxSizes {
			return nil, suite.BadInputf("the sweep has more than %d sizes; raise -i, or give -f 2", maxSizes)
		}
		if s.Factor <= 1 {
			size += cmp.Or(s.Step, 1<<20)
		} else if size <= last/s.Factor {
			size *= s.Factor
		} else {
			break
		}
	}
	return sizes, nil
}

// Resolve refuses flags that contradict each other, and fills in the kind of device that they imply. It needs no device.
func (r Request) Resolve() (Request, error) {
	if _, err := r.sizes(r.Operations[0]); err != nil {
		return r, err
	}
	if r.Transport != "" && device.ClassOf(r.Kind) == device.ClassGPU {
		return r, suite.BadInputf("--transport applies to the CPU, which --device leaves out; NCCL chooses its own")
	}
	if r.Transport != "" {
		r.Kind = device.CPU
	}
	if r.Kind == "" && (r.PerProcess > 0 || r.Replays > 0 || r.Registration != device.Unregistered) {
		r.Kind = device.CUDA
	}
	switch {
	case r.Kind == device.CPU && r.Replays > 0:
		return r, suite.BadInputf("-G replays a CUDA graph, and the ranks are on the CPU")
	case r.Kind == device.CPU && r.Registration != device.Unregistered:
		return r, suite.BadInputf("-R registers buffers with NCCL, and the ranks are on the CPU")
	case r.Kind == device.CPU && r.Ranks > 0 && r.PerProcess > 0:
		return r, suite.BadInputf("on the CPU, -g and --ranks both count the ranks; give one")
	case r.PerProcess > 0 && r.Ranks%r.PerProcess != 0:
		return r, suite.BadInputf("--ranks %d is not a multiple of -g %d", r.Ranks, r.PerProcess)
	}
	if r.Split != "" && r.Split != ByNode && r.Split != ByRail {
		split, err := nccltests.ParseSplit(r.Split)
		if err != nil {
			return r, suite.BadInputf("the split is neither node nor rail, and %w", err)
		}
		r.Split = split.String()
	}
	return r, nil
}
