package cuda

import (
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

const (
	// The probe for others' work takes a hundredth of the card's time, within these bounds. A process's turn is about 2 ms.
	shortestProbe, longestProbe = 6 * time.Millisecond, 20 * time.Millisecond
	// probeJump is far longer than a tick of the card's clock, and far shorter than a turn.
	probeJump = 100 * time.Microsecond
)

type monitor struct {
	device *Device
	*health
	probed time.Time
}

// Monitor makes the device an device.Burner.
func (d *Device) Monitor() device.Monitor { return &monitor{d, watchHealth(d.sensor), time.Now()} }

func (m *monitor) ReadSensors() measure.Reading { return *m.sensor.read() }

func (m *monitor) HealthCounters() device.HealthCounters {
	v := m.vitals()
	// A card that has failed has no share to give, and its events matter all the more.
	length := min(max(time.Since(m.probed)/100, shortestProbe), longestProbe)
	// One look stands for seconds of work, so a passing stall must not decide it.
	if v.BusyShare, _ = m.device.absence(length); v.BusyShare > 0 {
		again, _ := m.device.absence(length)
		v.BusyShare = min(v.BusyShare, again)
	}
	m.probed = time.Now()
	return v
}

// absence is the share of so long for which the card runs other processes. It needs no NVML, which in a container
// may not show them.
func (d *Device) absence(length time.Duration) (float64, error) {
	b := &binding{Device: d}
	defer b.release()
	out, times := b.scratch(device.U64, 2), []uint64{0, 0}
	b.launch("burnin", "burnin_absence", grid{blocks: 1, threads: 1}, out, length.Nanoseconds(), probeJump.Nanoseconds())
	if err := b.run(); err != nil {
		return 0, err
	}
	err := out.Read(0, device.Bytes(times))
	return float64(times[1]) / float64(max(times[0], 1)), err
}
