package burnin

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

const (
	// bytesPerThread keeps a pass over the host's memory to a fraction of a second.
	bytesPerThread = 128 << 20
	leastTested    = 32 << 20
	testedGrain    = 1 << 20
)

// testedBytes takes the device as it was before the burn-in held anything, and what is free now.
func testedBytes(device device.Info, free int64, ownMemory bool) (int64, error) {
	// The rest of a GPU's is for the driver, which loads code as it is needed.
	bytes := free / 10 * 9
	if !ownMemory {
		bytes = min(free/4, max(int64(device.Threads)*bytesPerThread, 4*device.LastCacheBytes()))
	}
	// A pattern that fits in a cache would not test the memory.
	if bytes < max(leastTested, device.LastCacheBytes()) || ownMemory && device.FreeBytes < device.MemoryBytes/2 {
		return 0, fmt.Errorf("short of memory: only %s of %s is free; something else may be using it",
			human.SI(float64(device.FreeBytes), "B"), human.SI(float64(device.MemoryBytes), "B"))
	}
	return bytes / testedGrain * testedGrain, nil
}

// weave is what an iteration expects to find: a new pattern in the odd ones, and its complement in the next.
func weave(seed uint64, iteration int64) device.MemoryPattern {
	w := device.MemoryPattern{Key: device.Hash(seed, uint64(iteration+1)/2)}
	if iteration%2 == 0 {
		w.Invert = math.MaxUint64
	}
	return w
}

func (f *furnace) layPattern(dev device.Info, ownMemory bool) fuel {
	bytes, err := testedBytes(dev, f.Device.Info().FreeBytes, ownMemory)
	if err != nil {
		return unfit(err)
	}
	ready := fuel{Status: record.OK}
	if bytes < 2*dev.LastCacheBytes() {
		ready.Warnings = []string{"so little memory is free that the pattern may stay in the cache"}
	}
	memory := f.Poisoned(device.U64, bytes/8)
	if f.Err != nil {
		return unfit(fmt.Errorf("short of memory: %w", f.Err))
	}
	overwrite := func(iteration int64) error {
		return f.inspector.Overwrite(iteration, memory, weave(f.Seed, iteration), weave(f.Seed, iteration+1))
	}
	// Iteration 0 lays the first pattern over poison, so it also proves that the check sees every word.
	if err := overwrite(0); err != nil {
		return unfit(err)
	}
	if flaws, err := f.inspector.Mismatches(); err != nil {
		return unfit(err)
	} else if flaws.Words < memory.Len()-1 { // a pattern may have one word that is all ones
		return fuel{Status: record.Wrong, Reason: fmt.Sprintf("the check found only %d of %d words that were made wrong to test it", flaws.Words, memory.Len())}
	}
	f.kindle(record.BurnMemory, overwrite)
	ready.Bytes, ready.Work = bytes, 2*float64(bytes)
	return ready
}
