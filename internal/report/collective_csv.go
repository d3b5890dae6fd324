package report

import (
	"strings"

	"ridgeline/internal/result"
)

var collectiveSheet = sheet{func(r result.Record) bool { return r.Case != wholeDevice }, []csvColumn{
	{"operation", func(r csvRow) string { return r.Case }},
	{"impl", func(r csvRow) string { return r.Impl }},
	{"ranks", csvParam("ranks")},
	{"nodes", csvParam("nodes")},
	{"bytes", csvParam("bytes")},
	{"count", csvParam("count")},
	{"dtype", csvParam("dtype")},
	{"op", csvParam("op")},
	{"root", csvParam("root")},
	{"in_place", csvParam("in_place")},
	{"time_us", csvMetric(result.TimeUS)},
	{"time_us_low", csvMetric(result.TimeUSLow)},
	{"time_us_high", csvMetric(result.TimeUSHigh)},
	{"time_mean_us", csvMetric(result.TimeMeanUS)},
	{"algbw_gbyte_s", csvMetric(result.AlgBW)},
	{"busbw_gbyte_s", csvMetric(result.BusBW)},
	{"transport", csvParam("transport")},
	{"split", csvParam("split")},
	{"group", csvParam("group")},
	{"machine", func(r csvRow) string { return r.At.Host }},
	{"settled", func(r csvRow) string { return r.Details[result.DetailSettled] }},
	{"status", func(r csvRow) string { return string(r.Status) }},
	{"variant", func(r csvRow) string { return r.Variant }},
	{"labels", func(r csvRow) string { return strings.Join(r.Labels, ";") }},
	{"reason", func(r csvRow) string { return r.Reason }},
	{"run", func(r csvRow) string { return r.run }},
}}
