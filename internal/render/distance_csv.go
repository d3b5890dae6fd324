package render

import (
	"ridgeline/internal/record"
	"ridgeline/internal/render/encode"
)

var distanceSheet = encode.Sheet{Suite: record.Distance, Takes: isDistance, Columns: []encode.Column{
	csvMachine,
	csvDevice,
	csvPeerDevice,
	csvCase,
	encode.Param(record.ParamBytes),
	encode.Param(record.ParamThreads),
	encode.Param(record.ParamMemory),
	encode.Metric(record.LatencyNS),
	encode.Metric(record.GBytes),
	encode.Metric(record.TimeUS),
	encode.Metric(record.OneThreadGBytes),
	encode.Metric(record.OneThreadBytes),
	encode.Metric(record.ReportedBytes),
	encode.Metric(record.FoundBytes),
	encode.Detail(record.DetailPages),
	encode.Param(record.ParamCPUNode),
	encode.Param(record.ParamMemoryNode),
	encode.Detail(record.DetailLink),
	encode.Metric(record.LinkGBytes),
	encode.Detail(record.DetailRoute),
	encode.Detail(record.DetailPairLink),
	encode.Param(record.ParamStrideBytes),
	encode.Param(record.ParamWays),
	encode.Metric(record.Slowdown),
	encode.Param(record.ParamKernel),
	encode.Param(record.ParamSize),
	encode.Metric(record.SpeedupOverCopies),
	encode.Detail(record.DetailWinner),
	encode.Metric(record.CrossoverBytes),
	encode.Detail(record.DetailSettled),
	csvStatus,
	csvVariant,
	csvLabels,
	csvReason,
}}
