package cpu

import (
	"fmt"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// Flush evicts the buffers from every cache, so that the next launch reads them from main memory.
func (d *cpuDevice) Flush(buffers []device.Buffer) error {
	if !simd.CanFlush() {
		return d.sweepCaches()
	}
	for _, operand := range buffers {
		b, ok := operand.(*buffer)
		if !ok {
			return fmt.Errorf("cannot flush a %T from the CPU's caches", operand)
		}
		if err := d.pool.Run(d.split(len(b.bytes), cacheLine, func(lo, hi int) { simd.Flush(b.bytes[lo:hi]) })); err != nil {
			return err
		}
	}
	return nil
}

// sweepCaches evicts everything from the caches by reading scratch of four times their size.
func (d *cpuDevice) sweepCaches() (err error) {
	fresh := d.sweep == nil
	if fresh {
		if d.sweep, err = newMapping(roundUp(4*d.largestCacheBytes(), cacheLine)); err != nil {
			return err
		}
	}
	memory := d.sweep.bytes
	if fresh {
		// Write the pages once. Until then they all map to one page of zeros, and reading them would evict nothing.
		if err := d.pool.Run(d.split(len(memory), cacheLine, func(lo, hi int) { clear(memory[lo:hi]) })); err != nil {
			return err
		}
	}
	return d.pool.Run(d.split(len(memory), cacheLine, func(lo, hi int) {
		var sum byte
		for i := lo; i < hi; i += cacheLine {
			sum += memory[i]
		}
		memory[lo] = sum // keeps the compiler from dropping the loads
	}))
}
