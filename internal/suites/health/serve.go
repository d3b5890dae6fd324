package health

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/inventory/system"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/health/results"
)

// The requests that the suite's worker serves.
const (
	readNode cluster.Method[nodeRequest, snapshot]                = "health.node"
	readGPUs cluster.Method[time.Duration, inventory.DriverState] = "health.gpus"
	readLog  cluster.Method[kernellog.ScanRequest, logScan]       = "health.log"
	// readXids starts to collect NVML's Xid events on its first call. Each later call returns the events since the previous one.
	readXids cluster.Method[struct{}, []kernellog.XidEvent] = "health.xids"
)

// A nodeRequest asks for all of a node's state.
type nodeRequest struct {
	request
	// NoGPUs skips the GPU drivers' queries.
	NoGPUs bool
	Log    kernellog.ScanRequest
}

// A snapshot is a node's state as one process sees it.
type snapshot struct {
	hardware
	NVIDIA, AMD inventory.DriverState
	Log         logScan
	// HungIn names the part of sysfs whose read timed out. If it is set, hardware is empty.
	HungIn string
	// IsDivided says that the GPUs were read by several tasks, none of which may query them all.
	IsDivided bool
}

// hardware is what sysfs and procfs show.
type hardware struct {
	// System.Grant counts only limits that hide a GPU from NVML, and not CUDA_VISIBLE_DEVICES. See lookupHidingEnv.
	System system.Node
	Host   results.Host
	Ports  []results.Port
	// Links has the PCIe links above each GPU and compute port, by the device's address.
	Links map[string][]results.Link
	// WithoutNIC says, by address, which GPUs seem to have lost their NIC.
	WithoutNIC map[string]string
	// SetAside has the addresses of the GPUs that are bound to one of otherDrivers, and so are not checked.
	SetAside []string
}

// A logScan is a scan of the kernel log. If the log could not be read, Unread says why.
type logScan struct {
	kernellog.Scan
	Unread string
}

func serve(handlers cluster.Handlers, backends suite.Backends) {
	readNVIDIA := func(timeout time.Duration) inventory.DriverState {
		return backends.ReadGPUState(inventory.StateRequest{Timeout: timeout, HasSwitches: inventory.NVSwitches(system.BusRoot) != nil})
	}
	readNode.Handle(handlers, func(r nodeRequest) (snapshot, error) { return takeSnapshot(system.BusRoot, r, readNVIDIA), nil })
	readGPUs.Handle(handlers, func(timeout time.Duration) (inventory.DriverState, error) { return readNVIDIA(timeout), nil })
	readLog.Handle(handlers, func(r kernellog.ScanRequest) (logScan, error) { return scanLog(system.BusRoot, r), nil })
	watchXids := sync.OnceValue(backends.WatchXids)
	readXids.Handle(handlers, func(struct{}) ([]kernellog.XidEvent, error) {
		newXids := watchXids()
		return newXids(), nil
	})
}

// takeSnapshot reads sysfs and the GPU drivers concurrently, so that if one hangs, the others are still reported.
func takeSnapshot(root string, r nodeRequest, readNVIDIA func(time.Duration) inventory.DriverState) (s snapshot) {
	awaitHardware := startRead(r.Timeout, func() hardware { return readHardware(root, r.request) })
	if !r.NoGPUs {
		awaitAMD := startRead(r.Timeout, func() inventory.DriverState { return inventory.ReadAMDGPUs(root) })
		s.NVIDIA = readNVIDIA(r.Timeout)
		var answered bool
		s.AMD, answered = awaitAMD()
		if !answered {
			s.AMD.HungIn = "amdgpu's files in sysfs"
		}
	}
	var answered bool
	s.hardware, answered = awaitHardware()
	if !answered {
		s.HungIn = "the files of the PCI devices and RDMA ports in sysfs"
	}
	// The log comes last, since a driver may log a fault only when it is asked about the device.
	s.Log = scanLog(root, r.Log)
	return s
}

// startRead calls read in the background. await waits for the value, until timeout has passed since the start.
func startRead[T any](timeout time.Duration, read func() T) (await func() (value T, answered bool)) {
	done := make(chan T, 1)
	go func() { done <- read() }()
	deadline := time.After(timeout)
	return func() (value T, answered bool) {
		if len(done) > 0 {
			return <-done, true
		}
		select {
		case value = <-done:
			return value, true
		case <-deadline:
			return value, false
		}
	}
}

func scanLog(root string, request kernellog.ScanRequest) logScan {
	scan, err := request.Run(root)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return logScan{Unread: "this user may not read /dev/kmsg; sysctl kernel.dmesg_restrict=0 allows it"}
	case err != nil:
		return logScan{Unread: err.Error()}
	}
	return logScan{Scan: scan}
}

// lookupHidingEnv is os.LookupEnv without the variables that hide GPUs from CUDA but not from NVML.
// A Slurm prolog inherits those from its job, and must still check every GPU.
func lookupHidingEnv(name string) (string, bool) {
	if name == "CUDA_VISIBLE_DEVICES" || name == "SLURM_GPUS_ON_NODE" {
		return "", false
	}
	return os.LookupEnv(name)
}
