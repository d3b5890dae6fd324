package cpu

import "ridgeline/internal/device"

var walkSolver = solver{dtypes: []device.DType{device.I32}, tunedOnly: true, bind: only(bindWalk)}

// abreast is about how many misses a core can have in flight.
const abreast = 16

func bindWalk(d *cpuDevice, p device.Walk, _ device.Impl) (*device.Kernel, error) {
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
			at[0] = follow(chain, at[0], p.Steps)
		default:
			for first := 0; first < len(at); first += abreast {
				followAll(chain, at[first:min(first+abreast, len(at))], p.Steps)
			}
		}
	})}, nil
}

// follow stops at a link that leaves the chain, which the check of the walk's end then shows.
func follow(chain []uint32, from uint32, steps int64) uint32 {
	at := uint(from)
	for ; steps > 0 && at < uint(len(chain)); steps-- {
		at = uint(chain[at])
	}
	return uint32(at)
}

func followAll(chain, walkers []uint32, steps int64) {
	for range steps {
		for i, at := range walkers {
			if uint(at) < uint(len(chain)) {
				walkers[i] = chain[at]
			}
		}
	}
}
