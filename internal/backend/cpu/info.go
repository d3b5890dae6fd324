package cpu

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

func (d *cpuDevice) Info() device.Info {
	info := d.describe(d.isa.Name)
	info.ClockMHz = clockMHz()
	info.Warnings = slices.Clone(d.warnings)
	info.Facts["pinned"] = strconv.FormatBool(inventory.CanPin && d.pool.PinError() == nil)
	info.Facts["clock"] = "measured on one core with scalar code; it may be lower with every core on vectors"
	for _, l := range d.levels {
		info.Caches = append(info.Caches, device.Cache{Level: l.name, Bytes: int64(l.total)})
	}
	pipes := simd.FMAPipes(d.isa)
	if pipes > 0 {
		info.Facts["fma_pipes"] = fmt.Sprintf("%d × %d bits a core, assumed", pipes, 8*d.isa.VectorBytes)
	}
	if d.bf16Tile != nil {
		info.Facts["bf16"] = d.bf16Tile.Name
	}
	for _, dtype := range floats {
		perClock := 2 * pipes * d.cpus.Cores() * d.isa.VectorBytes / int(dtype.Size())
		info.Arithmetic = append(info.Arithmetic, device.Arithmetic{Unit: device.FMA, DType: dtype, FLOPsPerClock: float64(perClock)})
	}
	if err := d.pool.PinError(); err != nil {
		info.Warnings = append(info.Warnings, fmt.Sprintf("threads could not be pinned (%v), so CPU results may be noisy", err))
	}
	return info
}

// cpuModel is read once, as /proc/cpuinfo interrupts every core for its frequency.
var cpuModel = sync.OnceValue(func() string { return inventory.CPUModel(systemRoot) })

// clockMHz measures the core clock by timing a chain of dependent instructions.
// Interruptions only slow it, so the best round is the clock.
var clockMHz = sync.OnceValue(func() float64 {
	const rounds, links = 250, 1 << 13
	best := time.Duration(math.MaxInt64)
	for round := range uint64(rounds) {
		start := time.Now()
		runtime.KeepAlive(chain(links, round, ^round))
		best = min(best, time.Since(start))
	}
	if best <= 0 {
		return 0
	}
	return math.Round(links * clocksPerLink / best.Seconds() / 1e6)
})

// clocksPerLink is the number of one-clock operations in each iteration of chain.
const clocksPerLink = 8

// chain runs a sequence of dependent operations that take one clock each. It alternates XOR and addition of registers, since recent
// cores merge a run of constant additions.
//
//go:noinline
func chain(links int, a, b uint64) (x uint64) {
	for range links {
		x = (x ^ a) + b
		x = (x ^ a) + b
		x = (x ^ a) + b
		x = (x ^ a) + b
	}
	return x
}
