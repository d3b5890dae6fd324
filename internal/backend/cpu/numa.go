package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

// Nodes returns the NUMA node of the device's first thread, and one other node at each distance from it.
func (d *cpuDevice) Nodes() (home int, remote []int) {
	home = d.cpus[0].Node
	return home, inventory.RemoteNodes(d.root, home)
}

// WithMemoryOn returns a device whose threads are on the home node, and whose buffers are on memoryNode.
func (d *cpuDevice) WithMemoryOn(memoryNode, threads int) (device.Device, error) {
	atHome := slices.DeleteFunc(slices.Clone(d.cpus), func(cpu inventory.CPU) bool { return cpu.Node != d.cpus[0].Node })
	m, err := selectCPUs(d.root, atHome.IDs(), threads)
	if err != nil {
		return nil, err
	}
	m.warnings = d.warnings // leaving the other nodes' cores out is deliberate, and needs no warning
	return numaDevice{newDevice(m, d.isa), memoryNode}, nil
}

// numaDevice is a device whose buffers lie on one NUMA node.
type numaDevice struct {
	*cpuDevice
	memoryNode int
}

func (a numaDevice) Alloc(dtype device.DType, n int64) (device.Buffer, error) {
	allocated, err := a.cpuDevice.Alloc(dtype, n)
	if err != nil {
		return nil, err
	}
	b := allocated.(*buffer)
	if err := b.placeOn(a.memoryNode); err != nil {
		b.Free()
		return nil, err
	}
	return b, nil
}

// placeOn puts an untouched buffer's pages on a NUMA node, and verifies that they are there.
func (b *buffer) placeOn(node int) error {
	if err := inventory.PreferNUMANode(b.whole, node); err != nil {
		return &device.UnavailableError{
			What:   fmt.Sprintf("this process may not place memory on NUMA node %d (%v)", node, err),
			Remedy: "a container needs the capability SYS_NICE, and a job the memory of every node",
		}
	}
	if err := b.Poison(); err != nil {
		return err
	}
	return inventory.CheckNUMANode(b.bytes, node)
}

func (b *buffer) OnHugePages() bool {
	return inventory.OnHugePages(b.device.root, uintptr(unsafe.Pointer(unsafe.SliceData(b.bytes))))
}
