package distance

import (
	"errors"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/distance/results"
)

// This file measures main memory on a machine with several NUMA nodes. The home node is the one whose threads do the reading.

// withMemoryOn calls use with a device whose threads are on the CPU's home NUMA node, and whose memory is verified to be on memoryNode.
func withMemoryOn(cpu device.NUMA, memoryNode, threads int, use func(openedDevice) error) error {
	dev, err := cpu.WithMemoryOn(memoryNode, threads)
	if err == nil {
		defer dev.Close()
		err = use(withInfo(dev))
	}
	// An UnavailableError means that the system does not allow choosing the memory's NUMA node.
	if errors.As(err, new(*device.UnavailableError)) {
		return notApplicableError(err.Error())
	}
	return err
}

// oneLocalThread is oneThread, with the placement of main memory checked where there are several NUMA nodes.
// Where the system does not allow that, placement relies on first touch.
func (p *probe) oneLocalThread(r *record.Record, d openedDevice) error {
	run := func(d openedDevice) error { return p.oneThread(r, d, p.Name) }
	if cpu, ok := d.Device.(device.NUMA); ok && p.Name == results.DRAM {
		if home, remote := cpu.Nodes(); len(remote) > 0 {
			if err := withMemoryOn(cpu, home, 1, run); !errors.As(err, new(notApplicableError)) {
				return err
			}
		}
	}
	return run(d)
}

// remoteMemory measures the memory of each other NUMA node from the home node.
func (p *probe) remoteMemory() error {
	d, err := p.openDevice(p.Threads)
	if err != nil {
		return err
	}
	var home int
	var remote []int
	cpu, ok := d.Device.(device.NUMA)
	if ok {
		home, remote = cpu.Nodes()
	}
	if len(remote) == 0 {
		p.add(p.newRecord(results.Params{}), notApplicableError("the machine has one NUMA node"))
	}
	for _, memoryNode := range remote {
		r := p.newRecord(results.Params{CPUNode: &home, MemoryNode: &memoryNode})
		err := withMemoryOn(cpu, memoryNode, 0, func(d openedDevice) error {
			return p.allThreads(&r, d, device.DRAM, p.memoryFootprint(d.info))
		})
		if err == nil {
			err = withMemoryOn(cpu, memoryNode, 1, func(d openedDevice) error { return p.oneThread(&r, d, device.DRAM) })
		}
		p.add(r, err)
	}
	return nil
}
