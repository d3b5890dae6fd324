package cuda

import (
	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/device"
)

// ListDevices describes every GPU without making a context on any, so it is quick, and leaves FreeBytes unknown.
// A GPU that is too old to use, or does not answer, has a warning that says so.
func ListDevices() ([]device.Info, error) {
	count, err := Count()
	if err != nil {
		return nil, err
	}
	gpus := make([]device.Info, count)
	for index := range gpus {
		info, err := describeDevice(index, count)
		if err != nil {
			info.Warnings = []string{err.Error()}
		}
		gpus[index] = info
	}
	return gpus, nil
}

// describeDevice describes GPU number index of count. With an error, it still returns what it has learned.
func describeDevice(index, count int) (device.Info, error) {
	handle, err := driver.DeviceByIndex(index)
	if err != nil {
		return device.Info{Name: device.GPUName(index), Kind: device.CUDA, Class: device.ClassGPU}, err
	}
	p, err := readProperties(index, handle)
	info := p.info()
	if err != nil {
		return info, err
	}
	if nvml.System.Init() == nil {
		if gpu, err := nvml.System.DeviceByPCIBusID(p.pciAddress); err == nil {
			addIdentity(&info, gpu)
			addUse(&info, gpu)
		}
	}
	for other := range count {
		if other == index {
			continue
		}
		peer, err := driver.DeviceByIndex(other)
		if err == nil && !hasPeerAtomics(handle, peer) {
			info.Facts[device.FactPeerAtomics] = "no"
		}
	}
	info.MemoryBytes, err = handle.TotalMem()
	return info, err
}

// addUse adds the number of processes on the GPU, and the memory that they hold.
// In a container NVML may list no process, and still show the memory.
func addUse(info *device.Info, gpu nvml.Device) {
	pids, _ := gpu.ComputeProcesses()
	used, _ := gpu.UsedMemoryBytes()
	info.Processes = len(pids)
	info.HeldBytes = int64(used)
}

// Permitted counts the GPUs that this process's cgroup lets it open, whatever CUDA_VISIBLE_DEVICES says. It is 0 if unknown.
func Permitted() int {
	if nvml.System.Init() != nil {
		return 0
	}
	count, err := nvml.System.DeviceCount()
	if err != nil {
		return 0
	}
	return count
}
