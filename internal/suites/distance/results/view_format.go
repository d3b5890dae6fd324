package results

import (
	"cmp"
	"fmt"
	"math"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// displayNames has the cases that are not shown by their own names.
var displayNames = map[string]string{
	SharedMemory:   "shared memory",
	L1:             "L1",
	L2:             "L2",
	L3:             "L3",
	DRAM:           "memory",
	RemoteDRAM:     "remote memory",
	HostToDevice:   "host to GPU",
	DeviceToHost:   "GPU to host",
	DeviceToDevice: "GPU to GPU",
	LatencyCurve:   "latency curve",
	BankConflict:   "bank conflicts",
	Unified:        "unified memory",
}

// caseName names a record's case within a sentence. A transfer's name includes its kind of host memory.
func caseName(r record.Record) string {
	if r.Case == record.WholeDevice {
		return "the memory hierarchy"
	}
	name := cmp.Or(displayNames[r.Case], r.Case)
	if isLevel(&r) {
		return human.Join(", ", name, paramsOf(&r).Memory)
	}
	return name
}

// nameWithNUMANode is caseName, followed by the NUMA node of remote memory.
func nameWithNUMANode(r record.Record) string { return caseName(r) + numaNodeSuffix(r) }

// numaNodeSuffix is as in ", node 1" for remote memory, and otherwise "".
func numaNodeSuffix(r record.Record) string {
	return view.WrapUnlessEmpty(", node ", r.Params.Text(ParamMemoryNode), "")
}

// routeText says how two GPUs reach each other.
func routeText(r record.Record) string {
	if r.Details[DetailRoute] == RouteStaged {
		return "through the host"
	}
	return r.Details[DetailPairLink]
}

// caveatText lists what may have held a level's result down: a degraded link, small pages and throttling.
func caveatText(r record.Record) string {
	betterLink := view.UnlessSame(r.Details[DetailBestLink], r.Details[DetailLink])
	isMainMemory := r.Case == DRAM || r.Case == RemoteDRAM
	pages := ""
	if isMainMemory && r.Details[DetailPages] == "small" {
		pages = "small pages, so the latency includes TLB misses"
	}
	return human.Join(", ", view.WrapUnlessEmpty("card and slot can make ", betterLink, ""), pages, view.Throttling(r))
}

// latencyText formats a record's latency, or is "" if it has none.
func latencyText(r record.Record) string {
	return view.MetricText(r, record.LatencyNS, func(ns float64) string { return human.Microseconds(ns / 1e3) })
}

// bandwidthText formats a record's bandwidth, marked if it did not settle, or is "" if it has none.
func bandwidthText(r record.Record) string {
	return view.MarkUnsettled(r, view.MetricText(r, record.GBytes, view.ByteRate))
}

// bytesParamText formats a param that is a size, or is "" if it is absent.
func bytesParamText(r record.Record, name string) string {
	if n, known := r.Params.Int(name); known {
		return human.Bytes(float64(n))
	}
	return ""
}

func bytesUnlessZero(n float64) string {
	if n == 0 {
		return ""
	}
	return human.Bytes(n)
}

func siUnlessZero(value float64, unit string) string {
	if value == 0 {
		return ""
	}
	return human.SI(value, unit)
}

// ratioText formats a ratio with two significant digits under 100, and three above.
func ratioText(ratio float64) string {
	switch {
	case ratio < 0.95 || ratio >= 1e9:
		return view.Times(ratio)
	case ratio < 9.95:
		return fmt.Sprintf("%.1f×", ratio)
	}
	unit := max(math.Pow10(int(math.Log10(ratio))-2), 1)
	return fmt.Sprintf("%.0f×", math.Round(ratio/unit)*unit)
}
