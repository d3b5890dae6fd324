package groupedgemm

import (
	"runtime/debug"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const measureCase cluster.Method[Case, []record.Record] = "grouped-gemm.measure"

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open suite.Opener) {
	measureCase.Handle(handlers, func(c Case) ([]record.Record, error) {
		// Return the checks' garbage to the system, since the next case must fit in the memory that is then free.
		defer debug.FreeOSMemory()
		t, err := c.openTrial(open)
		if err != nil {
			return nil, err
		}
		defer t.close()
		records := t.run()
		suite.MarkNeighbours(t.device, records)
		return records, nil
	})
	serveIsolated(handlers, open)
}

func (c Case) openTrial(open suite.Opener) (*trial, error) {
	dev, err := open(c.Place.Device, c.Threads)
	if err != nil {
		return nil, err
	}
	return newTrial(c, dev)
}
