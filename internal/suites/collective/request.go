// Package collective times and verifies collective operations, over NCCL or over the CPU's own links.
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

// Splits by place. Any other is in nccl-tests' arithmetic.
const (
	ByNode = "node"
	ByRail = "rail"
)

// An Average turns the ranks' times for one sample into one. The numbers are nccl-tests' own.
type Average int

const (
	OfRankZero Average = iota
	Mean
	Shortest
	Longest
)

// EveryRoot asks for each rank in turn.
const EveryRoot = -1

// A Request is what the user asked for.
type Request struct {
	Placement
	Operations []device.Operation
	Sweep
	// EveryType passes over the types that the devices lack, where DTypes would be refused.
	DTypes     []device.DType
	EveryType  bool
	Reductions []device.Reduction
	Root       int
	Average    Average
	// Checks is how many checked runs come before the timed ones. 0 verifies nothing.
	Checks int
	Pace   measure.Pace
	Seed   uint64
	// MinBusBW is the least GB/s that passes, by size.
	MinBusBW map[int64]float64
	// Optional leaves out the sizes that are empty or do not fit, where they would be run or refused.
	Optional bool
}

// A Placement says where the ranks are. Its zero value is every GPU, or the CPU where there is none.
type Placement struct {
	// Kind is device.CPU or device.CUDA. GPUs, if any, are the only devices to use, and FirstGPU skips some.
	Kind     string
	GPUs     []string
	FirstGPU int
	// Ranks counts over the job, and PerProcess is -g.
	Ranks, PerProcess int
	Transport, Split  string
	// Interface carries the traffic between nodes.
	Interface string
	// Replays is -G.
	Replays int
}

// A Sweep is the sizes, in bytes. Its zero value is each operation's usual size.
type Sweep struct{ Min, Max, Step, Factor int64 }

// NewRequest has the defaults of `collective`.
func NewRequest(operations ...device.Operation) Request {
	return Request{
		Operations: operations, DTypes: []device.DType{device.F32}, Reductions: []device.Reduction{device.Sum}, Average: Longest, Checks: 1,
		Pace: measure.Pace{WarmupCalls: 1, Budget: 100 * time.Millisecond}, Seed: 1,
	}
}

// Everyday is the suite's part of `run`, on one kind of device.
func Everyday(kind string, quick bool) Request {
	r := NewRequest(device.AllReduce, device.AllToAll)
	r.Kind, r.Optional, r.Pace.Budget = kind, true, 30*time.Millisecond
	if r.Sweep = (Sweep{Min: 8, Max: 16 << 20, Factor: 8}); kind == device.CUDA && !quick {
		r.Max = 1 << 30
	} else if kind == device.CPU && quick {
		r.Max = 2 << 20
	}
	if quick {
		r.Operations, r.Pace.Budget = r.Operations[:1], 0
	}
	return r
}

const (
	usualBytes = 32 << 20
	// usualAllReduce is no multiple of any vector, segment or rank count, so that every tail is exercised.
	usualAllReduce = 4 * (4<<20 + 611)
	maxSizes       = 10000
)

// sizes gives a bound that is left out nccl-tests' default, unless that would cross the other.
func (s Sweep) sizes(operation device.Operation) (sizes []int64, err error) {
	if s.Min == 0 && s.Max == 0 && operation == device.AllReduce {
		return []int64{usualAllReduce}, nil
	}
	first := cmp.Or(s.Min, min(usualBytes, cmp.Or(s.Max, usualBytes)))
	last := cmp.Or(s.Max, max(usualBytes, first))
	if first > last {
		return nil, suite.BadInputf("-b, %d bytes, is above -e, %d bytes", first, last)
	}
	for size := first; size <= last; {
		if sizes = append(sizes, size); len(sizes) > maxSizes {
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

// Resolve refuses flags that contradict each other. It needs no device, so the caller can refuse before it starts one.
func (r Request) Resolve() (Request, error) {
	if _, err := r.sizes(r.Operations[0]); err != nil {
		return r, err
	}
	if r.Transport != "" && r.Kind == device.CUDA {
		return r, suite.BadInputf("--transport applies to the CPU, which --device leaves out; NCCL chooses its own")
	} else if r.Transport != "" {
		r.Kind = device.CPU
	}
	if r.Kind == "" && (r.PerProcess > 0 || r.Replays > 0) {
		r.Kind = device.CUDA
	}
	switch {
	case r.Kind == device.CPU && r.Replays > 0:
		return r, suite.BadInputf("-G replays a CUDA graph, and the ranks are on the CPU")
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
