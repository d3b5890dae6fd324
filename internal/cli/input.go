package cli

import (
	"context"

	"ridgeline/internal/cluster/launcher"
	"ridgeline/internal/suite"
)

// readInput makes a reader's error bad input, and lets Ctrl-C end a read that is long or is waiting on a pipe.
func readInput[T any](ctx context.Context, read func() (T, error)) (none T, err error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := read()
		done <- outcome{value, err}
	}()
	select {
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case o := <-done:
		if o.err != nil {
			return none, suite.BadInput{Cause: o.err}
		}
		return o.value, nil
	}
}

// readInTaskZero makes a reader's error bad input. In a launcher's job, the files may be on task 0's node alone.
func readInTaskZero(ctx context.Context, task launcher.Task, read func() error) error {
	if task.Index > 0 {
		return nil
	} else if err := read(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return suite.BadInput{Cause: err}
	}
	return nil
}
