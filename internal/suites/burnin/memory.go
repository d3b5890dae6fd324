package burnin

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/burnin/results"
)

// This file has the burn-in's memory test.
// Each iteration checks a pattern in most of the device's memory, and writes the next over it.

const (
	// bytesPerThread keeps a pass over the host's memory to a fraction of a second.
	bytesPerThread  = 128 << 20
	minTestedBytes  = 32 << 20
	testedAlignment = 1 << 20
)

// testedBytes returns how much memory the memory test covers. before is the device before the burn-in allocated anything.
// free is the bytes that are free now, and ownMemory says that the device has memory apart from the host's.
func testedBytes(before device.Info, free int64, ownMemory bool) (int64, error) {
	// A tenth of a GPU's free memory is left for the driver, which loads code as it is needed.
	bytes := free / 10 * 9
	if !ownMemory {
		bytes = min(free/4, max(int64(before.Threads)*bytesPerThread, 4*before.LastCacheBytes()))
	}
	// A pattern that fits in a cache would not test the memory.
	tooSmall := bytes < max(minTestedBytes, before.LastCacheBytes())
	heldByOthers := ownMemory && before.FreeBytes < before.MemoryBytes/2
	if tooSmall || heldByOthers {
		return 0, fmt.Errorf("short of memory: only %s of %s is free; something else may be using it",
			human.SI(float64(before.FreeBytes), "B"), human.SI(float64(before.MemoryBytes), "B"))
	}
	return bytes / testedAlignment * testedAlignment, nil
}

// patternAt returns the pattern that an iteration expects to find.
// Each odd iteration has a new pattern, and the next has its complement, so that every bit is tested as 0 and as 1.
func patternAt(seed uint64, iteration int64) device.MemoryPattern {
	pattern := device.MemoryPattern{Key: device.Hash(seed, uint64(iteration+1)/2)}
	if iteration%2 == 0 {
		pattern.Invert = math.MaxUint64
	}
	return pattern
}

// prepareMemoryTest sets up the memory load. Each iteration checks one pattern as it writes the next over it.
func (r *runner) prepareMemoryTest(dev device.Info, ownMemory bool) workloadInfo {
	bytes, err := testedBytes(dev, r.Device.Info().FreeBytes, ownMemory)
	if err != nil {
		return failedWorkload(err)
	}
	memory := r.Poisoned(device.U64, bytes/8)
	if r.Err != nil {
		return failedWorkload(fmt.Errorf("short of memory: %w", r.Err))
	}
	if info := r.writeFirstPattern(memory, r.Seed); info.Status != record.OK {
		return info
	}
	r.addWorkload(results.BurnMemory, func(iteration int64) error {
		return r.checker.Overwrite(iteration, memory, patternAt(r.Seed, iteration), patternAt(r.Seed, iteration+1))
	})
	info := workloadInfo{Status: record.OK, Bytes: bytes, Work: 2 * float64(bytes)}
	if bytes < 2*dev.LastCacheBytes() {
		info.Warnings = []string{"so little memory is free that the pattern may stay in the cache"}
	}
	return info
}

// writeFirstPattern writes iteration 1's pattern over poisoned memory, which also proves that the check sees every word.
func (r *runner) writeFirstPattern(memory device.Buffer, seed uint64) workloadInfo {
	if err := r.checker.Overwrite(0, memory, patternAt(seed, 0), patternAt(seed, 1)); err != nil {
		return failedWorkload(err)
	}
	found, err := r.checker.Mismatches()
	if err != nil {
		return failedWorkload(err)
	}
	if found.Words < memory.Len()-1 { // a pattern may have one word that is all ones
		reason := fmt.Sprintf("the check found only %d of %d words that were made wrong to test it", found.Words, memory.Len())
		return workloadInfo{Status: record.Wrong, Reason: reason}
	}
	return workloadInfo{Status: record.OK}
}
