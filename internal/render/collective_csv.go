package render

import (
	"ridgeline/internal/record"
	"ridgeline/internal/render/encode"
)

var collectiveSheet = encode.Sheet{Suite: record.Collective, Takes: func(r record.Record) bool { return r.Case != record.WholeDevice }, Columns: []encode.Column{
	csvCase.Named("operation"),
	csvImpl,
	encode.Param("ranks"),
	encode.Param("nodes"),
	encode.Param("bytes"),
	encode.Param("count"),
	encode.Param("dtype"),
	encode.Param("op"),
	encode.Param("root"),
	encode.Param("in_place"),
	encode.Metric(record.TimeUS),
	encode.Metric(record.TimeUSLow),
	encode.Metric(record.TimeUSHigh),
	encode.Metric(record.TimeMeanUS),
	encode.Metric(record.AlgBW),
	encode.Metric(record.BusBW),
	encode.Param("transport"),
	encode.Param("split"),
	encode.Param("group"),
	csvMachine,
	encode.Detail(record.DetailSettled),
	csvStatus,
	csvVariant,
	csvLabels,
	csvReason,
}}
