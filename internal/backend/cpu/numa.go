package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

func (d *cpuDevice) Nodes() (home int, remote []int) {
	home = d.cpus[0].Node
	return home, inventory.RemoteNodes(d.root, home)
}

func (d *cpuDevice) Across(memoryNode, threads int) (device.Device, error) {
	atHome := slices.DeleteFunc(slices.Clone(d.cpus), func(cpu inventory.CPU) bool { return cpu.Node != d.cpus[0].Node })
	m, err := survey(d.root, atHome.IDs(), threads)
	if err != nil {
		return nil, err
	}
	m.warnings = d.warnings // it is we who leave the other cores out
	return across{newDevice(m, d.isa), memoryNode}, nil
}

// across is a device whose buffers lie on one NUMA node.
type across struct {
	*cpuDevice
	memoryNode int
}

func (a across) Alloc(dtype device.DType, n int64) (device.Buffer, error) {
	allocated, err := a.cpuDevice.Alloc(dtype, n)
	if err != nil {
		return nil, err
	}
	b := allocated.(*buffer)
	if err = inventory.Prefer(b.whole, a.memoryNode); err != nil {
		err = &device.UnavailableError{
			What:   fmt.Sprintf("this process may not place memory on NUMA node %d (%v)", a.memoryNode, err),
			Remedy: "a container needs the capability SYS_NICE, and a job the memory of every node",
		}
	} else if err = b.Poison(); err == nil {
		err = inventory.LiesOn(b.bytes, a.memoryNode)
	}
	if err != nil {
		b.Free()
		return nil, err
	}
	return b, nil
}

func (b *buffer) OnHugePages() bool {
	return inventory.OnHugePages(b.device.root, uintptr(unsafe.Pointer(unsafe.SliceData(b.bytes))))
}
