// Package worker joins the backends to the suites, in the process that touches devices, and asks that process what is there.
package worker

import (
	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin"
	"ridgeline/internal/suites/collective"
	"ridgeline/internal/suites/distance"
	"ridgeline/internal/suites/fabric/install"
	"ridgeline/internal/suites/fabric/station"
	"ridgeline/internal/suites/groupedgemm"
	"ridgeline/internal/suites/moe"
	"ridgeline/internal/suites/roofline"
)

// Main serves the coordinator until it goes away.
func Main() error {
	handlers := cluster.Handlers{}
	var held heldDevice
	serveSurvey(handlers, held.open)
	serveGlance(handlers)
	suite.ServeLog(handlers)
	roofline.Serve(handlers, held.open)
	groupedgemm.Serve(handlers, held.open)
	distance.Serve(handlers, held.open)
	burnin.Serve(handlers, held.open)
	collective.Serve(handlers, openTeam)
	moe.Serve(handlers, openShuttle)
	station.Serve(handlers, cuda.Managed)
	install.Serve(handlers)
	return cluster.Serve(handlers)
}

// A heldDevice keeps the last device open, because a GPU's context takes most of a second to make.
type heldDevice struct {
	name   string
	device device.Device
}

func (h *heldDevice) open(name string, threads int) (device.Device, error) {
	if h.device != nil {
		if name == h.name && (name != device.CPU || threads == h.device.Info().Threads) {
			return h.device, nil
		}
		h.device.Close()
	}
	device, err := openDevice(name, threads)
	*h = heldDevice{name, device}
	return device, err
}

func openDevice(name string, threads int) (device.Device, error) {
	if name == device.CPU {
		return cpu.Open(threads)
	}
	device, err := cuda.OpenNamed(name)
	if err != nil {
		return nil, err
	}
	return device, nil
}

func openTeam(e device.CommConfig) (device.Communicator, error) {
	if e.Kind == device.CPU {
		return cpu.OpenCommunicator(e)
	}
	return cuda.OpenCommunicator(e)
}

func openShuttle(p device.DispatcherConfig) (device.Dispatcher, error) {
	if p.Kind == device.CPU {
		return cpu.OpenDispatcher(p)
	}
	return cuda.OpenDispatcher(p)
}

// IsDeviceName reports whether --device may be given the name.
func IsDeviceName(name string) bool {
	return device.IsGPUName(name) || name == device.CPU || name == device.CUDA
}
