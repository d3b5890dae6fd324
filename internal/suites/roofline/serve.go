package roofline

import (
	"runtime/debug"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const measureCase cluster.Method[Case, []record.Record] = "roofline.measure"

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open suite.Opener) {
	measureCase.Handle(handlers, func(c Case) ([]record.Record, error) {
		// The checks leave garbage, and the next case's fit is judged by what is free.
		defer debug.FreeOSMemory()
		if c.needsHelper() {
			return measureWithHelper(c, open)
		}
		return measureHere(c, open)
	})
	serveIsolated(handlers, open)
}

func (c Case) beginOn(open suite.Opener) (*trial, error) {
	device, err := open(c.Place.Device, c.Threads)
	if err != nil {
		return nil, err
	}
	return beginTrial(c, device)
}

func measureHere(c Case, open suite.Opener) ([]record.Record, error) {
	t, err := c.beginOn(open)
	if err != nil {
		return nil, err
	}
	defer t.close()
	if err := t.sample(); err != nil {
		return t.abandon(err), nil
	}
	records, err := t.finish()
	if err != nil {
		return t.abandon(err), nil
	}
	return records, nil
}
