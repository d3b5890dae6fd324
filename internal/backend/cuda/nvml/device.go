package nvml

import (
	"fmt"
	"unsafe"

	"ridgeline/internal/backend/cuda/dynlib"
)

// A Device is an nvmlDevice_t. A method that returns a number returns 0 with any error, such as for a value that the GPU does not report.
type Device struct {
	lib    *dynlib.Library
	handle uintptr
}

// get calls an NVML function of the form f(device, *result), whose result is an unsigned integer of up to 64 bits.
func (d Device) get(function string) (uint64, error) {
	var value uint64
	if err := d.lib.Call(function, d.handle, uintptr(unsafe.Pointer(&value))); err != nil {
		return 0, err
	}
	return value, nil
}

// getOf calls an NVML function of the form f(device, selector, *result).
func (d Device) getOf(function string, selector uintptr) (uint64, error) {
	var value uint64
	if err := d.lib.Call(function, d.handle, selector, uintptr(unsafe.Pointer(&value))); err != nil {
		return 0, err
	}
	return value, nil
}

// pciInfo is nvmlPciInfo_t.
type pciInfo struct {
	_                   [16]byte // the address as text, in the old form
	domain, bus, device uint32
	_                   [2]uint32 // identifiers of the device and its subsystem
	_                   [32]byte  // the address as text, with a domain wider than sysfs's
}

// PCIAddress returns the address as sysfs spells it.
func (d Device) PCIAddress() (string, error) {
	var pci pciInfo
	if err := d.lib.Call("nvmlDeviceGetPciInfo_v3", d.handle, uintptr(unsafe.Pointer(&pci))); err != nil {
		return "", err
	}
	return fmt.Sprintf("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device), nil
}

// A ClockType is an nvmlClockType_t.
type ClockType int32

const (
	ClockGraphics ClockType = 0
	ClockSM       ClockType = 1
)

// ClockMHz returns a clock's present rate.
func (d Device) ClockMHz(clock ClockType) (uint64, error) {
	return d.getOf("nvmlDeviceGetClockInfo", uintptr(clock))
}

// MaxCustomerBoostClockMHz returns a clock's rated boost, which only data-centre GPUs report.
func (d Device) MaxCustomerBoostClockMHz(clock ClockType) (uint64, error) {
	return d.getOf("nvmlDeviceGetMaxCustomerBoostClock", uintptr(clock))
}

// PowerUsageMilliwatts returns the present power draw.
func (d Device) PowerUsageMilliwatts() (uint64, error) { return d.get("nvmlDeviceGetPowerUsage") }

// EnforcedPowerLimitMilliwatts returns the lowest of the limits that apply.
func (d Device) EnforcedPowerLimitMilliwatts() (uint64, error) {
	return d.get("nvmlDeviceGetEnforcedPowerLimit")
}

// TemperatureC returns the die's temperature.
func (d Device) TemperatureC() (uint64, error) {
	const temperatureGPU = 0 // NVML_TEMPERATURE_GPU
	return d.getOf("nvmlDeviceGetTemperature", temperatureGPU)
}

// ThrottleReasons is a mask of nvmlClocksThrottleReason bits.
type ThrottleReasons uint64

// The reasons that cost speed under load.
const (
	ThrottleSWPowerCap           ThrottleReasons = 0x04
	ThrottleHWSlowdown           ThrottleReasons = 0x08
	ThrottleSWThermalSlowdown    ThrottleReasons = 0x20
	ThrottleHWThermalSlowdown    ThrottleReasons = 0x40
	ThrottleHWPowerBrakeSlowdown ThrottleReasons = 0x80
)

// ThrottleReasons returns what is holding the clocks down now.
func (d Device) ThrottleReasons() (ThrottleReasons, error) {
	reasons, err := d.get("nvmlDeviceGetCurrentClocksThrottleReasons")
	if err != nil {
		reasons, err = d.get("nvmlDeviceGetCurrentClocksEventReasons") // its newer name
	}
	return ThrottleReasons(reasons), err
}

// processInfo is nvmlProcessInfo_t.
type processInfo struct {
	pid uint32
	_   uint64    // its memory
	_   [2]uint32 // the MIG instance
}

// ComputeProcesses returns the pid of each compute context on the GPU, as the host numbers them.
func (d Device) ComputeProcesses() ([]uint32, error) {
	const capacity = 256 // more than a GPU can hold contexts for
	count := uint32(capacity)
	processes := make([]processInfo, capacity)
	err := d.lib.Call("nvmlDeviceGetComputeRunningProcesses_v3", d.handle,
		uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&processes[0])))
	if err != nil {
		return nil, err
	}
	var pids []uint32
	for _, p := range processes[:min(count, capacity)] {
		pids = append(pids, p.pid)
	}
	return pids, nil
}
