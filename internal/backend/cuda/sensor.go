package cuda

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
)

const pollInterval = 5 * time.Millisecond

// throttleNames gives the name of each throttle reason in a measure.Reading.
var throttleNames = []struct {
	reason nvml.ThrottleReasons
	name   string
}{
	{nvml.ThrottleSWPowerCap, measure.PowerCap},
	{nvml.ThrottleHWSlowdown, "hardware-slowdown"},
	{nvml.ThrottleSWThermalSlowdown, "software-thermal"},
	{nvml.ThrottleHWThermalSlowdown, measure.HardwareThermal},
	{nvml.ThrottleHWPowerBrakeSlowdown, "power-brake"},
}

// A sensor reads a GPU's clock, power and temperature through NVML. It polls from a goroutine while samples are being taken:
// reading between samples would see an idle GPU, and the pause would let it cool.
type sensor struct {
	library nvml.Library
	// unavailable is why NVML gives no readings, or nil. gpu is valid only if it is nil.
	gpu         nvml.Device
	unavailable error

	latest   atomic.Pointer[measure.Reading]
	requests chan struct{}
	poller   sync.WaitGroup
}

// openSensor never fails: without NVML, the sensor's readings are empty.
func openSensor(library nvml.Library, pciAddress string) *sensor {
	s := &sensor{library: library, requests: make(chan struct{}, 1)}
	s.latest.Store(&measure.Reading{ThrottleUnknown: true})
	s.unavailable = library.Init()
	if s.unavailable == nil {
		s.gpu, s.unavailable = library.DeviceByPCIBusID(pciAddress)
	}
	if s.unavailable == nil {
		s.poller.Go(s.poll)
	}
	return s
}

func (s *sensor) poll() {
	for range s.requests {
		s.latest.Store(s.read())
		time.Sleep(pollInterval)
	}
}

// requestReading asks the poller for one more reading, and does not wait for it.
func (s *sensor) requestReading() {
	select {
	case s.requests <- struct{}{}:
	default:
	}
}

func (s *sensor) close() {
	close(s.requests)
	s.poller.Wait()
}

// boostClockMHz returns the rated clock of a data-centre GPU, and 0 on others. No setting changes it.
// nvmlDeviceGetMaxClockInfo would not do: on a GeForce GPU that is far above any clock that it reaches.
func (s *sensor) boostClockMHz() int64 {
	if s.unavailable != nil {
		return 0
	}
	clock, _ := s.gpu.MaxCustomerBoostClockMHz(nvml.ClockGraphics)
	return int64(clock)
}

// read takes a reading now. A value that the GPU does not report is 0.
func (s *sensor) read() *measure.Reading {
	if s.unavailable != nil {
		return &measure.Reading{ThrottleUnknown: true}
	}
	clock, _ := s.gpu.ClockMHz(nvml.ClockSM)
	milliwatts, _ := s.gpu.PowerUsageMilliwatts()
	temperature, _ := s.gpu.TemperatureC()
	reasons, err := s.gpu.ThrottleReasons()
	return &measure.Reading{
		ClockMHz:        float64(clock),
		PowerW:          float64(milliwatts) / 1e3,
		TemperatureC:    float64(temperature),
		Throttle:        namesOfThrottles(reasons),
		ThrottleUnknown: err != nil,
	}
}

func namesOfThrottles(reasons nvml.ThrottleReasons) (names []string) {
	for _, throttle := range throttleNames {
		if reasons&throttle.reason != 0 {
			names = append(names, throttle.name)
		}
	}
	return names
}

// otherProcesses counts the other processes that have a context on the GPU, or is 0 if unknown.
// It subtracts one for this process, which cannot be found by its pid: NVML gives the host's pids, and a container has its own.
func (s *sensor) otherProcesses() int {
	if s.unavailable != nil {
		return 0
	}
	pids, _ := s.gpu.ComputeProcesses()
	slices.Sort(pids)
	return max(len(slices.Compact(pids))-1, 0)
}

// describe adds the driver's version, the power limit and the GPU's identity to info, or a warning that there is no NVML.
func (s *sensor) describe(info *device.Info) {
	if s.unavailable != nil {
		info.Warnings = append(info.Warnings, "clock, power and temperature are not recorded: "+s.unavailable.Error())
		return
	}
	if version, err := s.library.DriverVersion(); err == nil {
		info.Facts["driver"] = version
	}
	if milliwatts, _ := s.gpu.EnforcedPowerLimitMilliwatts(); milliwatts > 0 {
		info.Facts["power_limit_w"] = fmt.Sprint(milliwatts / 1000)
	}
	if peer := nvlinkPeer(s.gpu); peer != "" {
		info.Facts[record.FactNVLinkPeer] = peer
	}
	addIdentity(info, s.gpu)
}

// nvlinkPeer returns what the GPU's first active NVLink leads to, a GPU or an NVSwitch, or "" if that is unknown.
func nvlinkPeer(gpu nvml.Device) string {
	for link := range nvml.MaxNVLinks {
		if isUp, _ := gpu.NVLinkIsUp(link); !isUp {
			continue
		}
		if remote, err := gpu.NVLinkRemoteType(link); err == nil {
			return map[uint64]string{nvml.NVLinkToGPU: "gpu", nvml.NVLinkToSwitch: record.NVSwitch}[remote]
		}
		break
	}
	return ""
}

// addIdentity adds what the GPU reports of its serial number and its module id.
func addIdentity(info *device.Info, gpu nvml.Device) {
	if serial, _ := gpu.Serial(); serial != "" {
		info.Facts[device.FactSerial] = serial
	}
	if module, err := gpu.ModuleID(); err == nil {
		info.Facts[device.FactModuleID] = fmt.Sprint(module)
	}
}

// ReadSensors returns the last reading taken under load.
func (d *Device) ReadSensors() measure.Reading {
	r := *d.sensor.latest.Load()
	// The power-cap flag stays set for a while after the load that raised it. Drop it if the GPU is back at its top clock.
	atTopClock := r.ClockMHz >= float64(d.clockKHz)/1e3
	if atTopClock && slices.Equal(r.Throttle, []string{measure.PowerCap}) {
		r.Throttle = nil
	}
	return r
}
