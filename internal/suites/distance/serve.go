package distance

import (
	"runtime/debug"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

const measureCase cluster.Method[Case, []record.Record] = "distance.measure"

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open suite.Opener) {
	measureCase.Handle(handlers, func(c Case) ([]record.Record, error) {
		// Return the checks' garbage to the system, since the next case must fit in the memory that is then free.
		defer debug.FreeOSMemory()
		return c.measure(open, detectContention)
	})
}

// measure runs the case, and then calls findContention to see whether other work disturbed it.
func (c Case) measure(open suite.Opener, findContention func(device.Device) contention) ([]record.Record, error) {
	p := &probe{Case: c, open: open, findContention: findContention}
	if c.Name == results.DeviceToDevice {
		err := p.pairs()
		return p.records, err
	}
	if err := p.run(); err != nil {
		// A sweep keeps the points that it has measured, since one of them may be a wrong result.
		return append(p.records, c.Unfinished(err.Error())...), nil
	}
	d, err := p.openDevice(c.Threads)
	if err != nil {
		return nil, err
	}
	seen := findContention(d.Device)
	// On a busy GPU, one error record replaces the whole sweep. Wrong results are kept, since contention cannot cause them.
	if seen.invalidates(c.Place) {
		wrongs := slices.DeleteFunc(p.records, func(r record.Record) bool { return r.Status != record.Wrong })
		if len(wrongs) > 0 {
			return wrongs, nil
		}
		return c.Unfinished(seen.busy), nil
	}
	// The device's warnings go on the first good record only, and not on every point of a sweep.
	warnings := d.info.Warnings
	for i := range p.records {
		r := &p.records[i]
		seen.mark(r)
		if r.Status == record.OK {
			r.Warnings = warnings
			warnings = nil
		}
	}
	return p.records, nil
}

func (p *probe) run() error {
	switch p.Name {
	case results.LatencyCurve:
		return p.latencyCurve()
	case results.RemoteDRAM:
		return p.remoteMemory()
	case results.Stride:
		return p.strides()
	case results.BankConflict:
		return p.bankConflicts()
	case results.HostToDevice, results.DeviceToHost:
		return p.hostLink()
	case results.Unified:
		return p.unified()
	}
	return p.memoryLevel()
}
