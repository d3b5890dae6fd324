package cpu

import (
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/measure"
)

// A monitor implements device.Monitor from sysfs and procfs.
// It keeps the last value of each of the kernel's cumulative counters, so that it can report their increases.
type monitor struct {
	sensors *inventory.Sensors
	root    string
	cpus    []int

	lastSensorRead      time.Time
	throttles, counters device.Counters
	lastCounterRead     time.Time
	waits               map[string]inventory.Wait
}

func (d *cpuDevice) Monitor() device.Monitor { return newMonitor(d.root, d.cpus.IDs()) }

func newMonitor(root string, cpus []int) *monitor {
	m := &monitor{
		sensors:   inventory.FindSensors(root, cpus),
		root:      root,
		cpus:      cpus,
		throttles: device.Counters{},
		counters:  device.Counters{},
	}
	m.ReadSensors()
	m.HealthCounters()
	return m
}

func (*monitor) Close() {}

// ReadSensors gives the mean power, and any throttling, since it was last called.
func (m *monitor) ReadSensors() (r measure.Reading) {
	r.ClockMHz, _ = m.sensors.ClockMHz()
	r.TemperatureC, _ = m.sensors.TemperatureC()
	if joules, read := m.sensors.JoulesSince(); read {
		r.PowerW = joules / time.Since(m.lastSensorRead).Seconds()
	}
	m.lastSensorRead = time.Now()
	count, counted := m.sensors.ThermalThrottles()
	r.ThrottleUnknown = !counted
	if !counted {
		return r
	}
	rises := m.throttles.Increases(map[string]int64{measure.HardwareThermal: count})
	if rises[measure.HardwareThermal] > 0 {
		r.Throttle = []string{measure.HardwareThermal}
	}
	return r
}

func (m *monitor) HealthCounters() (health device.HealthCounters) {
	if corrected, uncorrected, counted := inventory.MemoryErrors(m.root); counted {
		health.Events = m.counters.Increases(map[string]int64{device.ECCCorrected: corrected, device.ECCUncorrected: uncorrected})
	}
	waits := inventory.Waits(m.root, m.cpus)
	elapsed := time.Since(m.lastCounterRead)
	for thread, wait := range waits {
		before, known := m.waits[thread]
		// Count only threads that were runnable for most of the time. The Go runtime's own threads also wait, but are mostly asleep.
		waited := wait.Waited - before.Waited
		runnable := wait.Ran - before.Ran + waited
		if known && runnable > elapsed*2/3 {
			health.BusyShare = max(health.BusyShare, min(float64(waited)/float64(elapsed), 1))
		}
	}
	m.waits = waits
	m.lastCounterRead = time.Now()
	return health
}
