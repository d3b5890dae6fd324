package render

import (
	"cmp"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/render/encode"
)

var burnInSheet = encode.Sheet{Suite: record.BurnIn, Takes: func(r record.Record) bool { return r.Case != record.WholeDevice }, Columns: burnColumns()}

func burnColumns() []encode.Column {
	columns := []encode.Column{
		csvMachine,
		csvDevice,
		csvCase,
		encode.Text(record.ParamLoad, func(r *record.Record) string { return r.Load() }),
		encode.Param(record.ParamWindow),
	}
	for _, name := range []string{
		record.StartS, record.DurationS, record.Iterations, record.GFLOPs, record.GBytes, record.ClockMHz, record.PowerW, record.TemperatureC,
		record.MaxTemperatureC, record.PowerLimitW, record.ThrottledFraction, record.AtLimitFraction, record.MemoryFraction,
	} {
		columns = append(columns, encode.Metric(name))
	}
	for _, kind := range device.EventKinds {
		columns = append(columns, encode.Text(kind, func(r *record.Record) string { return cmp.Or(shown(*r, kind, wholeUnits("")), r.Details[kind]) }))
	}
	return append(columns, encode.Detail(record.DetailThrottle), encode.Param("dtype"), encode.Detail(record.DetailModel), csvStatus, csvVariant, csvLabels, csvReason)
}
