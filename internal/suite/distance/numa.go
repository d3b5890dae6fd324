package distance

import (
	"errors"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// across lends a station whose threads are on the CPU's home node, and whose memory is seen to lie on the given one.
func across(cpu op.NUMA, memoryNode, threads int, use func(station) error) error {
	device, err := cpu.Across(memoryNode, threads)
	if err == nil {
		defer device.Close()
		err = use(stationOn(device))
	}
	// The system does not let memory be placed.
	if errors.As(err, new(*op.Absent)) {
		return notApplicable(err.Error())
	}
	return err
}

// oneLocalThread is oneThread, with the placement of main memory checked where there are several nodes.
// Where the system will not say, it rests on first touch.
func (p *probe) oneLocalThread(r *result.Record, s station) error {
	measure := func(s station) error { return p.oneThread(r, s, p.Name) }
	if cpu, ok := s.Device.(op.NUMA); ok && p.Name == result.DRAM {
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
	cpu, ok := s.Device.(op.NUMA)
	if ok {
		home, remote = cpu.Nodes()
	}
	if len(remote) == 0 {
		p.keep(p.blank(nil), notApplicable("the machine has one NUMA node"))
	}
	for _, memoryNode := range remote {
		r := p.blank(result.Params{result.ParamCPUNode: home, result.ParamMemoryNode: memoryNode})
		err := across(cpu, memoryNode, 0, func(s station) error { return p.allThreads(&r, s, op.DRAM, p.memoryFootprint(s.info)) })
		if err == nil {
			err = across(cpu, memoryNode, 1, func(s station) error { return p.oneThread(&r, s, op.DRAM) })
		}
		p.keep(r, err)
	}
	return nil
}
