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
		// Return the checks' garbage to the system, since the next case must fit in the memory that is then free.
		defer debug.FreeOSMemory()
		if c.needsHelper() {
			return measureWithHelper(c, open)
		}
		return measureHere(c, open)
	})
	serveIsolated(handlers, open)
}

// measureHere measures all of the case's implementations in this process.
func measureHere(c Case, open suite.Opener) ([]record.Record, error) {
	t, err := c.beginTrial(open)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if err := t.Sample(); err != nil {
		return t.abandon(err), nil
	}
	records, err := t.finish()
	if err != nil {
		return t.abandon(err), nil
	}
	return records, nil
}
