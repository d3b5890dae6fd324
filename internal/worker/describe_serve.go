package worker

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/system"
)

// These are the requests with which Describe asks a worker what its node has. Each thing that can fail has its own request, and so its
// own error.
const (
	getSystem   cluster.Method[struct{}, system.Node]        = "describe.system"
	getCPU      cluster.Method[struct{}, cpuDescription]     = "describe.cpu"
	getGPUs     cluster.Method[struct{}, []device.Info]      = "describe.gpus"
	getGPULimit cluster.Method[struct{}, int]                = "describe.permitted-gpus"
	getNCCL     cluster.Method[struct{}, device.NCCLVersion] = "describe.nccl"
	openDevice  cluster.Method[deviceRequest, device.Info]   = "describe.open"
	supports    cluster.Method[supportRequest, struct{}]     = "describe.supports"
)

type cpuDescription struct {
	Info         device.Info
	Cores        inventory.CPUs
	SharedMemory bool
}

type deviceRequest struct {
	Name    string
	Threads int
}

type supportRequest struct {
	Device  deviceRequest
	Problem string
	DType   device.DType
	Impl    device.Impl
}

func serveDescribe(handlers cluster.Handlers, backends *backendSet) {
	cpu := backends.ofClass(device.ClassCPU)
	gpu := backends.ofClass(device.ClassGPU)

	getSystem.Handle(handlers, func(struct{}) (system.Node, error) { return system.Read("/", system.BusRoot), nil })
	getCPU.Handle(handlers, func(struct{}) (cpuDescription, error) {
		infos, err := cpu.List()
		if err != nil {
			return cpuDescription{}, err
		}
		infos[0].Class = cpu.Class
		cores, err := cpu.Cores()
		return cpuDescription{Info: infos[0], Cores: cores, SharedMemory: cpu.SharedMemory}, err
	})
	getGPUs.Handle(handlers, func(struct{}) ([]device.Info, error) {
		infos, err := gpu.List()
		for i := range infos {
			infos[i].Class = gpu.Class
		}
		return infos, err
	})
	getGPULimit.Handle(handlers, func(struct{}) (int, error) { return gpu.Permitted(), nil })
	getNCCL.Handle(handlers, func(struct{}) (device.NCCLVersion, error) { return gpu.NCCLVersion() })
	serveLibraries(handlers, gpu.Libraries)
	openDevice.Handle(handlers, func(request deviceRequest) (device.Info, error) {
		opened, err := backends.Open(request.Name, request.Threads)
		if err != nil {
			return device.Info{}, err
		}
		info := opened.Info()
		info.Class = device.ClassOf(request.Name)
		return info, nil
	})
	supports.Handle(handlers, func(request supportRequest) (struct{}, error) {
		opened, err := backends.Open(request.Device.Name, request.Device.Threads)
		if err != nil {
			return struct{}{}, err
		}
		return struct{}{}, opened.Supports(request.Problem, request.DType, request.Impl)
	})
}
