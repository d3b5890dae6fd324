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
		// The checks leave garbage, and the next case's fit is judged by what is free.
		defer debug.FreeOSMemory()
		return c.measure(open, detectContention)
	})
}

// measure runs the case, and then calls look to see whether other work disturbed it.
func (c Case) measure(open suite.Opener, look func(device.Device) contention) ([]record.Record, error) {
	p := &probe{Case: c, open: open, look: look}
	if c.Name == results.DeviceToDevice {
		err := p.pairs()
		return p.records, err
	}
	if err := p.run(); err != nil {
		// A sweep keeps the points that it has, since one may be wrong.
		return append(p.records, c.Unfinished(err.Error())...), nil
	}
	d, err := p.openDevice(c.Threads)
	if err != nil {
		return nil, err
	}
	seen := look(d.Device)
	// On a busy GPU, one error record stands for a whole sweep. A wrong result stands, whatever else the GPU was doing.
	if seen.invalidates(c.Place) {
		wrongs := slices.DeleteFunc(p.records, func(r record.Record) bool { return r.Status != record.Wrong })
		if len(wrongs) > 0 {
			return wrongs, nil
		}
		return c.Unfinished(seen.busy), nil
	}
	// A sweep's first point carries the device's warnings for them all.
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
