package report

import (
	"strings"

	"ridgeline/internal/result"
)

var rooflineSheet = sheet{isKernel, []csvColumn{
	{"machine", func(r csvRow) string { return r.At.Host }},
	{"device", func(r csvRow) string { return r.At.Device }},
	{"kernel", func(r csvRow) string { return r.Case }},
	{"impl", func(r csvRow) string { return r.Impl }},
	{"dtype", csvParam("dtype")},
	{"size", csvParam("size")},
	{"threads", csvParam("threads")},
	{"intensity_flop_per_byte", func(r csvRow) string { return csvNumber(intensity(r.Record)) }},
	{"gbyte_s", csvMetric(result.GBytes)},
	{"gflop_s", csvMetric(result.GFLOPs)},
	{"time_us", csvMetric(result.TimeUS)},
	{"time_with_transfers_us", func(r csvRow) string {
		if onCPU(r.Record) { // its data is already where it computes
			return csvNumber(metric(r.Record, result.TimeUS))
		}
		return csvNumber(metric(r.Record, result.TimeWithTransfersUS))
	}},
	{"peak_gflop_s", csvMetric(result.PeakGFLOPs)},
	{"peak_gbyte_s", csvMetric(result.PeakGBytes)},
	{"ridge_flop_per_byte", func(r csvRow) string { return csvNumber(ratio(r.Record, result.PeakGFLOPs, result.PeakGBytes)) }},
	{"bound", func(r csvRow) string { return r.Details[result.DetailBound] }},
	{"roof_fraction", csvMetric(result.RoofFraction)},
	{"speedup_over_baseline", csvMetric(result.SpeedupOverBaseline)},
	{"speedup_over_vendor", csvMetric(result.SpeedupOverVendor)},
	{"settled", func(r csvRow) string { return r.Details[result.DetailSettled] }},
	{"status", func(r csvRow) string { return string(r.Status) }},
	{"variant", func(r csvRow) string { return r.Variant }},
	{"labels", func(r csvRow) string { return strings.Join(r.Labels, ";") }},
	{"rows", csvParam("rows")},
	{"cols", csvParam("cols")},
	{"nnz", csvParam("nnz")},
	{"pattern", csvParam("pattern")},
	{"matrix", csvParam("matrix")},
	{"batch", csvParam("batch")},
	{"cache", csvParam("cache")},
	{"reason", func(r csvRow) string { return r.Reason }},
	{"run", func(r csvRow) string { return r.run }},
}}
