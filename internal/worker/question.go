package worker

import (
	"errors"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/cluster"
	"ridgeline/internal/op"
	"ridgeline/internal/suite"
)

const (
	countGPUs cluster.Method[question, answer] = "survey.count-gpus"
	describe  cluster.Method[question, answer] = "survey.describe"
	supports  cluster.Method[question, answer] = "survey.supports"
)

type question struct {
	Device  string
	Threads int
	Problem string
	DType   op.DType
	Impl    op.Impl
}

// An answer carries a refusal with its type, which the protocol's own errors do not.
type answer struct {
	GPUs       int
	Info       op.Info
	Absent     *op.Absent
	NotOffered *op.NotOffered
	Failure    string
}

func (a answer) refusing(err error) answer {
	if err != nil && !errors.As(err, &a.Absent) && !errors.As(err, &a.NotOffered) {
		a.Failure = err.Error()
	}
	return a
}

func (a answer) refusal() error {
	switch {
	case a.Absent != nil:
		return a.Absent
	case a.NotOffered != nil:
		return a.NotOffered
	case a.Failure != "":
		return errors.New(a.Failure)
	}
	return nil
}

func serveSurvey(handlers cluster.Handlers, open suite.Opener) {
	countGPUs.Handle(handlers, func(question) (answer, error) {
		count, err := cuda.Count()
		return answer{GPUs: count}.refusing(err), nil
	})
	describe.Handle(handlers, func(q question) (answer, error) {
		device, err := open(q.Device, q.Threads)
		if err != nil {
			return answer{}.refusing(err), nil
		}
		return answer{Info: device.Info()}, nil
	})
	supports.Handle(handlers, func(q question) (answer, error) {
		device, err := open(q.Device, q.Threads)
		if err == nil {
			err = device.Supports(q.Problem, q.DType, q.Impl)
		}
		return answer{}.refusing(err), nil
	})
}
