package cpu

import "ridgeline/internal/device"

// This file measures memory latency with a pointer chase. The chain is a linked list with one link in each cache line, and a walker is
// a position in it.

var pointerChaseSolver = solver{dtypes: []device.DType{device.I32}, tunedOnly: true, bind: forProblem(bindPointerChase)}

// walkersInFlight is about how many misses a core can have in flight.
const walkersInFlight = 16

func bindPointerChase(d *cpuDevice, p device.PointerChase, _ device.Impl) (*device.Kernel, error) {
	if p.Shared {
		return nil, device.Unsupportedf("the CPU has no shared memory")
	}
	var o operands
	chain := operand[uint32](&o, "Chain", p.Chain, p.Lines, cacheLine/4)
	at := operand[uint32](&o, "At", p.At, lengthOf(p.At))
	if o.err != nil {
		return nil, o.err
	}
	return &device.Kernel{Launch: d.launcher(func(thread int) {
		switch {
		case thread > 0:
		case len(at) == 1:
			at[0] = chase(chain, at[0], p.Steps)
		default:
			for first := 0; first < len(at); first += walkersInFlight {
				chaseInterleaved(chain, at[first:min(first+walkersInFlight, len(at))], p.Steps)
			}
		}
	})}, nil
}

// chase follows a chain for steps links. It stops at a link that leaves the chain, and the caller's check of the final position then
// fails.
func chase(chain []uint32, from uint32, steps int64) uint32 {
	at := uint(from)
	for ; steps > 0 && at < uint(len(chain)); steps-- {
		at = uint(chain[at])
	}
	return uint32(at)
}

// chaseInterleaved advances several walkers together, so that their misses overlap.
func chaseInterleaved(chain, walkers []uint32, steps int64) {
	for range steps {
		for i, at := range walkers {
			if uint(at) < uint(len(chain)) {
				walkers[i] = chain[at]
			}
		}
	}
}
