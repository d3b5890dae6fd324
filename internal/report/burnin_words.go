package report

import (
	"slices"
	"strings"
	"time"

	"ridgeline/internal/human"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

func loadRateText(r result.Record) string {
	if _, unit := result.RateOf(r.Load()); loadRate(r) > 0 {
		return marked(r, human.SI(loadRate(r), unit))
	}
	return ""
}

func burnLength(r result.Record) string {
	if length, err := time.ParseDuration(r.Params.Text(result.ParamSeconds) + "s"); err == nil {
		return length.String()
	}
	return ""
}

func loadName(r result.Record) string { return human.Join(" ", r.Case, r.Params.Text("dtype")) }

// burnFigures are the rate, the results that were checked, the mean clock and power, and the highest temperature.
func burnFigures(r result.Record) []cell {
	return []cell{
		{Text: loadRateText(r)}, {Text: shown(r, result.Iterations, wholeUnits(""))}, {Text: shown(r, result.ClockMHz, wholeUnits("MHz"))},
		{Text: shown(r, result.PowerW, wholeUnits("W"))}, {Text: shown(r, result.MaxTemperatureC, wholeUnits("°C"))},
	}
}

func burnNotes(r result.Record) string {
	tested := shown(r, result.Bytes, func(moved float64) string { return human.SI(moved/2, "B") })
	return human.Join("; ", around("over ", tested, around(", ", shown(r, result.MemoryFraction, human.Percent), " of its memory")), throttling(r))
}

// eventSources say which of a record's watched sources would show each kind of event.
var eventSources = []struct {
	name    string
	sources []string
	gpuOnly bool
}{
	{"ECC errors", []string{op.ECCCorrected, op.ECCUncorrected}, false},
	{"remapped rows", []string{op.RemappedRows, op.RetiredPages}, true},
	{"Xid events", []string{op.Xids, result.KernelLog}, true},
	{"the kernel's log", []string{result.KernelLog}, false},
}

// unwatched names what could not be read on some of the devices, so that their silence is not taken for health.
func unwatched(devices []*burnt) string {
	records := slices.Concat(measuredLoads(devices, result.BurnGEMM), measuredLoads(devices, result.BurnMemory))
	var names []string
	for _, sensor := range [][2]string{{"clock", result.ClockMHz}, {"power", result.PowerW}, {"temperature", result.TemperatureC}, {"throttling", result.ThrottledFraction}} {
		if slices.ContainsFunc(records, func(r result.Record) bool { _, read := metric(r, sensor[1]); return !read }) {
			names = append(names, sensor[0])
		}
	}
	for _, kind := range eventSources {
		if slices.ContainsFunc(records, func(r result.Record) bool {
			watched := strings.Split(r.Details[result.DetailWatched], ",")
			return (!kind.gpuOnly || r.At.Device != op.CPU) && !slices.ContainsFunc(kind.sources, func(s string) bool { return slices.Contains(watched, s) })
		}) {
			names = append(names, kind.name)
		}
	}
	if len(devices) > 1 {
		return around("Could not be read on some or all: ", strings.Join(names, ", "), ".")
	}
	return around("Could not be read: ", strings.Join(names, ", "), ".")
}

func restText(r result.Record) string {
	took := shown(r, result.DurationS, func(v float64) string { return human.Figure(v) + " s" })
	if r.Details[result.DetailCooled] == "unknown" {
		return "rested " + took + ", with no temperature to go by"
	}
	return "rested " + took + around(", to ", shown(r, result.TemperatureC, wholeUnits("°C")), "")
}
