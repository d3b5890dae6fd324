// Package worker joins the backends to the suites, in the process that touches devices, and asks that process what is there.
package worker

import (
	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/cluster"
	"ridgeline/internal/op"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/burnin"
	"ridgeline/internal/suite/collective"
	"ridgeline/internal/suite/distance"
	"ridgeline/internal/suite/fabric/install"
	"ridgeline/internal/suite/fabric/station"
	"ridgeline/internal/suite/groupedgemm"
	"ridgeline/internal/suite/moe"
	"ridgeline/internal/suite/roofline"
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
	device op.Device
}

func (h *heldDevice) open(name string, threads int) (op.Device, error) {
	if h.device != nil {
		if name == h.name && (name != op.CPU || threads == h.device.Info().Threads) {
			return h.device, nil
		}
		h.device.Close()
	}
	device, err := openDevice(name, threads)
	*h = heldDevice{name, device}
	return device, err
}

func openDevice(name string, threads int) (op.Device, error) {
	if name == op.CPU {
		return cpu.Open(threads)
	}
	device, err := cuda.OpenNamed(name)
	if err != nil {
		return nil, err
	}
	return device, nil
}

func openTeam(e op.Enrolment) (op.Team, error) {
	if e.Kind == op.CPU {
		return cpu.OpenTeam(e)
	}
	return cuda.OpenTeam(e)
}

func openShuttle(p op.Passage) (op.Shuttle, error) {
	if p.Kind == op.CPU {
		return cpu.OpenShuttle(p)
	}
	return cuda.OpenShuttle(p)
}

// IsDeviceName reports whether --device may be given the name.
func IsDeviceName(name string) bool {
	return op.IsGPUName(name) || name == op.CPU || name == op.CUDA
}
