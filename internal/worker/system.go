package worker

import (
	"fmt"
	"os"
	"runtime"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/record"
)

// A system is what a node says of itself without touching a device.
type system struct {
	OS, Arch, Kernel string
	// Machine is the same for nodes that share a kernel.
	Machine string
	// NVIDIA and AMD count the GPUs on the PCI bus.
	NVIDIA, AMD int
	Grant       inventory.Grant
}

// BusRoot is the root of the file tree in which GPUs are counted. Tests point it at a tree of their own.
var BusRoot = "/"

func thisSystem() system {
	s := system{OS: runtime.GOOS, Arch: runtime.GOARCH, Machine: inventory.BootID("/")}
	_, s.Kernel = inventory.Host()
	s.NVIDIA, s.AMD = inventory.GPUsOnBus(BusRoot)
	s.Grant = inventory.GPUGrant(BusRoot, os.LookupEnv)
	return s
}

func (s system) node(host string) record.Node {
	bus := &record.Bus{NVIDIA: s.NVIDIA, AMD: s.AMD, GrantedBy: s.Grant.By, Granted: s.Grant.Count}
	return record.Node{Host: host, OS: s.OS, Arch: s.Arch, Kernel: s.Kernel, Bus: bus}
}

// unsupportedGPUs is nil unless the node has AMD's.
func (s system) unsupportedGPUs() error {
	if s.AMD == 0 {
		return nil
	}
	return &device.UnavailableError{What: fmt.Sprintf("GPUs not tested: there is no backend for this node's AMD GPUs (%d)", s.AMD)}
}

func inventoryOf(info device.Info) record.Device {
	return record.Device{Name: info.Name, Model: info.Model, MemoryBytes: info.MemoryBytes, Facts: info.Facts}
}
