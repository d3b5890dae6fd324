package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// answerTimeout allows for a large node's driver starting up, and for libraries on a slow shared disk.
const answerTimeout = 2 * time.Minute

// A Selection says which devices to use.
type Selection struct {
	// Devices are "cpu", "cuda" and the names of GPUs. None means the CPU and whatever GPUs there are.
	Devices []string
	// Threads are the CPU's thread counts. None means all of them.
	Threads []int
}

// A Survey is what a node has to offer.
type Survey struct {
	Node record.Node
	// Machine is suite.Site's.
	Machine string
	Targets []suite.Target
	// Unusable says why each other device, or kind of device, is no target.
	Unusable []Unusable
}

// Unusable is a device that was looked for. Why is an *device.Absent unless it is there and broken.
type Unusable struct {
	Device string
	Why    error
}

// A surveyor makes one node's Survey.
type surveyor struct {
	Survey
	system
	ctx     context.Context
	workers *cluster.Pool
	// agents are the node's, one for each of a launcher's tasks.
	agents []*cluster.Agent
	// gpus are those that each agent sees. They are listed when first needed.
	gpus [][]device.Info
}

// SurveyDevices asks every node about the selected devices, and assigns each GPU to an agent that sees it.
// It fails only for a device that was asked for by name.
func SurveyDevices(ctx context.Context, workers *cluster.Pool, selection Selection) ([]Survey, error) {
	byHost := map[string][]*cluster.Agent{}
	for _, agent := range workers.Agents() {
		byHost[agent.Host] = append(byHost[agent.Host], agent)
	}
	return onEach(ctx, workers.Nodes(), func(first *cluster.Agent) (Survey, error) {
		s := &surveyor{ctx: ctx, workers: workers, agents: byHost[first.Host]}
		err := s.take(selection)
		return s.Survey, err
	})
}

func (s *surveyor) take(selection Selection) (err error) {
	if s.system, err = ask(s.ctx, s.agents[0], device.CPU, identify, question{}); err != nil {
		return err
	}
	s.Node = s.node(s.agents[0].Host)
	s.Survey.Machine = s.system.Machine
	devices, named := selection.Devices, len(selection.Devices) > 0
	if !named {
		devices = []string{device.CPU, device.CUDA}
	}
	for _, deviceName := range devices {
		if deviceName != device.CPU {
			s.addGPUs(deviceName)
		} else if err := s.addCPU(selection.Threads); err != nil {
			return err
		}
	}
	s.releaseListers()
	if named && len(s.Unusable) > 0 {
		return s.Unusable[0].Why
	}
	if err := s.unsupportedGPUs(); err != nil && !named {
		s.Unusable = append(s.Unusable, Unusable{"amd", err})
	}
	return nil
}

func (s *surveyor) ask(task int, method cluster.Method[question, answer], q question) (answer, error) {
	return ask(s.ctx, s.agents[task], q.Device, method, q)
}

func (s *surveyor) addCPU(counts []int) error {
	if len(counts) == 0 {
		counts = []int{0}
	}
	for _, threads := range counts {
		a, err := s.ask(0, describe, question{Device: device.CPU, Threads: threads})
		if err != nil {
			return err
		}
		// A CPU is always there, so what it refuses is a thread count or an instruction set that the user chose.
		if err := a.err(); err != nil {
			return suite.BadInput{Cause: err}
		}
		s.addTarget(0, a.Info)
	}
	return nil
}

// lister is the worker that lists a task's GPUs. It usually goes on to open the first, and so the driver starts once less.
var lister = device.GPUName(0)

