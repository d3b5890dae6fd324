package cuda

import (
	"unsafe"

	"ridgeline/internal/device"
)

// ListDevices describes every GPU without making a context on any, so it is quick, and leaves FreeBytes unknown.
// A card that is too old to use, or does not answer, has a warning that says so.
func ListDevices() ([]device.Info, error) {
	count, err := Count()
	if err != nil {
		return nil, err
	}
	gpus := make([]device.Info, count)
	for index := range gpus {
		if gpus[index], err = glanceAt(index, count); err != nil {
			gpus[index].Warnings = []string{err.Error()}
		}
	}
	return gpus, nil
}

// glanceAt returns what it has learned, even with an error.
func glanceAt(index, count int) (device.Info, error) {
	var ordinal uintptr
	if err := driver.call("cuDeviceGet", uintptr(unsafe.Pointer(&ordinal)), uintptr(index)); err != nil {
		return device.Info{Name: device.GPUName(index), Kind: device.CUDA}, err
	}
	c, err := readCard(index, ordinal)
	info := c.info()
	if err != nil {
		return info, err
	}
	for other := range count {
		var peer uintptr
		if other != index && driver.call("cuDeviceGet", uintptr(unsafe.Pointer(&peer)), uintptr(other)) == nil && !peerAtomics(ordinal, peer) {
			info.Facts[device.FactPeerAtomics] = "no"
		}
	}
	err = driver.call("cuDeviceTotalMem_v2", uintptr(unsafe.Pointer(&info.MemoryBytes)), ordinal)
	return info, err
}

// Permitted counts the GPUs that this process's cgroup lets it open, whatever CUDA_VISIBLE_DEVICES says. It is 0 if unknown.
func Permitted() int {
	var count uint32
	if nvml.call("nvmlInit_v2") != nil || nvml.call("nvmlDeviceGetCount_v2", uintptr(unsafe.Pointer(&count))) != nil {
		return 0
	}
	return int(count)
}
