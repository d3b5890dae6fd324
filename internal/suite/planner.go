package suite

import (
	"context"
	"errors"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// A Planner makes a suite's plans once the nodes have been reached. Of its first five fields, it sets the one named for its scope.
type Planner struct {
	// PerDevice plans for the devices of one node. It is called for all nodes at once.
	PerDevice func(run RunState, targets []Target) (Plan, error)
	// PerNode plans for the devices of all nodes.
	PerNode func(run RunState, targets []Target) (Setup, error)
	// Pairs plans for the links between the run's hosts. `run` calls it even if the suite is not selected,
	// so that it can record the nodes that were not reached.
	Pairs func(ctx context.Context, run RunState) (Setup, error)
	// Group plans one job of ranks. `run` calls it for each set of devices, and again whenever it leaves nodes out.
	Group func(run RunState, sites []Site, devices DeviceSet) (Setup, error)
	// NodeState reads the nodes, before any device is opened.
	NodeState func(ctx context.Context, run RunState) Watcher

	// Load, if set, reads large inputs before planning, on the coordinator alone.
	Load func(context.Context) error
	// Threads are the CPU thread counts to measure at. None means one target with all threads.
	Threads []int
	// CPUOnly spares a Group suite's own command the search for GPUs.
	CPUOnly bool
	// WholeNode marks a PerDevice suite that compares a node's devices, so that a retest of one takes them all.
	WholeNode bool
	// CPUOnRequest marks a PerDevice or Group suite that `run` leaves off the CPU where RunState.CPUIsOptional holds.
	CPUOnRequest bool
	// Unreachable, if set, makes the record of a node that `run` loses.
	Unreachable func(host string, why error) record.Record
}

// A Watcher holds a first reading of the nodes, and follows them through the rest of the run.
type Watcher interface {
	// Setup returns that reading as its Notes. It names the devices as the inventory does, and its Nodes are those that the inventory lacks.
	Setup(inventory []record.Node) (Setup, error)
	// After returns the case that follows a suite on one host, or for "" on all. It is nil if there is nothing to do.
	After(suite, host string) Case
	// End returns the case that follows all the suites.
	End() Case
}

// RunState is what a planner may know of the run.
type RunState struct {
	Options
	Workers *cluster.Pool
	// Earlier are the records of the run that is resumed.
	Earlier []record.Record
	// Failures are what a retest repeats, and nil in any other run.
	Failures *judge.Failures
	Judge    judge.Judge
	// Snapshot returns the run under way with these records, for a plan to judge. It works once the cases have begun.
	Snapshot func([]record.Record) record.Run

	// Selected reports that the suite is to run, and Named that --suite lists it.
	Selected, Named bool
	// Followed reports that a later suite has work to do.
	Followed bool
	// CPUIsOptional tells a PerDevice suite under `run` that the node has GPUs, and that nothing asks for the suite on its CPU.
	CPUIsOptional bool
}

// ErrCPUOnRequest is why `run` leaves some of the CPU's tests out on a GPU node.
var ErrCPUOnRequest = &device.UnavailableError{What: "beside GPUs, its baselines, grouped GEMM and MoE take --device cpu,cuda"}

// A Setup is the plans of one suite, and what the run must know of them before it starts.
type Setup struct {
	Plans []Plan
	// Notes are the records of what is left out.
	Notes []record.Record
	// Nodes has the parts that the suite found by itself, such as network ports. They join the run's inventory.
	Nodes []record.Node
	// Expectations, if set, go into the manifest.
	Expectations *record.Expectations
	// RecordCount is roughly how many records will come, where they are many.
	RecordCount int
	// Started, if set, is given the run's folder before the first case.
	Started func(record.Directory)
}

// A DeviceSet is the devices that the ranks of one job use.
type DeviceSet struct {
	// Kind is the backend's name, or "" to let the suite choose.
	Kind string
	// GPUs, if any, are the only ones to use.
	GPUs []string
}

// AllCPUs and AllGPUs are the sets that leave out no device of their class.
var (
	AllCPUs = DeviceSet{Kind: device.CPU}
	AllGPUs = DeviceSet{Kind: device.CUDA}
)

// DeviceSets returns a set for each class of device that --device names, GPUs first.
func (o Options) DeviceSets() []DeviceSet {
	var sets []DeviceSet
	gpus := slices.DeleteFunc(slices.Clone(o.Devices), func(name string) bool { return device.ClassOf(name) != device.ClassGPU })
	if slices.Contains(gpus, AllGPUs.Kind) {
		sets = append(sets, AllGPUs)
	} else if len(gpus) > 0 {
		sets = append(sets, DeviceSet{Kind: AllGPUs.Kind, GPUs: gpus})
	}
	if slices.Contains(o.Devices, AllCPUs.Kind) {
		sets = append(sets, AllCPUs)
	}
	return sets
}

// OneDeviceSet reads --device for a command that runs a single job of ranks.
func (o Options) OneDeviceSet() (DeviceSet, error) {
	sets := o.DeviceSets()
	switch len(sets) {
	case 0:
		return DeviceSet{}, nil
	case 1:
		return sets[0], nil
	}
	return DeviceSet{}, BadInputf("the ranks of a job are on the CPU or on GPUs, and --device has both")
}

// LeftOut returns the record of a whole device or node that a suite did not test.
// Its status is skipped if something was unavailable, and otherwise error.
func LeftOut(suiteName string, at record.Place, why error) record.Record {
	status := record.Error
	if errors.As(why, new(*device.UnavailableError)) {
		status = record.Skipped
	}
	return record.Record{
		Schema:  record.Schema,
		Suite:   suiteName,
		Case:    record.WholeDevice,
		Params:  record.Params{},
		Metrics: map[string]float64{},
		At:      at,
		Status:  status,
		Reason:  why.Error(),
	}
}