func (s *surveyor) listGPUs() {
	s.gpus = make([][]device.Info, len(s.agents))
	failures := make([]error, len(s.agents))
	var all sync.WaitGroup
	for task := range s.agents {
		all.Go(func() {
			a, err := s.ask(task, listGPUs, question{Device: lister})
			s.gpus[task] = a.GPUs
			failures[task] = errors.Join(err, a.err())
		})
	}
	all.Wait()
	nameApart(s.gpus)
	task := slices.IndexFunc(failures, func(err error) bool { return err != nil })
	if task < 0 {
		return
	}
	why := failures[task]
	if slices.Contains(failures, nil) {
		// This is no *device.Absent: the task's GPU may be the broken one.
		why = fmt.Errorf("task %d of the node's %d has no GPU, though others have: %v", task, len(s.agents), why)
	} else if s.NVIDIA > 0 {
		why = fmt.Errorf("GPUs not tested (%d on the PCI bus): %w", s.NVIDIA, why)
	}
	s.Unusable = append(s.Unusable, Unusable{device.CUDA, why})
}

// releaseListers ends those that are no target's worker.
func (s *surveyor) releaseListers() {
	for task, agent := range s.agents {
		if !slices.ContainsFunc(s.Targets, func(t suite.Target) bool { return t.Task == task && t.Name == lister }) {
			agent.Release(lister)
		}
	}
}

// addGPUs opens all that a --device name means at once, since each takes about a second.
// One that does not open is still in the inventory.
func (s *surveyor) addGPUs(deviceName string) {
	if s.gpus == nil {
		s.listGPUs()
	}
	gpus := selectGPUs(s.gpus, deviceName)
	if len(gpus) == 0 && deviceName != device.CUDA {
		s.Unusable = append(s.Unusable, Unusable{deviceName, device.NoSuchGPU(deviceName, s.gpus[0])})
	}
	answers := make([]answer, len(gpus))
	failures := make([]error, len(gpus))
	var all sync.WaitGroup
	for i, gpu := range gpus {
		all.Go(func() { answers[i], failures[i] = s.ask(gpu.task, describe, question{Device: gpu.Name}) })
	}
	all.Wait()
	for i, gpu := range gpus {
		if err := errors.Join(failures[i], answers[i].err()); err != nil {
			// This is no *device.Absent: the GPU is there, and was not tested.
			s.Unusable = append(s.Unusable, Unusable{gpu.Name, errors.New(err.Error())})
			s.agents[gpu.task].Release(gpu.Name)
			s.addToInventory(gpu.Info)
			continue
		}
		s.workers.Assign(gpu.Name, s.agents[gpu.task])
		s.addTarget(gpu.task, answers[i].Info)
	}
}

func (s *surveyor) addTarget(task int, info device.Info) {
	info.Class = device.ClassOf(info.Kind)
	if slices.ContainsFunc(s.Targets, func(t suite.Target) bool { return t.Name == info.Name && t.Threads == info.Threads }) {
		return
	}
	askSupport := func(problem string, dtype device.DType, impl device.Impl) error {
		a, err := s.ask(task, supports, question{info.Name, info.Threads, problem, dtype, impl})
		return errors.Join(err, a.err())
	}
	s.Targets = append(s.Targets, suite.Target{Host: s.Node.Host, Task: task, Info: info, Supports: askSupport})
	s.addToInventory(info)
}

func (s *surveyor) addToInventory(info device.Info) {
	if !slices.ContainsFunc(s.Node.Devices, func(d record.Device) bool { return d.Name == info.Name }) {
		s.Node.Devices = append(s.Node.Devices, inventoryOf(info))
	}
}

// Records says what was left out, in the name of the given suite.
func (s Survey) Records(suiteName string) []record.Record {
	var records []record.Record
	for _, u := range s.Unusable {
		records = append(records, LeftOut(suiteName, record.Place{Host: s.Node.Host, Device: u.Device}, u.Why))
	}
	return records
}

// LeftOut stands for a whole device that a suite did not test. It is skipped if something is absent, and otherwise an error.
func LeftOut(suiteName string, at record.Place, why error) record.Record {
	status := record.Error
	if errors.As(why, new(*device.UnavailableError)) {
		status = record.Skipped
	}
	return record.Record{
		Schema: record.Schema, Suite: suiteName, Case: record.WholeDevice, Params: record.Params{}, Metrics: map[string]float64{},
		At: at, Status: status, Reason: why.Error(),
	}
}
