package cli

import (
	"context"

	"ridgeline/internal/flagvalue"
	"ridgeline/internal/suite"
)

// Short names for report and compare.

type list[T comparable] = flagvalue.List[T]

var (
	complete         = flagvalue.Complete
	single           = flagvalue.Single[float64]
	addToleranceFlag = flagvalue.AddTolerance
)

func readInput[T any](ctx context.Context, read func() (T, error)) (T, error) {
	return suite.ReadInput(ctx, read)
}
