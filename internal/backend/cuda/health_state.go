package cuda

import (
	"cmp"
	"slices"
	"time"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/inventory"
)

// hardwareStatuses are the NVML errors that mean a faulty GPU. Any other means a problem with the set-up.
var hardwareStatuses = []int32{
	nvml.ErrorInsufficientPower, nvml.ErrorTimeout, nvml.ErrorIRQIssue, nvml.ErrorGPUIsLost, nvml.ErrorResetRequired,
}

// isFault reports whether the error of a query to one GPU means faulty hardware. That includes NVML's unknown error,
// which a GPU that has fallen off the bus often gives. It is not for nvmlInit, where that error means lost permissions.
func isFault(err error) bool {
	return nvml.HasStatus(err, hardwareStatuses...) || nvml.HasStatus(err, nvml.ErrorUnknown)
}

// startTimeouts is the multiple of the timeout that NVML or CUDA gets to start. Without persistence mode, starting initialises every
// GPU in turn.
const startTimeouts = 2

// ReadState asks NVML for the state of every GPU at once. It makes no CUDA context, and CUDA_VISIBLE_DEVICES hides nothing from it.
// It gives up when no query has returned for the timeout. A thread is then left in the driver, so the process should end.
func ReadState(request inventory.StateRequest) inventory.DriverState {
	state := readState(nvml.System, request.Timeout)
	// Before Hopper, NVML does not report the Fabric Manager's state, so it must be probed. MIG instances need no Fabric Manager.
	needsNoProbe := func(gpu inventory.GPUState) bool {
		isPartitioned := gpu.Readings.MIGEnabled != nil && *gpu.Readings.MIGEnabled != 0
		return gpu.Readings.FabricState != nil || isPartitioned || gpu.Lost != "" || gpu.HungIn != ""
	}
	if request.HasSwitches && len(state.GPUs) > 0 && !slices.ContainsFunc(state.GPUs, needsNoProbe) {
		probeFabric(&state, request.Timeout)
	}
	return state
}

// probeFabric checks that the Fabric Manager has set up the NVSwitches. It calls cuInit, which makes no context, and which fails if
// they are not ready.
func probeFabric(state *inventory.DriverState, timeout time.Duration) {
	started := make(chan error, 1)
	go func() { started <- driver.Init() }()
	select {
	case <-time.After(startTimeouts * timeout):
		state.HungIn = "cuInit"
	case err := <-started:
		if driver.HasResult(err, driver.ErrorSystemNotReady) {
			state.FabricNotReady = err.Error()
		}
	}
}

// readState initializes NVML and reads every GPU, each step under a timeout.
func readState(library nvml.Library, timeout time.Duration) (state inventory.DriverState) {
	type startResult struct {
		version string
		count   int
		err     error
	}
	started := make(chan startResult, 1)
	go func() {
		var result startResult
		result.err = library.Init()
		if result.err == nil {
			result.version, _ = library.DriverVersion()
			result.count, result.err = library.DeviceCount()
		}
		started <- result
	}()
	select {
	case <-time.After(startTimeouts * timeout):
		state.HungIn = "nvmlInit"
	case result := <-started:
		switch {
		case nvml.HasStatus(result.err, hardwareStatuses...):
			state.Failure = result.err.Error()
		case result.err != nil:
			state.Unavailable = result.err.Error()
		default:
			state.Version = result.version
			state.GPUs = readGPUs(library, result.count, timeout)
		}
	}
	return state
}

// A gpuProgress is one GPU's state so far. state.HungIn names the query that is about to run, and is empty after the last.
type gpuProgress struct {
	index int
	state inventory.GPUState
}

// readGPUs queries all GPUs concurrently, and returns their states in PCI order. A GPU whose query hangs keeps what was read before.
func readGPUs(library nvml.Library, count int, timeout time.Duration) []inventory.GPUState {
	states := make([]inventory.GPUState, count)
	// The buffer holds every update, so that a query which returns too late does not block.
	updates := make(chan gpuProgress, count*(len(stateQueries)+1))
	for index := range count {
		states[index].HungIn = "its handle"
		go readGPU(library, index, updates)
	}
	isUnfinished := func(state inventory.GPUState) bool { return state.HungIn != "" }
	for timedOut := false; !timedOut && slices.ContainsFunc(states, isUnfinished); {
		select {
		case update := <-updates:
			states[update.index] = update.state
		case <-time.After(timeout):
			timedOut = true
		}
	}
	// NVML counts a GPU that a cgroup forbids, but gives no handle for it.
	isForbidden := func(state inventory.GPUState) bool {
		return state.Address == "" && state.Lost == "" && state.HungIn == ""
	}
	states = slices.DeleteFunc(states, isForbidden)
	slices.SortStableFunc(states, func(a, b inventory.GPUState) int { return cmp.Compare(a.Address, b.Address) })
	return states
}

func readGPU(library nvml.Library, index int, updates chan<- gpuProgress) {
	var reader stateReader
	defer func() {
		reader.HungIn = ""
		updates <- gpuProgress{index, reader.GPUState}
	}()
	var err error
	reader.gpu, err = library.DeviceByIndex(index)
	if err == nil {
		reader.Address, err = reader.gpu.PCIAddress()
	}
	if isFault(err) {
		reader.Lost = err.Error()
	}
	if err != nil {
		return
	}
	for _, query := range stateQueries {
		if reader.Lost != "" {
			return
		}
		reader.HungIn = query.topic
		updates <- gpuProgress{index, reader.GPUState}
		query.read(&reader)
	}
}
