package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"ridgeline/internal/node"
	"ridgeline/internal/op"
)

func (d *device) Nodes() (home int, remote []int) {
	home = d.cpus[0].Node
	return home, node.RemoteNodes(d.root, home)
}

func (d *device) Across(memoryNode, threads int) (op.Device, error) {
	atHome := slices.DeleteFunc(slices.Clone(d.cpus), func(cpu node.CPU) bool { return cpu.Node != d.cpus[0].Node })
	m, err := survey(d.root, atHome.IDs(), threads)
	if err != nil {
		return nil, err
	}
	m.warnings = d.warnings // it is we who leave the other cores out
	return across{newDevice(m, d.isa), memoryNode}, nil
}

// across is a device whose buffers lie on one NUMA node.
type across struct {
	*device
	memoryNode int
}

func (a across) Alloc(dtype op.DType, n int64) (op.Buffer, error) {
	allocated, err := a.device.Alloc(dtype, n)
	if err != nil {
		return nil, err
	}
	b := allocated.(*buffer)
	if err = node.Prefer(b.whole, a.memoryNode); err != nil {
		err = &op.Absent{
			What:   fmt.Sprintf("this process may not place memory on NUMA node %d (%v)", a.memoryNode, err),
			Remedy: "a container needs the capability SYS_NICE, and a job the memory of every node",
		}
	} else if err = b.Poison(); err == nil {
		err = node.LiesOn(b.bytes, a.memoryNode)
	}
	if err != nil {
		b.Free()
		return nil, err
	}
	return b, nil
}

func (b *buffer) OnHugePages() bool {
	return node.OnHugePages(b.device.root, uintptr(unsafe.Pointer(unsafe.SliceData(b.bytes))))
}
