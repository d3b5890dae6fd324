package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/cluster"
	"ridgeline/internal/node"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

const (
	identify  cluster.Method[question, system] = "survey.identify"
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

// A system is what a node says of itself without touching a device.
type system struct {
	OS, Arch, Kernel string
	// NVIDIA and AMD count the GPUs on the PCI bus.
	NVIDIA, AMD int
}

func thisSystem() system {
	s := system{OS: runtime.GOOS, Arch: runtime.GOARCH}
	_, s.Kernel = node.Host()
	s.NVIDIA, s.AMD = node.GPUsOnBus("/")
	return s
}

func (s system) node(host string) result.Node {
	return result.Node{Host: host, OS: s.OS, Arch: s.Arch, Kernel: s.Kernel}
}

// unsupportedGPUs is nil unless the node has AMD's.
func (s system) unsupportedGPUs() error {
	if s.AMD == 0 {
		return nil
	}
	return &op.Absent{What: fmt.Sprintf("GPUs not tested: there is no backend for this node's AMD GPUs (%d)", s.AMD)}
}

// ask bounds the wait for a worker, which it starts if need be.
func ask[Request, Reply any](ctx context.Context, agent *cluster.Agent, name string, method cluster.Method[Request, Reply], q Request) (none Reply, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("%s did not answer in %v; its driver may be hung", name, answerTimeout))
	defer cancel()
	w, err := agent.Worker(name)
	if err != nil {
		return none, err
	}
	return method.Call(ctx, w, q)
}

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

func inventory(info op.Info) result.Device {
	return result.Device{Name: info.Name, Model: info.Model, MemoryBytes: info.MemoryBytes, Facts: info.Facts}
}

type answer struct {
	GPUs int
	Info op.Info
	refusal
}

// A refusal carries an error with its type, which the protocol's own errors do not.
type refusal struct {
	Absent     *op.Absent
	NotOffered *op.NotOffered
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

func serveSurvey(handlers cluster.Handlers, open suite.Opener) {
	identify.Handle(handlers, func(question) (system, error) { return thisSystem(), nil })
	countGPUs.Handle(handlers, func(question) (answer, error) {
		count, err := cuda.Count()
		return answer{GPUs: count, refusal: refusalOf(err)}, nil
	})
	describe.Handle(handlers, func(q question) (answer, error) {
		device, err := open(q.Device, q.Threads)
		if err != nil {
			return answer{refusal: refusalOf(err)}, nil
		}
		return answer{Info: device.Info()}, nil
	})
	supports.Handle(handlers, func(q question) (answer, error) {
		device, err := open(q.Device, q.Threads)
		if err == nil {
			err = device.Supports(q.Problem, q.DType, q.Impl)
		}
		return answer{refusal: refusalOf(err)}, nil
	})
}
