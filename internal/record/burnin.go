package record

// Names that the burn-in suite writes, and the judge and reports read. docs/results.md defines each.
const (
	BurnIn = "burn-in"

	// BurnGEMM and BurnMemory are the two loads, each with one record for a device.
	BurnGEMM   = "gemm"
	BurnMemory = "memory"
	// Window is the case of a part of a load's time. Settle is that of the rest that follows.
	Window = "window"
	Settle = "settle"

	// ParamSeconds is the length of the whole burn-in, and ParamLoad is a window's.
	ParamSeconds = "seconds"
	ParamLoad    = "load"
	ParamWindow  = "window"

	// StartS counts from the start of the device's burn-in.
	StartS          = "start_s"
	DurationS       = "duration_s"
	Iterations      = "iterations"
	MaxTemperatureC = "temperature_max_c"
	PowerLimitW     = "power_limit_w"
	AtLimitFraction = "at_limit_fraction"
	MemoryFraction  = "memory_fraction"

	// Keys of Record.Details. An event's is its kind, and has how many there were.
	DetailModel      = "model"
	DetailBusy       = "busy"       // how someone else's work showed, in words
	DetailNeighbours = "neighbours" // the most other processes that had the device open
	DetailWatched    = "watched"    // comma-separated kinds of event, and KernelLog, that would have been seen
	DetailXidCodes   = "xid_codes"  // comma-separated
	DetailKernelLog  = KernelLog    // lines
	DetailCooled     = "cooled"     // "yes", "no" or "unknown"

	// LabelBusy marks a result from a device that was also doing someone else's work.
	LabelBusy = "busy"
)

// Load is BurnGEMM or BurnMemory for a load's record and for its windows, and otherwise "".
func (r Record) Load() string {
	load := r.Case
	if r.Case == Window {
		load = r.Params.Text(ParamLoad)
	}
	if r.Suite != BurnIn || load != BurnGEMM && load != BurnMemory {
		return ""
	}
	return load
}

// RateOf names the metric that a load is judged by, and the unit of which it counts billions.
func RateOf(load string) (metric, unit string) {
	if load == BurnGEMM {
		return GFLOPs, "FLOP/s"
	}
	return GBytes, "B/s"
}

// IsWindow is true of a part of a load's time, which is no case by itself.
func (r *Record) IsWindow() bool { return r.Suite == BurnIn && r.Case == Window }
