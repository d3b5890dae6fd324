package registry

import (
	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/suite"
)

// Backends has one backend for each class of device.
var Backends = []suite.Backend{
	{
		Name:  device.CPU,
		Class: device.ClassCPU,
		List: func() ([]device.Info, error) {
			info, _, err := cpu.Describe()
			return []device.Info{info}, err
		},
		Open:             func(_ string, threads int) (device.Device, error) { return cpu.Open(threads) },
		OpenCommunicator: cpu.OpenCommunicator,
		OpenDispatcher:   cpu.OpenDispatcher,
		Cores: func() (inventory.CPUs, error) {
			_, cores, err := cpu.Describe()
			return cores, err
		},
		SharedMemory: mesh.CanShare,
	},
	{
		Name:             device.CUDA,
		Class:            device.ClassGPU,
		List:             cuda.ListDevices,
		Open:             func(name string, _ int) (device.Device, error) { return cuda.OpenNamed(name) },
		OpenCommunicator: cuda.OpenCommunicator,
		OpenDispatcher:   cuda.OpenDispatcher,
		Permitted:        cuda.Permitted,
		NCCLVersion:      cuda.NCCLVersion,
		Libraries:        cuda.Libraries,
		ManagedGPUs:      cuda.ManagedGPUs,
		ReadGPUState:     cuda.ReadState,
		WatchXids:        cuda.WatchXids,
		AllocateForRDMA:  cuda.AllocateForRDMA,
	},
}
