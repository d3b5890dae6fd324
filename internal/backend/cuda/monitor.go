package cuda

import (
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

// Other processes' use of a GPU is measured by a probe: a kernel that reads the GPU's clock in a loop.
// A gap between two readings is time that went to another process.
const (
	// Probes take 1% of the GPU's time, and each lasts between these bounds. A process's time slice is about 2 ms.
	minProbe = 6 * time.Millisecond
	maxProbe = 20 * time.Millisecond
	// minProbeGap is far longer than a tick of the GPU's clock, and far shorter than a time slice.
	minProbeGap = 100 * time.Microsecond
)

// A monitor is the device.Monitor of a GPU.
type monitor struct {
	device    *Device
	health    *healthWatcher
	lastProbe time.Time
}

// Monitor starts to watch the GPU's sensors and faults, for a burn-in.
func (d *Device) Monitor() device.Monitor {
	return &monitor{device: d, health: watchHealth(d.sensor), lastProbe: time.Now()}
}

func (m *monitor) Close() { m.health.close() }

func (m *monitor) ReadSensors() measure.Reading { return *m.device.sensor.read() }

func (m *monitor) HealthCounters() device.HealthCounters {
	counters := m.health.read()
	length := min(max(time.Since(m.lastProbe)/100, minProbe), maxProbe)
	// Ignore the probe's error. If the GPU has failed, the fault counters that were just read must still be returned.
	counters.BusyShare, _ = m.device.probeOtherLoad(length)
	if counters.BusyShare > 0 {
		// The result is applied to seconds of work, so probe again, in case the first probe saw only a brief stall.
		again, _ := m.device.probeOtherLoad(length)
		counters.BusyShare = min(counters.BusyShare, again)
	}
	m.lastProbe = time.Now()
	return counters
}

// OtherLoad returns the share of the GPU's time that other processes take, and how many of them there are.
// It is quicker than a Monitor, whose error counters are slow to read.
func (d *Device) OtherLoad() (share float64, processes int) {
	share, _ = d.probeOtherLoad(minProbe) // a GPU that has failed has no share to report
	return share, d.sensor.otherProcesses()
}

// probeOtherLoad returns the share of the given time for which the GPU runs other processes.
// It needs no NVML, which in a container may not show them.
func (d *Device) probeOtherLoad(length time.Duration) (float64, error) {
	b := &builder{Device: d}
	defer b.release()
	out := b.scratch(device.U64, 2)
	b.launch("burnin", "burnin_absence", singleThread, out, length.Nanoseconds(), minProbeGap.Nanoseconds())
	if err := b.run(); err != nil {
		return 0, err
	}
	times := make([]uint64, 2)
	err := out.Read(0, device.Bytes(times))
	total, gaps := times[0], times[1]
	return float64(gaps) / float64(max(total, 1)), err
}
