package suite

import (
	"context"
	"errors"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/measure"
)

// Alternate has a worker sample in turns with a rival, and stops the worker during the rival's turns.
// It returns the worker's series and the rival's.
func Alternate(ctx context.Context, w *cluster.Worker, sample cluster.Method[time.Duration, measure.Series], rival measure.Side) ([]measure.Series, error) {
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
