package distance

import (
	"runtime/debug"

	"ridgeline/internal/cluster"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

const measureCase cluster.Method[Case, []result.Record] = "distance.measure"

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open suite.Opener) {
	measureCase.Handle(handlers, func(c Case) ([]result.Record, error) {
		// The checks leave garbage, and the next case's fit is judged by what is free.
		defer debug.FreeOSMemory()
		return c.measure(open)
	})
}

func (c Case) measure(open suite.Opener) ([]result.Record, error) {
	p := &probe{Case: c, open: open}
	var err error
	switch c.Name {
	case result.LatencyCurve:
		err = p.latencyCurve()
	case result.RemoteDRAM:
		err = p.remoteMemory()
	case result.Stride:
		err = p.strides()
	case result.BankConflict:
		err = p.bankConflicts()
	case result.HostToDevice, result.DeviceToHost:
		err = p.hostLink()
	case result.DeviceToDevice:
		err = p.pairs()
	case result.Unified:
		err = p.unified()
	default:
		err = p.rung()
	}
	return p.records, err
}
