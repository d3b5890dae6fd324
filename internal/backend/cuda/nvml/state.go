package nvml

import (
	"encoding/binary"
	"unsafe"
)

// getMode calls an NVML function of the form f(device, *current, *pending), and returns the current mode.
func (d Device) getMode(function string) (uint64, error) {
	var current, pending uint32
	err := d.lib.Call(function, d.handle, uintptr(unsafe.Pointer(&current)), uintptr(unsafe.Pointer(&pending)))
	return uint64(current), err
}

// ECCMode returns 1 if ECC is on.
func (d Device) ECCMode() (uint64, error) { return d.getMode("nvmlDeviceGetEccMode") }

// MIGMode returns 1 if the GPU is partitioned.
func (d Device) MIGMode() (uint64, error) { return d.getMode("nvmlDeviceGetMigMode") }

// ComputeMode returns an nvmlComputeMode_t.
func (d Device) ComputeMode() (uint64, error) { return d.get("nvmlDeviceGetComputeMode") }

// PersistenceMode returns 1 if the driver keeps the GPU initialised while nothing uses it.
func (d Device) PersistenceMode() (uint64, error) { return d.get("nvmlDeviceGetPersistenceMode") }

// DefaultPowerLimitMilliwatts returns the limit that the GPU has when nobody has set one.
func (d Device) DefaultPowerLimitMilliwatts() (uint64, error) {
	return d.get("nvmlDeviceGetPowerManagementDefaultLimit")
}

// ApplicationsClockMHz returns the rate that a clock is set to run at under load.
func (d Device) ApplicationsClockMHz(clock ClockType) (uint64, error) {
	return d.getOf("nvmlDeviceGetApplicationsClock", uintptr(clock))
}

// DefaultApplicationsClockMHz returns ApplicationsClockMHz as it is when nobody has set it.
func (d Device) DefaultApplicationsClockMHz(clock ClockType) (uint64, error) {
	return d.getOf("nvmlDeviceGetDefaultApplicationsClock", uintptr(clock))
}

// A TemperatureThreshold is an nvmlTemperatureThresholds_t.
type TemperatureThreshold int32

// The temperatures of the memory and of the die from which the driver lowers the clocks.
const (
	ThresholdMemoryMax TemperatureThreshold = 2
	ThresholdGPUMax    TemperatureThreshold = 3
)

// TemperatureThresholdC returns one of the GPU's limits.
func (d Device) TemperatureThresholdC(threshold TemperatureThreshold) (uint64, error) {
	return d.getOf("nvmlDeviceGetTemperatureThreshold", uintptr(threshold))
}

// utilization is nvmlUtilization_t.
type utilization struct {
	gpu uint32
	_   uint32 // the memory's
}

// UtilizationPercent returns the share of the last sampling period in which a kernel ran.
func (d Device) UtilizationPercent() (uint64, error) {
	var rates utilization
	err := d.lib.Call("nvmlDeviceGetUtilizationRates", d.handle, uintptr(unsafe.Pointer(&rates)))
	return uint64(rates.gpu), err
}

// A FieldID is one of the NVML_FI_ constants.
type FieldID uint32

// The fields that Ridgeline reads. The NVLink error counters differ by generation.
const (
	FieldMemoryTemperature FieldID = 82
	FieldRecoveryAction    FieldID = 230

	// Ampere and earlier: totals over all links.
	FieldNVLinkFlitCRCTotal  FieldID = 38
	FieldNVLinkDataCRCTotal  FieldID = 45
	FieldNVLinkReplayTotal   FieldID = 52
	FieldNVLinkRecoveryTotal FieldID = 59

	// Hopper: for each link.
	FieldNVLinkReplay   FieldID = 161
	FieldNVLinkRecovery FieldID = 162
	FieldNVLinkCRC      FieldID = 163

	// NVLink 5: for each link.
	FieldNVLinkReceiveErrors  FieldID = 208
	FieldNVLinkRecoveryEvents FieldID = 215
)

// A Field names a value. Scope is the link, for a field that each link has.
type Field struct {
	ID    FieldID
	Scope uint32
}

// fieldValue is nvmlFieldValue_t.
type fieldValue struct {
	Field
	_         [2]int64 // when it was read, and how long that took
	valueType int32
	status    int32
	value     [8]byte
}

// The members of nvmlValueType_t that are narrower than the union.
const (
	valueTypeUnsignedInt   = 1
	valueTypeSignedInt     = 5
	valueTypeUnsignedShort = 6
)

func (f fieldValue) integer() uint64 {
	switch f.valueType {
	case valueTypeUnsignedInt, valueTypeSignedInt:
		return uint64(binary.NativeEndian.Uint32(f.value[:]))
	case valueTypeUnsignedShort:
		return uint64(binary.NativeEndian.Uint16(f.value[:]))
	}
	return binary.NativeEndian.Uint64(f.value[:])
}

// SumFields reads one or more integer fields in one call, and adds up those that the GPU reports. It fails if there is none.
func (d Device) SumFields(fields ...Field) (sum uint64, err error) {
	const function = "nvmlDeviceGetFieldValues"
	values := make([]fieldValue, len(fields))
	for i, field := range fields {
		values[i].Field = field
	}
	if err := d.lib.Call(function, d.handle, uintptr(len(values)), uintptr(unsafe.Pointer(&values[0]))); err != nil {
		return 0, err
	}
	err = d.lib.Check(function, values[0].status)
	for _, value := range values {
		if value.status == 0 {
			sum += value.integer()
			err = nil
		}
	}
	return sum, err
}
