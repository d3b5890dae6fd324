package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"ridgeline/internal/cluster"
)

// answerTimeout allows for a large node's driver starting up, and for libraries on a slow shared disk.
const answerTimeout = 2 * time.Minute

// A NoAnswerError is the error of a node whose worker gave no answer at all.
type NoAnswerError struct {
	Host  string
	Cause error
}

func (e NoAnswerError) Error() string { return e.Cause.Error() }
func (e NoAnswerError) Unwrap() error { return e.Cause }

func isNoAnswer(err error) bool { return errors.As(err, new(NoAnswerError)) }

// call sends a request to the agent's worker of that name, which it starts if need be.
// The error is a NoAnswerError, or else the handler's own.
func call[In, Out any](ctx context.Context, agent *cluster.Agent, name string, method cluster.Method[In, Out], in In) (Out, error) {
	hung := fmt.Errorf("%s did not answer in %v; its driver may be hung", name, answerTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, hung)
	defer cancel()

	var out Out
	w, err := agent.Worker(name)
	if err == nil {
		out, err = method.Call(ctx, w, in)
	}
	if err == nil {
		return out, nil
	}
	if remote, ok := errors.AsType[*cluster.RemoteError](err); ok {
		return out, cmp.Or(remote.Cause, err)
	}
	return out, NoAnswerError{Host: agent.Host, Cause: err}
}
