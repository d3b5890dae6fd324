package results

import (
	"fmt"

	"ridgeline/internal/compare"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// Rules judge the records.
var Rules = judge.Suite{
	Suite: Suite,
	Checks: []judge.Check{
		{Order: judge.OrderWrongResults + 1, Find: impossibleCeilings},
		judge.BusyGPUs(Name),
		{Order: judge.OrderInventory + 1, Find: slowGPUs},
		{Order: judge.OrderThrottling + 1, Find: aboveCeiling},
	},
	Describe:    describeCase,
	Reproduce:   addReproduceFlags,
	Headlines:   headlines,
	OfOneDevice: func(r *record.Record) bool { return r.Impl != "baseline" },
	DeviceInfo:  deviceInfo,
	Matching:    compare.Matching{IsSizedToDevice: func(r *record.Record) bool { return r.Case == Peak }},
}

// deviceInfo infers a GPU's model from its DRAM ceiling: GPUs of one model have the same memory bandwidth and resident threads.
func deviceInfo(r *record.Record) (model string, powerLimitW float64) {
	model = r.Details[record.DetailModel]
	if theory := r.Metrics[record.TheoreticalGBytes]; theory > 0 && isOnGPU(r) && paramsOf(*r).Level == dramLevel {
		model = fmt.Sprintf("a GPU of %s threads and %.0f GB/s", r.Params.Text("threads"), theory)
	}
	return model, r.Metrics[record.PowerLimitW]
}

// isOnGPU reports whether a record was measured on a GPU. This suite runs on nothing else but the CPU.
func isOnGPU(r *record.Record) bool { return r.At.Device != "" && r.At.Device != record.CPU }
