package groupedgemm

import (
	"context"
	"errors"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A Launch is one thing of a case's that can be timed against a peer.
type Launch struct {
	Entry
	Pass string
	// ProductsAlone leaves the casts out of the time, and so out of every figure in the record.
	ProductsAlone bool
}

type isolation struct {
	Case   Case
	Launch Launch
}

const isolated suite.Isolated[isolation] = "grouped-gemm.isolated"

// Against times one launch in the given process, in turns with a rival, and stops that process during the rival's turns.
// It returns the record, and the launch's series and the rival's. There are no series for a record that is not ok.
// Each of our blocks starts with the warm-up of the case's Effort, and the rival's should have as long a one.
func (c Case) Against(ctx context.Context, w *cluster.Worker, l Launch, rival measure.Sampler) (record.Record, []measure.Series, error) {
	c.Entries, c.Passes = []Entry{l.Entry}, []string{l.Pass}
	return isolated.Against(ctx, w, isolation{c, l}, rival)
}

func serveIsolated(handlers cluster.Handlers, open suite.Opener) {
	var (
		t      *trial
		launch measure.Launch
	)
	isolated.Handle(handlers, func(q isolation) (failure *record.Record, err error) {
		// A rival that failed leaves the last one unfinished.
		if t != nil {
			t.close()
		}
		if t, err = q.Case.trialOn(open); err != nil {
			return nil, err
		}
		if launch, err = t.isolate(q.Launch); launch != nil {
			return nil, nil
		}
		defer t.close()
		if err != nil {
			return nil, err
		}
		return new(t.recordOf(q.Launch.Pass, t.entrants[0])), nil
	}, func(length time.Duration) (measure.Series, error) {
		return t.harness().Sampler(launch)(length)
	}, func(series measure.Series) (record.Record, error) {
		defer t.close()
		e := t.entrants[0]
		e.series = series
		t.recheck(e)
		return t.recordOf(t.Passes[0], e), nil
	})
}

// isolate returns no launch for an entrant that is out of the running.
func (t *trial) isolate(l Launch) (measure.Launch, error) {
	if err := t.load(l.Pass); err != nil {
		return nil, err
	}
	switch e := t.enter(l.Entry); {
	case !e.ok():
		return nil, nil
	case !l.ProductsAlone:
		return e.kernel.Launch, nil
	case e.kernel.Stages.Products == nil:
		return nil, errors.New("this kernel does not run its products apart from its casts")
	default:
		return e.kernel.Stages.Products, nil
	}
}
