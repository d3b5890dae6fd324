package results

import (
	"cmp"
	"slices"

	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// burnInSheet has the columns of burn-in.csv.
var burnInSheet = view.Sheet{
	Suite:   record.BurnIn,
	Order:   7,
	Takes:   func(r record.Record) bool { return r.Case != record.WholeDevice },
	Columns: slices.Concat(leadingFields, eventFields(), trailingFields),
}

var leadingFields = []view.Field{
	view.MachineField,
	view.DeviceField,
	view.CaseField,
	view.TextField(record.ParamLoad, func(r *record.Record) string { return r.Load() }),
	view.ParamField(record.ParamWindow),
	view.MetricField(record.StartS),
	view.MetricField(record.DurationS),
	view.MetricField(record.Iterations),
	view.MetricField(record.GFLOPs),
	view.MetricField(record.GBytes),
	view.MetricField(record.ClockMHz),
	view.MetricField(record.PowerW),
	view.MetricField(record.TemperatureC),
	view.MetricField(record.MaxTemperatureC),
	view.MetricField(record.PowerLimitW),
	view.MetricField(record.ThrottledFraction),
	view.MetricField(record.AtLimitFraction),
	view.MetricField(record.MemoryFraction),
}

var trailingFields = []view.Field{
	view.DetailField(record.DetailThrottle),
	view.ParamField("dtype"),
	view.DetailField(record.DetailModel),
	view.StatusField,
	view.VariantField,
	view.LabelsField,
	view.ReasonField,
}

// eventFields count each kind of hardware event: by a load's metric, or else by the detail that any record may have.
func eventFields() (fields []view.Field) {
	for _, kind := range eventKeys {
		fields = append(fields, view.TextField(kind, func(r *record.Record) string {
			return cmp.Or(view.MetricText(*r, kind, view.WholeUnits("")), r.Details[kind])
		}))
	}
	return fields
}
