package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"ridgeline/internal/report/human"
	"ridgeline/internal/result"
)

// A csvRow is a record and the run that it came from.
type csvRow struct {
	result.Record
	run string
}

var csvColumns = []struct {
	name  string
	value func(csvRow) string
}{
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
}

func csvParam(name string) func(csvRow) string {
	return func(r csvRow) string { return r.Params.Text(name) }
}

func csvMetric(name string) func(csvRow) string {
	return func(r csvRow) string { return csvNumber(metric(r.Record, name)) }
}

// csvNumber keeps more digits than any timing has, and none of a division's noise.
func csvNumber(v float64, ok bool) string {
	if !ok {
		return ""
	}
	return strconv.FormatFloat(v, 'g', 10, 64)
}

// spreadsheetText stops a spreadsheet from running a cell as a formula. No figure here is negative.
func spreadsheetText(text string) string {
	text = human.Printable(text)
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}

// CSV writes roofline.csv: a row for each kernel case, with an empty cell for what was not measured.
func CSV(w io.Writer, in Input) error {
	out := csv.NewWriter(w)
	cells := make([]string, len(csvColumns))
	for i, c := range csvColumns {
		cells[i] = c.name
	}
	out.Write(cells) // Error reports any failure
	for _, run := range in.only(result.Roofline) {
		for _, r := range filter(run.Records, isKernel) {
			for i, c := range csvColumns {
				cells[i] = spreadsheetText(c.value(csvRow{r, run.Name}))
			}
			out.Write(cells)
		}
	}
	out.Flush()
	return out.Error()
}
