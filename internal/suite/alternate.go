package suite

import (
	"context"
	"errors"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
)

// Alternate has a worker sample in turns with a rival, and stops the worker during the rival's turns.
// It returns the worker's series and the rival's.
func Alternate(ctx context.Context, w *cluster.Worker, sample cluster.Method[time.Duration, measure.Series], rival measure.Sampler) ([]measure.Series, error) {
	return measure.Alternate(
		func(length time.Duration) (measure.Series, error) { return sample.Call(ctx, w, length) },
		func(length time.Duration) (measure.Series, error) {
			if err := w.Suspend(); err != nil {
				return measure.Series{}, err
			}
			block, err := rival(length)
			return block, errors.Join(err, w.Resume())
		})
}

// Isolated names the requests by which a worker times one thing in turns with a rival: begin, sample and finish.
type Isolated[Order any] string

func (i Isolated[Order]) methods() (
	begin cluster.Method[Order, *record.Record], sample cluster.Method[time.Duration, measure.Series], finish cluster.Method[measure.Series, record.Record],
) {
	return cluster.Method[Order, *record.Record](i + ".begin"), cluster.Method[time.Duration, measure.Series](i + ".sample"),
		cluster.Method[measure.Series, record.Record](i + ".finish")
}

// Handle adds the requests to a worker's handlers. begin gives a record only of what is out of the running.
func (i Isolated[Order]) Handle(handlers cluster.Handlers, begin func(Order) (*record.Record, error), sample measure.Sampler, finish func(measure.Series) (record.Record, error)) {
	beginning, sampling, finishing := i.methods()
	beginning.Handle(handlers, begin)
	sampling.Handle(handlers, sample)
	finishing.Handle(handlers, finish)
}

// Against returns the record, and Alternate's series. There are no series for a record that is not ok.
func (i Isolated[Order]) Against(ctx context.Context, w *cluster.Worker, order Order, rival measure.Sampler) (record.Record, []measure.Series, error) {
	begin, sample, finish := i.methods()
	failure, err := begin.Call(ctx, w, order)
	if err != nil {
		return record.Record{}, nil, err
	} else if failure != nil {
		return *failure, nil, nil
	}
	series, err := Alternate(ctx, w, sample, rival)
	if err != nil {
		return record.Record{}, nil, err
	}
	rec, err := finish.Call(ctx, w, series[0])
	if err != nil || rec.Status != record.OK {
		return rec, nil, err
	}
	return rec, series, nil
}
