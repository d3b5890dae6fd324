package report

import (
	"cmp"

	"ridgeline/internal/op"
	"ridgeline/internal/report/encode"
	"ridgeline/internal/result"
)

var burnInSheet = encode.Sheet{Suite: result.BurnIn, Takes: func(r result.Record) bool { return r.Case != result.WholeDevice }, Columns: burnColumns()}

func burnColumns() []encode.Column {
	columns := []encode.Column{
		csvMachine,
		csvDevice,
		csvCase,
		encode.Text(result.ParamLoad, func(r *result.Record) string { return r.Load() }),
		encode.Param(result.ParamWindow),
	}
	for _, name := range []string{
		result.StartS, result.DurationS, result.Iterations, result.GFLOPs, result.GBytes, result.ClockMHz, result.PowerW, result.TemperatureC,
		result.MaxTemperatureC, result.PowerLimitW, result.ThrottledFraction, result.AtLimitFraction, result.MemoryFraction,
	} {
		columns = append(columns, encode.Metric(name))
	}
	for _, kind := range op.EventKinds {
		columns = append(columns, encode.Text(kind, func(r *result.Record) string { return cmp.Or(shown(*r, kind, wholeUnits("")), r.Details[kind]) }))
	}
	return append(columns, encode.Detail(result.DetailThrottle), encode.Param("dtype"), encode.Detail(result.DetailModel), csvStatus, csvVariant, csvLabels, csvReason)
}
