package worker

import (
	"fmt"
	"os"
	"runtime"

	"ridgeline/internal/node"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// A system is what a node says of itself without touching a device.
type system struct {
	OS, Arch, Kernel string
	// Machine is the same for nodes that share a kernel.
	Machine string
	// NVIDIA and AMD count the GPUs on the PCI bus.
	NVIDIA, AMD int
	Grant       node.Grant
}

// BusRoot is the root of the file tree in which GPUs are counted. Tests point it at a tree of their own.
var BusRoot = "/"

func thisSystem() system {
	s := system{OS: runtime.GOOS, Arch: runtime.GOARCH, Machine: node.BootID("/")}
	_, s.Kernel = node.Host()
	s.NVIDIA, s.AMD = node.GPUsOnBus(BusRoot)
	s.Grant = node.GPUGrant(BusRoot, os.LookupEnv)
	return s
}

func (s system) node(host string) result.Node {
	bus := &result.Bus{NVIDIA: s.NVIDIA, AMD: s.AMD, GrantedBy: s.Grant.By, Granted: s.Grant.Count}
	return result.Node{Host: host, OS: s.OS, Arch: s.Arch, Kernel: s.Kernel, Bus: bus}
}

// unsupportedGPUs is nil unless the node has AMD's.
func (s system) unsupportedGPUs() error {
	if s.AMD == 0 {
		return nil
	}
	return &op.Absent{What: fmt.Sprintf("GPUs not tested: there is no backend for this node's AMD GPUs (%d)", s.AMD)}
}

func inventory(info op.Info) result.Device {
	return result.Device{Name: info.Name, Model: info.Model, MemoryBytes: info.MemoryBytes, Facts: info.Facts}
}
