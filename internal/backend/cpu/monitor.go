package cpu

import (
	"time"

	"ridgeline/internal/measure"
	"ridgeline/internal/node"
	"ridgeline/internal/op"
)

// A monitor keeps the last value of each of the kernel's running totals.
type monitor struct {
	sensors *node.Sensors
	root    string
	cpus    []int

	sensed              time.Time
	throttles, counters op.Counters
	asked               time.Time
	waits               map[string]node.Wait
}

func (d *device) Monitor() op.Monitor { return newMonitor(d.root, d.cpus.IDs()) }

func newMonitor(root string, cpus []int) *monitor {
	m := &monitor{sensors: node.FindSensors(root, cpus), root: root, cpus: cpus, throttles: op.Counters{}, counters: op.Counters{}}
	m.Sense()
	m.Vitals()
	return m
}

func (*monitor) Close() {}

// Sense gives the mean power, and any throttling, since it was last called.
func (m *monitor) Sense() (r measure.Reading) {
	r.ClockMHz, _ = m.sensors.ClockMHz()
	r.TemperatureC, _ = m.sensors.TemperatureC()
	if joules, read := m.sensors.JoulesSince(); read {
		r.PowerW = joules / time.Since(m.sensed).Seconds()
	}
	m.sensed = time.Now()
	count, counted := m.sensors.ThermalThrottles()
	if r.ThrottleUnknown = !counted; counted && m.throttles.Rises(map[string]int64{measure.HardwareThermal: count})[measure.HardwareThermal] > 0 {
		r.Throttle = []string{measure.HardwareThermal}
	}
	return r
}

func (m *monitor) Vitals() (v op.Vitals) {
	if corrected, uncorrected, counted := node.MemoryErrors(m.root); counted {
		v.Events = m.counters.Rises(map[string]int64{op.ECCCorrected: corrected, op.ECCUncorrected: uncorrected})
	}
	waits, passed := node.Waits(m.root, m.cpus), time.Since(m.asked)
	for who, wait := range waits {
		before, known := m.waits[who]
		// The runtime's own threads wait too, behind ours, but they are mostly asleep.
		if waited := wait.Waited - before.Waited; known && wait.Ran-before.Ran+waited > passed*2/3 {
			v.Taken = max(v.Taken, min(float64(waited)/float64(passed), 1))
		}
	}
	m.waits, m.asked = waits, time.Now()
	return v
}
