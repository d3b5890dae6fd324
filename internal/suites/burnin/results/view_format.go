package results

import (
	"slices"
	"strings"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

func loadRateText(r record.Record) string {
	if _, unit := record.RateOf(r.Load()); loadRate(r) > 0 {
		return view.MarkUnsettled(r, human.SI(loadRate(r), unit))
	}
	return ""
}

func burnLength(r record.Record) string {
	if length, err := time.ParseDuration(r.Params.Text(record.ParamSeconds) + "s"); err == nil {
		return length.String()
	}
	return ""
}

func loadName(r record.Record) string { return human.Join(" ", r.Case, r.Params.Text("dtype")) }

// burnFigures are the rate, the results that were checked, the mean clock and power, and the highest temperature.
func burnFigures(r record.Record) []view.Cell {
	return []view.Cell{
		{Text: loadRateText(r)}, {Text: view.MetricText(r, record.Iterations, view.WholeUnits(""))}, {Text: view.MetricText(r, record.ClockMHz, view.WholeUnits("MHz"))},
		{Text: view.MetricText(r, record.PowerW, view.WholeUnits("W"))}, {Text: view.MetricText(r, record.MaxTemperatureC, view.WholeUnits("°C"))},
	}
}

func burnNotes(r record.Record) string {
	tested := view.MetricText(r, record.Bytes, func(moved float64) string { return human.SI(moved/2, "B") })
	return human.Join("; ", view.Around("over ", tested, view.Around(", ", view.MetricText(r, record.MemoryFraction, human.Percent), " of its memory")), view.Throttling(r))
}

// eventSources say which of a record's watched sources would show each kind of event.
var eventSources = []struct {
	name    string
	sources []string
	gpuOnly bool
}{
	{"ECC errors", []string{device.ECCCorrected, device.ECCUncorrected}, false},
	{"remapped rows", []string{device.RemappedRows, device.RetiredPages}, true},
	{"Xid events", []string{device.Xids, record.KernelLog}, true},
	{"the kernel's log", []string{record.KernelLog}, false},
}

// unwatched names what could not be read on some of the devices, so that their silence is not taken for health.
func unwatched(devices []*burnt) string {
	records := slices.Concat(measuredLoads(devices, record.BurnGEMM), measuredLoads(devices, record.BurnMemory))
	var names []string
	for _, sensor := range [][2]string{{"clock", record.ClockMHz}, {"power", record.PowerW}, {"temperature", record.TemperatureC}, {"throttling", record.ThrottledFraction}} {
		if slices.ContainsFunc(records, func(r record.Record) bool { _, read := view.Metric(r, sensor[1]); return !read }) {
			names = append(names, sensor[0])
		}
	}
	for _, kind := range eventSources {
		if slices.ContainsFunc(records, func(r record.Record) bool {
			watched := strings.Split(r.Details[record.DetailWatched], ",")
			return (!kind.gpuOnly || r.At.Device != device.CPU) && !slices.ContainsFunc(kind.sources, func(s string) bool { return slices.Contains(watched, s) })
		}) {
			names = append(names, kind.name)
		}
	}
	if len(devices) > 1 {
		return view.Around("Could not be read on some or all: ", strings.Join(names, ", "), ".")
	}
	return view.Around("Could not be read: ", strings.Join(names, ", "), ".")
}

func restText(r record.Record) string {
	took := view.MetricText(r, record.DurationS, func(v float64) string { return human.Number(v) + " s" })
	if r.Details[record.DetailCooled] == "unknown" {
		return "rested " + took + ", with no temperature to go by"
	}
	return "rested " + took + view.Around(", to ", view.MetricText(r, record.TemperatureC, view.WholeUnits("°C")), "")
}
