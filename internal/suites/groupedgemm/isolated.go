package groupedgemm

import (
	"cmp"
	"context"
	"errors"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A Launch selects one entry and one pass of a case, to be timed against another program such as PyTorch. The benchmarks use it.
type Launch struct {
	Entry
	Pass string
	// ProductsAlone leaves the casts out of the time, and so out of every metric in the record.
	ProductsAlone bool
	// Block is how long each side runs before the other takes its turn. If it is 0, that is measure.BlockLength.
	Block time.Duration
}

type isolatedRequest struct {
	Case   Case
	Launch Launch
}

const isolated suite.Isolated[isolatedRequest] = "grouped-gemm.isolated"

// Against times one launch in the given process, in turns with a baseline. See suite.Isolated.Against.
// Each of our turns starts with the warm-up of the case's Effort. The baseline should warm up for as long.
func (c Case) Against(
	ctx context.Context, w *cluster.Worker, l Launch, baseline measure.Sampler,
) (record.Record, []measure.Series, error) {
	c.Entries = []Entry{l.Entry}
	c.Passes = []string{l.Pass}
	return isolated.Against(ctx, w, isolatedRequest{Case: c, Launch: l}, l.inBlocks(baseline))
}

// inBlocks wraps a sampler so that it runs for l.Block, if that is set, in place of the length that it is asked for.
func (l Launch) inBlocks(sample measure.Sampler) measure.Sampler {
	return func(length time.Duration) (measure.Series, error) { return sample(cmp.Or(l.Block, length)) }
}

func serveIsolated(handlers cluster.Handlers, open suite.Opener) {
	isolated.Handle(handlers, func(request isolatedRequest) (*suite.IsolatedTrial, error) {
		t, err := request.Case.openTrial(open)
		if err != nil {
			return nil, err
		}
		begun, err := t.isolate(request.Launch)
		if err != nil {
			t.close()
		}
		return begun, err
	})
}

// isolate allocates the operands of the launch's pass, checks its entry once, and returns the functions that time it.
func (t *trial) isolate(l Launch) (*suite.IsolatedTrial, error) {
	if err := t.load(l.Pass); err != nil {
		return nil, err
	}
	c := t.addCandidate(l.Entry)
	if !c.OK() {
		return &suite.IsolatedTrial{Failure: new(t.recordOf(l.Pass, c)), Close: t.close}, nil
	}
	launch := c.Kernel.Launch
	if l.ProductsAlone {
		launch = c.Kernel.Stages.Products
	}
	if launch == nil {
		return nil, errors.New("this kernel does not run its products apart from its casts")
	}
	sample := func(length time.Duration) (measure.Series, error) { return t.harness().Sampler(launch)(length) }
	finish := func(series measure.Series) (record.Record, error) {
		c.Series = series
		t.recheck(c)
		return t.recordOf(l.Pass, c), nil
	}
	return &suite.IsolatedTrial{Sample: l.inBlocks(sample), Finish: finish, Close: t.close}, nil
}
