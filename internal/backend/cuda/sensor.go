package cuda

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

var nvml = &library{
	title:   "NVML",
	files:   []string{"libnvidia-ml.so.1"},
	remedy:  "it comes with the NVIDIA driver's utilities",
	explain: explainWith("nvmlErrorString"),
}

const pollInterval = 5 * time.Millisecond

// throttleReasons are the bits of nvmlClocksThrottleReasons that cost speed under load.
var throttleReasons = []struct {
	bit  uint64
	name string
}{
	{0x04, measure.PowerCap}, {0x08, "hardware-slowdown"}, {0x20, "software-thermal"},
	{0x40, measure.HardwareThermal}, {0x80, "power-brake"},
}

// A sensor polls NVML on the side while samples are being taken. Reading between samples would see an idle card,
// and the pause would rest it.
type sensor struct {
	nvml   *library
	handle uintptr
	// missing says why there are no readings.
	missing error
	latest  atomic.Pointer[measure.Reading]
	busy    chan struct{}
	polling sync.WaitGroup
}

func openSensor(pciAddress string) *sensor { return openSensorBy(nvml, pciAddress) }

func openSensorBy(nvml *library, pciAddress string) *sensor {
	s := &sensor{nvml: nvml, busy: make(chan struct{}, 1)}
	if s.missing = nvml.call("nvmlInit_v2"); s.missing == nil {
		s.missing = nvml.call("nvmlDeviceGetHandleByPciBusId_v2", uintptr(unsafe.Pointer(cString(pciAddress))), uintptr(unsafe.Pointer(&s.handle)))
	}
	s.latest.Store(&measure.Reading{ThrottleUnknown: true})
	if s.missing == nil {
		s.polling.Go(func() {
			for range s.busy {
				s.latest.Store(s.read())
				time.Sleep(pollInterval)
			}
		})
	}
	return s
}

// watch asks for one more reading.
func (s *sensor) watch() {
	select {
	case s.busy <- struct{}{}:
	default:
	}
}

func (s *sensor) close() {
	close(s.busy)
	s.polling.Wait()
}

// query calls a function of the card, the selectors, and a number of up to 64 bits that starts at 0.
func (s *sensor) query(function string, selectors ...uintptr) (value uint64, reported bool) {
	if s.missing != nil {
		return 0, false
	}
	var err error
	switch len(selectors) {
	case 0:
		err = s.nvml.call(function, s.handle, uintptr(unsafe.Pointer(&value)))
	case 1:
		err = s.nvml.call(function, s.handle, selectors[0], uintptr(unsafe.Pointer(&value)))
	default:
		err = s.nvml.call(function, s.handle, selectors[0], selectors[1], uintptr(unsafe.Pointer(&value)))
	}
	if err != nil {
		return 0, false
	}
	return value, true
}

// field returns 0 where the card does not report it.
func (s *sensor) field(function string, selectors ...uintptr) uint64 {
	value, _ := s.query(function, selectors...)
	return value
}

// boostClockMHz is the rated clock of a data-centre card, and 0 on others. No setting changes it.
// nvmlDeviceGetMaxClockInfo would not do: on a GeForce card that is far above any clock that it reaches.
func (s *sensor) boostClockMHz() int64 {
	const graphicsClock = 0
	return int64(s.field("nvmlDeviceGetMaxCustomerBoostClock", graphicsClock))
}

func (s *sensor) read() *measure.Reading {
	const smClock, dieTemperature = 1, 0
	r := &measure.Reading{
		ClockMHz:     float64(s.field("nvmlDeviceGetClockInfo", smClock)),
		PowerW:       float64(s.field("nvmlDeviceGetPowerUsage")) / 1e3,
		TemperatureC: float64(s.field("nvmlDeviceGetTemperature", dieTemperature)),
	}
	active, reported := s.query("nvmlDeviceGetCurrentClocksThrottleReasons")
	if !reported {
		active, reported = s.query("nvmlDeviceGetCurrentClocksEventReasons") // its newer name
	}
	r.ThrottleUnknown = !reported
	for _, reason := range throttleReasons {
		if active&reason.bit != 0 {
			r.Throttle = append(r.Throttle, reason.name)
		}
	}
	return r
}

func (s *sensor) describe(info *device.Info) {
	if s.missing != nil {
		info.Warnings = append(info.Warnings, "clock, power and temperature are not recorded: "+s.missing.Error())
		return
	}
	var version [96]byte
	if s.nvml.call("nvmlSystemGetDriverVersion", uintptr(unsafe.Pointer(&version)), uintptr(len(version))) == nil {
		info.Facts["driver"] = unix.ByteSliceToString(version[:])
	}
	if limit := s.field("nvmlDeviceGetEnforcedPowerLimit"); limit > 0 {
		info.Facts["power_limit_w"] = fmt.Sprint(limit / 1000)
	}
}

// ReadSensors returns the last reading taken under load.
func (d *Device) ReadSensors() measure.Reading {
	r := *d.sensor.latest.Load()
	// The power-cap flag lingers after the load that raised it, and at the top clock it has cost nothing.
	if r.ClockMHz >= float64(d.clockKHz)/1e3 && slices.Equal(r.Throttle, []string{measure.PowerCap}) {
		r.Throttle = nil
	}
	return r
}
