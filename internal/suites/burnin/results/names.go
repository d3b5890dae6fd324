package results

import "ridgeline/internal/record"

// Names in the suite's records. docs/results.md defines each.
const (
	Name = "burn-in"

	// Window is the case of a record for one slice of a load's time. Settle is the case of the cool-down after the loads.
	Window = "window"
	Settle = "settle"

	// These are the loads. Each has one record of its own on a device. BurnPulse runs the GEMM in bursts, with idle gaps between them.
	BurnGEMM     = "gemm"
	BurnMemory   = "memory"
	BurnHostCopy = "host_copy"
	BurnPeerCopy = "peer_copy"
	BurnPulse    = "pulse"

	// ParamLoad and ParamWindow identify a window.
	ParamLoad   = "load"
	ParamWindow = "window"

	// StartS counts from the start of the device's burn-in.
	StartS          = "start_s"
	DurationS       = "duration_s"
	Iterations      = "iterations"
	MaxTemperatureC = "temperature_max_c"
	AtLimitFraction = "at_limit_fraction"
	MemoryFraction  = "memory_fraction"

	// These are keys of Record.Details. A hardware event's count is also a detail, whose key is the kind of event.
	DetailWatched    = "watched"        // comma-separated kinds of event, and the kernel log, that would have been seen
	DetailXidCodes   = "xid_codes"      // comma-separated
	DetailKernelLog  = record.KernelLog // lines
	DetailCooled     = "cooled"         // "yes", "no" or "unknown"
	DetailWrongPeers = "wrong_peers"    // comma-separated GPUs from which a copy came back wrong
)

// DeviceFailed starts the reason of a load that the device stopped with an error.
const DeviceFailed = "the device failed: "
