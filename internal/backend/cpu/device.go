// Package cpu is the backend for the host's CPUs. It implements package device's problems on a pool of pinned threads,
// with the inner loops of package simd.
package cpu

import (
	"fmt"
	"os"
	"time"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

// isaVariable is the environment variable that forces an instruction set.
const isaVariable = "RIDGELINE_CPU_ISA"

const cacheLine = 64

// A cpuDevice is a device.Device made of a pool of pinned threads.
type cpuDevice struct {
	machine
	isa      *simd.ISA
	bf16Tile *simd.BF16Tile // nil where bf16 is converted to f32 to be multiplied
	pool     *pool.Pool
	threads  int
	sweep    *mapping // the memory that Flush reads, on a CPU with no instruction that flushes a cache line
}

// Open returns the CPU as a device with the given number of threads.
// 0 means every CPU in the affinity mask, up to a cgroup's quota.
func Open(threads int) (device.Device, error) {
	isa, err := selectISA()
	if err != nil {
		return nil, err
	}
	m, err := selectCPUs(systemRoot, inventory.Affinity(), threads)
	if err != nil {
		return nil, err
	}
	return newDevice(m, isa), nil
}

func selectISA() (*simd.ISA, error) {
	isa, err := simd.Lookup(os.Getenv(isaVariable))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", isaVariable, err)
	}
	return isa, nil
}

func newDevice(m machine, isa *simd.ISA) *cpuDevice {
	return &cpuDevice{machine: m, isa: isa, bf16Tile: simd.BestBF16Tile(isa), pool: pool.New(m.cpus.IDs()), threads: len(m.cpus)}
}

func (d *cpuDevice) Time(launch func() error, calls int) (time.Duration, error) {
	return d.pool.Time(func() error {
		for range calls {
			if err := launch(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *cpuDevice) Close() {
	d.pool.Close()
	d.sweep.free()
}

// launcher returns a Kernel.Launch that runs the job on the pool.
func (d *cpuDevice) launcher(job pool.Job) func() error {
	return func() error { return d.pool.Launch(job) }
}

// split returns a job that divides [0, n) among the threads, at multiples of grain, and calls work on each range that is not empty.
func (d *cpuDevice) split(n, grain int, work func(lo, hi int)) pool.Job {
	shares := make([][2]int, d.threads)
	for thread := range shares {
		shares[thread][0], shares[thread][1] = pool.Share(n, grain, thread, d.threads)
	}
	return func(thread int) {
		lo, hi := shares[thread][0], shares[thread][1]
		if lo < hi {
			work(lo, hi)
		}
	}
}

func ceilDiv(n, by int) int   { return (n + by - 1) / by }
func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }
