package results

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// modelTitle names a single device and its model, or counts several devices of one model.
func modelTitle(devices []*deviceResults) string {
	if len(devices) == 1 {
		return view.PlaceName(devices[0].at) + ": " + devices[0].model
	}
	return fmt.Sprintf("%d × %s", len(devices), devices[0].model)
}

// loadName is a record's case, and for the GEMM its type.
func loadName(r record.Record) string {
	return human.Join(" ", r.Case, record.ParamsAs[GEMMParams](&r).DType)
}

// loadRateText formats a load's rate, or is "" if it has none.
func loadRateText(r record.Record) string {
	rate := loadRate(r)
	if rate <= 0 {
		return ""
	}
	_, unit := RateOf(LoadOf(r))
	return view.MarkUnsettled(r, human.SI(rate, unit))
}

// loadCells are a load's rate, its count of checked results, its mean clock and power, and its highest temperature.
func loadCells(r record.Record) []view.Cell {
	return []view.Cell{
		{Text: loadRateText(r)},
		{Text: view.MetricText(r, Iterations, view.WholeUnits(""))},
		{Text: view.MetricText(r, record.ClockMHz, view.WholeUnits("MHz"))},
		{Text: view.MetricText(r, record.PowerW, view.WholeUnits("W"))},
		{Text: view.MetricText(r, MaxTemperatureC, view.WholeUnits("°C"))},
	}
}

// loadNote says how much memory a load tested, and whether it was throttled. It may be "".
func loadNote(r record.Record) string {
	if r.Case != BurnMemory {
		return view.Throttling(r)
	}
	// An iteration moves each byte twice: it reads it and writes it.
	tested := view.MetricText(r, record.Bytes, func(moved float64) string { return human.SI(moved/2, "B") })
	share := view.WrapUnlessEmpty(", ", view.MetricText(r, MemoryFraction, human.Percent), " of its memory")
	return human.Join("; ", view.WrapUnlessEmpty("over ", tested, share), view.Throttling(r))
}

// coolDownText says how long a device rested after its loads, and to what temperature.
func coolDownText(r record.Record) string {
	took := view.MetricText(r, DurationS, func(seconds float64) string { return human.Number(seconds) + " s" })
	if r.Details[DetailCooled] == "unknown" {
		return "rested " + took + ", with no temperature reading"
	}
	return "rested " + took + view.WrapUnlessEmpty(", to ", view.MetricText(r, record.TemperatureC, view.WholeUnits("°C")), "")
}
