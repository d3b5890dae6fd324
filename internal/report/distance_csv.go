package report

import (
	"ridgeline/internal/report/encode"
	"ridgeline/internal/result"
)

var distanceSheet = encode.Sheet{Suite: result.Distance, Takes: isDistance, Columns: []encode.Column{
	csvMachine,
	csvDevice,
	csvPeerDevice,
	csvCase,
	encode.Param(result.ParamBytes),
	encode.Param(result.ParamThreads),
	encode.Param(result.ParamMemory),
	encode.Metric(result.LatencyNS),
	encode.Metric(result.GBytes),
	encode.Metric(result.TimeUS),
	encode.Metric(result.OneThreadGBytes),
	encode.Metric(result.OneThreadBytes),
	encode.Metric(result.ReportedBytes),
	encode.Metric(result.FoundBytes),
	encode.Detail(result.DetailPages),
	encode.Param(result.ParamCPUNode),
	encode.Param(result.ParamMemoryNode),
	encode.Detail(result.DetailLink),
	encode.Metric(result.LinkGBytes),
	encode.Detail(result.DetailRoute),
	encode.Detail(result.DetailPairLink),
	encode.Param(result.ParamStrideBytes),
	encode.Param(result.ParamWays),
	encode.Metric(result.Slowdown),
	encode.Param(result.ParamKernel),
	encode.Param(result.ParamSize),
	encode.Metric(result.SpeedupOverCopies),
	encode.Detail(result.DetailWinner),
	encode.Metric(result.CrossoverBytes),
	encode.Detail(result.DetailSettled),
	csvStatus,
	csvVariant,
	csvLabels,
	csvReason,
}}
