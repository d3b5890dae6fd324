package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

// answerTimeout allows for a large node's driver starting up, and for libraries on a slow shared disk.
const answerTimeout = 2 * time.Minute

// A Selection says which devices to use.
type Selection struct {
	// Devices are "cpu", "cuda" and "cuda:N". None means the CPU and whatever GPUs there are.
	Devices []string
	// Threads are the CPU's thread counts. None means all of them.
	Threads []int
}

// A Survey is what a node has to offer.
type Survey struct {
	Node result.Node
	// Machine is suite.Site's.
	Machine string
	Targets []suite.Target
	// Unusable says why each other device, or kind of device, is no target.
	Unusable []Unusable
}

// Unusable is a device that was looked for. Why is an *op.Absent unless it is there and broken.
type Unusable struct {
	Device string
	Why    error
}

type surveyor struct {
	Survey
	system
	ctx   context.Context
	agent *cluster.Agent
}

// Take asks every node about the selected devices. It fails only for one that was asked for by name.
func Take(ctx context.Context, workers *cluster.Pool, selection Selection) ([]Survey, error) {
	return onEach(ctx, workers.Nodes(), func(agent *cluster.Agent) (Survey, error) { return takeOn(ctx, agent, selection) })
}

func takeOn(ctx context.Context, agent *cluster.Agent, selection Selection) (_ Survey, err error) {
	s := &surveyor{ctx: ctx, agent: agent}
	if s.system, err = ask(ctx, agent, op.CPU, identify, question{}); err != nil {
		return Survey{}, err
	}
	s.Node, s.Survey.Machine = s.node(agent.Host), s.system.Machine
	devices, named := selection.Devices, len(selection.Devices) > 0
	if !named {
		devices = []string{op.CPU, op.CUDA}
	}
	for _, device := range devices {
		switch device {
		case op.CPU:
			if err := s.addCPU(selection.Threads); err != nil {
				return s.Survey, err
			}
		case op.CUDA:
			s.addEveryGPU()
		default:
			s.addGPUs(device)
		}
	}
	if named && len(s.Unusable) > 0 {
		return s.Survey, s.Unusable[0].Why
	}
	if err := s.unsupportedGPUs(); err != nil && !named {
		s.Unusable = append(s.Unusable, Unusable{"amd", err})
	}
	return s.Survey, nil
}

func (s *surveyor) ask(method cluster.Method[question, answer], q question) (answer, error) {
	return ask(s.ctx, s.agent, q.Device, method, q)
}

func (s *surveyor) addCPU(counts []int) error {
	if len(counts) == 0 {
		counts = []int{0}
	}
	for _, threads := range counts {
		a, err := s.ask(describe, question{Device: op.CPU, Threads: threads})
		if err != nil {
			return err
		}
		// A CPU is always there, so what it refuses is a thread count or an instruction set that the user chose.
		if err := a.err(); err != nil {
			return suite.BadInput{Cause: err}
		}
		s.add(a.Info)
	}
	return nil
}

func (s *surveyor) addEveryGPU() {
	a, err := s.ask(countGPUs, question{Device: op.GPUName(0)})
	if err = errors.Join(err, a.err()); err != nil {
		if s.NVIDIA > 0 {
			err = fmt.Errorf("GPUs not tested (%d on the PCI bus): %w", s.NVIDIA, err)
		}
		s.Unusable = append(s.Unusable, Unusable{op.CUDA, err})
		s.agent.Release(op.GPUName(0))
	}
	names := make([]string, a.GPUs)
	for index := range names {
		names[index] = op.GPUName(index)
	}
	s.addGPUs(names...)
}

// addGPUs opens them all at once, since each takes about a second.
func (s *surveyor) addGPUs(names ...string) {
	answers, failures := make([]answer, len(names)), make([]error, len(names))
	var all sync.WaitGroup
	for i, name := range names {
		all.Go(func() { answers[i], failures[i] = s.ask(describe, question{Device: name}) })
	}
	all.Wait()
	for i, name := range names {
		if err := errors.Join(failures[i], answers[i].err()); err != nil {
			s.Unusable = append(s.Unusable, Unusable{name, err})
			s.agent.Release(name)
		} else {
			s.add(answers[i].Info)
		}
	}
}

func (s *surveyor) add(info op.Info) {
	if slices.ContainsFunc(s.Targets, func(t suite.Target) bool { return t.Name == info.Name && t.Threads == info.Threads }) {
		return
	}
	s.Targets = append(s.Targets, suite.Target{Host: s.Node.Host, Info: info, Supports: func(problem string, dtype op.DType, impl op.Impl) error {
		a, err := s.ask(supports, question{info.Name, info.Threads, problem, dtype, impl})
		return errors.Join(err, a.err())
	}})
	if !slices.ContainsFunc(s.Node.Devices, func(d result.Device) bool { return d.Name == info.Name }) {
		s.Node.Devices = append(s.Node.Devices, inventory(info))
	}
}

// Records says what was left out, in the name of the given suite.
func (s Survey) Records(suiteName string) []result.Record {
	var records []result.Record
	for _, u := range s.Unusable {
		records = append(records, LeftOut(suiteName, result.Place{Host: s.Node.Host, Device: u.Device}, u.Why))
	}
	return records
}

// LeftOut stands for a whole device that a suite did not test. It is skipped if something is absent, and otherwise an error.
func LeftOut(suiteName string, at result.Place, why error) result.Record {
	status := result.Error
	if errors.As(why, new(*op.Absent)) {
		status = result.Skipped
	}
	return result.Record{
		Schema: result.Schema, Suite: suiteName, Case: result.WholeDevice, Params: result.Params{}, Metrics: map[string]float64{},
		At: at, Status: status, Reason: why.Error(),
	}
}
