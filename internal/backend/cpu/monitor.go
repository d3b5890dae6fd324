package cpu

import (
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/measure"
)

// A monitor keeps the last value of each of the kernel's running totals.
type monitor struct {
	sensors *inventory.Sensors
	root    string
	cpus    []int

	sensed              time.Time
	throttles, counters device.Counters
	asked               time.Time
	waits               map[string]inventory.Wait
}

func (d *cpuDevice) Monitor() device.Monitor { return newMonitor(d.root, d.cpus.IDs()) }

func newMonitor(root string, cpus []int) *monitor {
	m := &monitor{sensors: inventory.FindSensors(root, cpus), root: root, cpus: cpus, throttles: device.Counters{}, counters: device.Counters{}}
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
		r.PowerW = joules / time.Since(m.sensed).Seconds()
	}
	m.sensed = time.Now()
	count, counted := m.sensors.ThermalThrottles()
	if r.ThrottleUnknown = !counted; counted && m.throttles.Increases(map[string]int64{measure.HardwareThermal: count})[measure.HardwareThermal] > 0 {
		r.Throttle = []string{measure.HardwareThermal}
	}
	return r
}

func (m *monitor) HealthCounters() (v device.HealthCounters) {
	if corrected, uncorrected, counted := inventory.MemoryErrors(m.root); counted {
		v.Events = m.counters.Increases(map[string]int64{device.ECCCorrected: corrected, device.ECCUncorrected: uncorrected})
	}
	waits, passed := inventory.Waits(m.root, m.cpus), time.Since(m.asked)
	for who, wait := range waits {
		before, known := m.waits[who]
		// The runtime's own threads wait too, behind ours, but they are mostly asleep.
		if waited := wait.Waited - before.Waited; known && wait.Ran-before.Ran+waited > passed*2/3 {
			v.BusyShare = max(v.BusyShare, min(float64(waited)/float64(passed), 1))
		}
	}
	m.waits, m.asked = waits, time.Now()
	return v
}
