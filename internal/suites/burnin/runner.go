package burnin

import (
	"cmp"
	"errors"
	"runtime/debug"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin/results"
)

// This file is the worker's side of a burn-in. A load is one kind of work, such as the GEMM or the memory test.
// The coordinator has the worker prepare every load, and then run them in short intervals.

// A config says what a device's burn-in runs.
type config struct {
	Name    string
	Threads int
	Seed    uint64
	// The GEMM is of Side × Depth by Depth × Side.
	DType       device.DType
	Side, Depth int64
	// Loads are in the order in which they run.
	Loads []string
	// NodeGPUs has the PCI address of each GPU that is burnt in on the node, and NodeIndex is this one's place among them.
	NodeGPUs  []string
	NodeIndex int
	// CopyBytes is the size of one copy. It is the same for all of the node's GPUs.
	CopyBytes int64
}

// An interval is a request to run one load for a length of time.
type interval struct {
	Load   string
	Length time.Duration
}

// An intervalResult is what was measured and found wrong in one interval.
type intervalResult struct {
	measure.Interval
	device.HealthCounters
	// Iterations is how many results were checked, the untimed ones included.
	Iterations int64
	Mismatches device.Mismatches
	// WrongPeers are the GPUs from which a copy came back wrong, as indices into config.NodeGPUs.
	WrongPeers []int
	// Failure is why the device stopped. It is not returned as an error, so that the events that explain it arrive too.
	Failure string
}

// A prepareResult describes each load, by name.
type prepareResult struct {
	Loads map[string]workloadInfo
	// HealthCounters are those of the preparation.
	device.HealthCounters
}

// A workloadInfo describes a load as it was prepared. Unless its Status is ok, the load cannot run.
type workloadInfo struct {
	Status  record.Status
	Reason  string
	Variant string
	// Work is an iteration's FLOPs or bytes, and Bytes is the memory that is tested.
	Work     float64
	Bytes    int64
	Warnings []string
	// Inbox is the memory to which the device's peers copy.
	Inbox device.SharedMemory
}

func failedWorkload(err error) workloadInfo {
	return workloadInfo{Status: record.Error, Reason: err.Error()}
}

// A workload is a load that is ready to run.
type workload struct {
	measure.Load
	// iterations counts the launches so far. The first is number 1.
	iterations int64
	// copier is set for a load of copies, and has checkers of its own.
	copier *copier
}

// A runner is the worker's side of one device's burn-in. It holds every load throughout, so that a lack of
// memory shows at the start, and the first memory pattern has to survive the heat of the GEMMs.
type runner struct {
	config
	suite.Workspace
	gemm    *device.Kernel
	checker device.Checker
	copiers []*copier
	monitor device.Monitor
	// cold is the reading before any work.
	cold      measure.Reading
	workloads map[string]*workload
	// started is set by the first interval.
	started bool
}

// newRunner prepares the loads on the device. A load that cannot run is reported in the result, and is no error.
func newRunner(c config, dev device.Device) (*runner, prepareResult, error) {
	burnIn, ok := dev.(device.BurnInDevice)
	if !ok {
		return nil, prepareResult{}, errors.New("this kind of device has no burn-in")
	}
	checker, err := burnIn.NewChecker()
	if err != nil {
		return nil, prepareResult{}, err
	}
	r := &runner{
		config:    c,
		Workspace: suite.Workspace{Device: dev},
		checker:   checker,
		monitor:   burnIn.Monitor(),
		workloads: map[string]*workload{},
	}
	r.cold = r.monitor.ReadSensors()
	before := dev.Info()
	result := prepareResult{Loads: map[string]workloadInfo{}}
	result.Loads[results.BurnGEMM] = r.prepareGEMM(before)
	r.Err = nil          // the other loads can run even if the GEMM could not allocate
	debug.FreeOSMemory() // the check leaves garbage
	for _, load := range c.Loads {
		switch load {
		case results.BurnPulse:
			result.Loads[load] = pulsesOf(result.Loads[results.BurnGEMM])
		case results.BurnHostCopy:
			result.Loads[load] = r.prepareHostCopies()
		case results.BurnPeerCopy:
			result.Loads[load] = r.preparePeerCopies()
		}
		r.Err = nil
	}
	// It comes last, since it takes most of the memory that is left.
	result.Loads[results.BurnMemory] = r.prepareMemoryTest(before, burnIn.HasOwnMemory())
	result.HealthCounters = r.monitor.HealthCounters()
	return r, result, nil
}

// addWorkload registers a load. iterate launches one iteration and its check.
func (r *runner) addWorkload(load string, iterate func(iteration int64) error) *workload {
	// A GPU reads its own sensors while it works. The monitor's reading would leave it idle.
	sensor, ok := r.Device.(measure.Sensor)
	if !ok {
		sensor = r.monitor
	}
	w := &workload{}
	launch := func() error {
		w.iterations++
		return iterate(w.iterations)
	}
	w.Load = measure.Load{Time: r.Device.Time, Sensor: sensor, Launch: launch}
	r.workloads[load] = w
	return w
}

// mismatches returns what a load's checks have found since it was last asked, and for copies the routes on which they did.
func (r *runner) mismatches(w *workload) (found device.Mismatches, peers []int, err error) {
	if w.copier != nil {
		return w.copier.mismatches()
	}
	found, err = r.checker.Mismatches()
	return found, nil, err
}

// run runs one interval, and collects its mismatches and health counters.
func (r *runner) run(request interval) intervalResult {
	if !r.started {
		r.started = true
		r.monitor.ReadSensors() // restarts the monitor's averages, which would otherwise include the wait for the other devices
	}
	w := r.workloads[request.Load]
	start := time.Now()
	before := w.iterations
	measured, runErr := w.Sustain(request.Length)
	mismatches, wrongPeers, readErr := r.mismatches(w)
	result := intervalResult{
		Interval:       measured,
		HealthCounters: r.monitor.HealthCounters(),
		Iterations:     w.iterations - before,
		Mismatches:     mismatches,
		WrongPeers:     wrongPeers,
	}
	if err := cmp.Or(runErr, readErr); err != nil {
		result.Failure = err.Error()
	}
	result.Elapsed = time.Since(start)
	return result
}

// Close frees the loads. It leaves the monitor open, for the cool-down.
func (r *runner) Close() {
	if r.gemm != nil {
		r.gemm.Close()
	}
	for _, c := range r.copiers {
		c.close()
	}
	r.checker.Close()
	r.Free()
}
