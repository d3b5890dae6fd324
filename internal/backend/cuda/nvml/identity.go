package nvml

import (
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// textBytes is the largest of the buffers that nvml.h asks for, NVML_DEVICE_UUID_V2_BUFFER_SIZE.
const textBytes = 96

// getText calls an NVML function of the form f(device, buffer, length).
func (d Device) getText(function string) (string, error) {
	var text [textBytes]byte
	if err := d.lib.Call(function, d.handle, uintptr(unsafe.Pointer(&text)), textBytes); err != nil {
		return "", err
	}
	return unix.ByteSliceToString(text[:]), nil
}

// Name returns the model.
func (d Device) Name() (string, error) { return d.getText("nvmlDeviceGetName") }

// Serial returns the number on the board's label.
func (d Device) Serial() (string, error) { return d.getText("nvmlDeviceGetSerial") }

// UUID returns the GPU's UUID as 32 hexadecimal digits, without NVML's prefix and hyphens.
func (d Device) UUID() (string, error) {
	uuid, err := d.getText("nvmlDeviceGetUUID")
	return strings.ReplaceAll(strings.TrimPrefix(uuid, "GPU-"), "-", ""), err
}

// VBIOSVersion returns the version of the GPU's firmware.
func (d Device) VBIOSVersion() (string, error) { return d.getText("nvmlDeviceGetVbiosVersion") }

// ModuleID returns the GPU's position on its baseboard.
func (d Device) ModuleID() (uint64, error) { return d.get("nvmlDeviceGetModuleId") }

// memoryInfo is nvmlMemory_t.
type memoryInfo struct {
	total uint64
	_     [2]uint64 // free and used
}

// MemoryBytes returns the size of the GPU's memory.
func (d Device) MemoryBytes() (uint64, error) {
	var memory memoryInfo
	err := d.lib.Call("nvmlDeviceGetMemoryInfo", d.handle, uintptr(unsafe.Pointer(&memory)))
	return memory.total, err
}

// memoryInfoV2 is nvmlMemory_v2_t. Unlike nvmlMemory_t it does not count what the driver reserves as used, which on a vGPU is gigabytes.
type memoryInfoV2 struct {
	version uint32
	_       [3]uint64 // total, reserved and free
	used    uint64
}

// UsedMemoryBytes returns how much of the GPU's memory is allocated.
func (d Device) UsedMemoryBytes() (uint64, error) {
	var memory memoryInfoV2
	memory.version = structVersion(unsafe.Sizeof(memory), 2)
	err := d.lib.Call("nvmlDeviceGetMemoryInfo_v2", d.handle, uintptr(unsafe.Pointer(&memory)))
	return memory.used, err
}
