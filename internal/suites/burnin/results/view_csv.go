package results

import (
	"cmp"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

var burnInSheet = view.Sheet{Suite: record.BurnIn, Order: 7, Takes: func(r record.Record) bool { return r.Case != record.WholeDevice }, Columns: burnColumns()}

func burnColumns() []view.Field {
	columns := []view.Field{
		view.MachineField,
		view.DeviceField,
		view.CaseField,
		view.TextField(record.ParamLoad, func(r *record.Record) string { return r.Load() }),
		view.ParamField(record.ParamWindow),
	}
	for _, name := range []string{
		record.StartS, record.DurationS, record.Iterations, record.GFLOPs, record.GBytes, record.ClockMHz, record.PowerW, record.TemperatureC,
		record.MaxTemperatureC, record.PowerLimitW, record.ThrottledFraction, record.AtLimitFraction, record.MemoryFraction,
	} {
		columns = append(columns, view.MetricField(name))
	}
	for _, kind := range device.EventKinds {
		columns = append(columns, view.TextField(kind, func(r *record.Record) string {
			return cmp.Or(view.MetricText(*r, kind, view.WholeUnits("")), r.Details[kind])
		}))
	}
	return append(columns, view.DetailField(record.DetailThrottle), view.ParamField("dtype"), view.DetailField(record.DetailModel), view.StatusField, view.VariantField, view.LabelsField, view.ReasonField)
}
