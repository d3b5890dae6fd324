package distance

import (
	"errors"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// across lends a station whose threads are on the CPU's home node, and whose memory is seen to lie on the given one.
func across(cpu device.NUMA, memoryNode, threads int, use func(station) error) error {
	dev, err := cpu.Across(memoryNode, threads)
	if err == nil {
		defer dev.Close()
		err = use(stationOn(dev))
	}
	// The system does not let memory be placed.
	if errors.As(err, new(*device.UnavailableError)) {
		return notApplicable(err.Error())
	}
	return err
}

// oneLocalThread is oneThread, with the placement of main memory checked where there are several nodes.
// Where the system will not say, it rests on first touch.
func (p *probe) oneLocalThread(r *record.Record, s station) error {
	measure := func(s station) error { return p.oneThread(r, s, p.Name) }
	if cpu, ok := s.Device.(device.NUMA); ok && p.Name == record.DRAM {
		if home, remote := cpu.Nodes(); len(remote) > 0 {
			if err := across(cpu, home, 1, measure); !errors.As(err, new(notApplicable)) {
				return err
			}
		}
	}
	return measure(s)
}

func (p *probe) remoteMemory() error {
	s, err := p.station(p.Threads)
	if err != nil {
		return err
	}
	var home int
	var remote []int
	cpu, ok := s.Device.(device.NUMA)
	if ok {
		home, remote = cpu.Nodes()
	}
	if len(remote) == 0 {
		p.keep(p.blank(nil), notApplicable("the machine has one NUMA node"))
	}
	for _, memoryNode := range remote {
		r := p.blank(record.Params{record.ParamCPUNode: home, record.ParamMemoryNode: memoryNode})
		err := across(cpu, memoryNode, 0, func(s station) error { return p.allThreads(&r, s, device.DRAM, p.memoryFootprint(s.info)) })
		if err == nil {
			err = across(cpu, memoryNode, 1, func(s station) error { return p.oneThread(&r, s, device.DRAM) })
		}
		p.keep(r, err)
	}
	return nil
}
