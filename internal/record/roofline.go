package record

// Names that the roofline suite writes, and the judge and reports read. docs/results.md defines each.
const (
	Roofline = "roofline"
	// Peak is the case of a ceiling. One with a "unit" param is a compute roof; one with "level", a bandwidth roof.
	Peak = "peak"

	TimeUS     = "time_us"
	TimeUSLow  = "time_us_low"
	TimeUSHigh = "time_us_high"
	Samples    = "samples"

	FLOPs        = "flops"
	Bytes        = "bytes"
	GFLOPs       = "gflop_s"
	GBytes       = "gbyte_s"
	RoofFraction = "roof_fraction"
	Checksum     = "checksum"
	// PeakGFLOPs and PeakGBytes are the two roofs that a kernel was held to.
	PeakGFLOPs = "peak_gflop_s"
	PeakGBytes = "peak_gbyte_s"
	// TheoreticalGFLOPs and TheoreticalGBytes come from the device's attributes.
	TheoreticalGFLOPs   = "theoretical_gflop_s"
	TheoreticalGBytes   = "theoretical_gbyte_s"
	TimeWithTransfersUS = "time_with_transfers_us"
	// SpeedupOverBaseline and SpeedupOverVendor are on a tuned record. Each has a _low and a _high.
	SpeedupOverBaseline = "speedup_over_baseline"
	SpeedupOverVendor   = "speedup_over_vendor"

	ClockMHz = "clock_mhz"
	// RatedClockMHz is on a GPU's ceiling whose theory is at that clock. Without it, theory is at ClockMHz.
	RatedClockMHz     = "rated_clock_mhz"
	PowerW            = "power_w"
	TemperatureC      = "temperature_c"
	ThrottledFraction = "throttled_fraction"

	// Keys of Record.Details.
	DetailBound    = "bound"    // "compute", "overhead", or a level such as "l2" or "dram"
	DetailLimit    = "limit"    // what holds the kernel back, in a line
	DetailRegime   = "regime"   // Burst or Sustained: the compute roof that applied
	DetailThrottle = "throttle" // comma-separated reasons
	DetailSettled  = "settled"  // "no" where the median's interval stayed wider than 1%

	// ImplUser is that of a point that the user supplied.
	ImplUser = "user"
	// LabelUnverified marks such a point, and any other result whose result was not checked.
	LabelUnverified = "unverified"
)

// Supplied says that a record is the user's claim, and not our measurement.
func (r Record) Supplied() bool { return r.Impl == ImplUser && r.At == Place{} }
