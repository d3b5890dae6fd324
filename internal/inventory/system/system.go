// Package system describes a node: everything that can be read of it without opening a device.
package system

import (
	"os"
	"runtime"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
)

// BusRoot is the root of the file tree from which GPUs and a node's health are read. Tests point it at a tree of their own.
var BusRoot = "/"

// A Node describes a machine as one process sees it.
type Node struct {
	OS, Arch, Kernel string
	Serial           string
	// Machine is the kernel's boot ID. It is the same for containers on one machine.
	Machine string
	// CPUs are those that the process may run on.
	CPUs []int

	// GPUs lists all GPUs on the PCI bus. NVIDIA and AMD count them by vendor, except those reserved for virtual machines.
	GPUs        []rdma.GPU
	NVIDIA, AMD int
	Grant       inventory.Grant

	Interfaces []inventory.Interface
	Ports      []rdma.Port
	// PeerMemory says that a kernel module lets the ports reach the GPUs' memory.
	PeerMemory bool
}

// Read describes the machine whose file tree is at root. The GPUs and the serial number are read under busRoot,
// which differs from root only in tests.
func Read(root, busRoot string) Node {
	n := Node{
		OS:         runtime.GOOS,
		Arch:       runtime.GOARCH,
		Serial:     inventory.ReadDMI(busRoot).ProductSerial,
		Machine:    inventory.BootID(root),
		CPUs:       inventory.Affinity(),
		GPUs:       rdma.GPUs(busRoot),
		Grant:      inventory.GPUGrant(busRoot, os.LookupEnv),
		Interfaces: inventory.Interfaces(root),
		Ports:      rdma.Ports(root),
		PeerMemory: rdma.HasPeerMemory(root),
	}
	_, n.Kernel = inventory.Host()
	n.NVIDIA, n.AMD = inventory.GPUsOnBus(busRoot)
	return n
}

// ActivePorts counts the InfiniBand and RoCE ports that are up.
func (n Node) ActivePorts() (count int) {
	for _, port := range n.Ports {
		if port.Active() {
			count++
		}
	}
	return count
}
