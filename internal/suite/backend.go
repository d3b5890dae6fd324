package suite

import (
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/kernellog"
)

// A Backend drives one kind of device. Its functions run only in a worker.
type Backend struct {
	// Name is its devices' Info.Kind, and the part of their names before any colon.
	Name  string
	Class device.Class

	// List describes the devices without opening them.
	List             func() ([]device.Info, error)
	Open             Opener
	OpenCommunicator func(device.CommConfig) (device.Communicator, error)
	OpenDispatcher   func(device.DispatcherConfig) (device.Dispatcher, error)

	// Cores returns the cores that the process may use. SharedMemory says that ranks can share memory. Both are for device.ClassCPU.
	Cores        func() (inventory.CPUs, error)
	SharedMemory bool

	// The remaining fields are for device.ClassGPU.
	// Permitted counts the GPUs that the process's cgroup lets it open, or returns 0 if that is unknown.
	Permitted   func() int
	NCCLVersion func() (device.NCCLVersion, error)
	// Libraries are listed by `doctor`.
	Libraries []device.Library
	// ManagedGPUs returns the model of each GPU that the vendor's management library sees, by PCI address.
	ManagedGPUs func() (map[string]string, error)
	// ReadGPUState asks that library for the state of every GPU, and opens none.
	ReadGPUState func(inventory.StateRequest) inventory.DriverState
	// WatchXids starts to collect the errors of every GPU. The function that it returns gives those since its last call.
	WatchXids       func() func() []kernellog.XidEvent
	AllocateForRDMA device.RDMAAllocator
}

// Backends is how a suite's worker side reaches devices. Each call goes to the backend that its argument names.
type Backends interface {
	// Open is an Opener. The device stays open until another is asked for, and the caller does not close it.
	Open(name string, threads int) (device.Device, error)
	OpenCommunicator(device.CommConfig) (device.Communicator, error)
	OpenDispatcher(device.DispatcherConfig) (device.Dispatcher, error)
	ManagedGPUs() (map[string]string, error)
	ReadGPUState(inventory.StateRequest) inventory.DriverState
	WatchXids() func() []kernellog.XidEvent
	// AllocateForRDMA is a device.RDMAAllocator.
	AllocateForRDMA(pciAddress string, bytes int) (device.RDMAMemory, error)
}
