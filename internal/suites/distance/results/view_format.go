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
	record.SharedMemory:   "shared memory",
	record.L1:             "L1",
	record.L2:             "L2",
	record.L3:             "L3",
	record.DRAM:           "memory",
	record.RemoteDRAM:     "remote memory",
	record.HostToDevice:   "host to GPU",
	record.DeviceToHost:   "GPU to host",
	record.DeviceToDevice: "GPU to GPU",
	record.LatencyCurve:   "latency curve",
	record.BankConflict:   "bank conflicts",
	record.Unified:        "unified memory",
}

// caseName names a record's case within a sentence. A transfer's name includes its kind of host memory.
func caseName(r record.Record) string {
	if r.Case == record.WholeDevice {
		return "the distance ladder"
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
	return view.Around(", node ", r.Params.Text(record.ParamMemoryNode), "")
}

// routeText says how two GPUs reach each other.
func routeText(r record.Record) string {
	if r.Details[record.DetailRoute] == record.RouteStaged {
		return "through the host"
	}
	return r.Details[record.DetailPairLink]
}

// caveatText lists what may have held a level's result down: a degraded link, small pages and throttling.
func caveatText(r record.Record) string {
	betterLink := view.UnlessSame(r.Details[record.DetailBestLink], r.Details[record.DetailLink])
	isMainMemory := r.Case == record.DRAM || r.Case == record.RemoteDRAM
	pages := ""
	if isMainMemory && r.Details[record.DetailPages] == "small" {
		pages = "small pages, so the walk pays for the TLB too"
	}
	return human.Join(", ", view.Around("card and slot can make ", betterLink, ""), pages, view.Throttling(r))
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
