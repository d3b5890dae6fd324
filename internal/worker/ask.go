package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
)

// ask bounds the wait for a worker, which it starts if need be.
func ask[Request, Reply any](ctx context.Context, agent *cluster.Agent, name string, method cluster.Method[Request, Reply], q Request) (answer Reply, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("%s did not answer in %v; its driver may be hung", name, answerTimeout))
	defer cancel()
	w, err := agent.Worker(name)
	if err == nil {
		answer, err = method.Call(ctx, w, q)
	}
	if err != nil {
		err = NoAnswerError{agent.Host, err}
	}
	return answer, err
}

// NoAnswerError is the error of a node whose worker gave no answer at all.
type NoAnswerError struct {
	Host  string
	Cause error
}

func (s NoAnswerError) Error() string { return s.Cause.Error() }
func (s NoAnswerError) Unwrap() error { return s.Cause }

// onEach surveys the agents at once. Where there are several, an error names its host.
func onEach[T any](ctx context.Context, agents []*cluster.Agent, survey func(*cluster.Agent) (T, error)) ([]T, error) {
	found, failures := make([]T, len(agents)), make([]error, len(agents))
	var all sync.WaitGroup
	for i, agent := range agents {
		all.Go(func() {
			if found[i], failures[i] = survey(agent); failures[i] != nil && len(agents) > 1 {
				failures[i] = fmt.Errorf("on %s, %w", agent.Host, failures[i])
			}
		})
	}
	all.Wait()
	return found, cmp.Or(context.Cause(ctx), cmp.Or(failures...))
}

// A refusal carries an error with its type, which the protocol's own errors do not.
type refusal struct {
	Absent     *device.UnavailableError
	NotOffered *device.UnsupportedError
	Failure    string
}

func refusalOf(err error) (r refusal) {
	if err != nil && !errors.As(err, &r.Absent) && !errors.As(err, &r.NotOffered) {
		r.Failure = err.Error()
	}
	return r
}

func (r refusal) err() error {
	switch {
	case r.Absent != nil:
		return r.Absent
	case r.NotOffered != nil:
		return r.NotOffered
	case r.Failure != "":
		return errors.New(r.Failure)
	}
	return nil
}
