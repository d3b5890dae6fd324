package report

import (
	"ridgeline/internal/report/encode"
	"ridgeline/internal/result"
)

var collectiveSheet = encode.Sheet{Suite: result.Collective, Takes: func(r result.Record) bool { return r.Case != result.WholeDevice }, Columns: []encode.Column{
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
	encode.Metric(result.TimeUS),
	encode.Metric(result.TimeUSLow),
	encode.Metric(result.TimeUSHigh),
	encode.Metric(result.TimeMeanUS),
	encode.Metric(result.AlgBW),
	encode.Metric(result.BusBW),
	encode.Param("transport"),
	encode.Param("split"),
	encode.Param("group"),
	csvMachine,
	encode.Detail(result.DetailSettled),
	csvStatus,
	csvVariant,
	csvLabels,
	csvReason,
}}
