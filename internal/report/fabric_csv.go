package report

import (
	"ridgeline/internal/report/encode"
	"ridgeline/internal/result"
)

// fabricSheet has the records without a peer too, so that a node that was not tested is not simply absent.
var fabricSheet = encode.Sheet{Suite: result.Fabric, Columns: []encode.Column{
	csvCase.Named("test"),
	csvImpl,
	encode.Number("round", func(r *result.Record) (float64, bool) { return float64(r.Round), r.Round > 0 }),
	encode.Number("attempt", func(r *result.Record) (float64, bool) { return float64(r.Attempt), r.Attempt > 0 }),
	csvMachine.Named("host"),
	csvDevice,
	csvPeerHost,
	csvPeerDevice,
	encode.Param("bytes"),
	encode.Param("qps"),
	encode.Param("bidirectional"),
	encode.Param("seconds"),
	encode.Param("memory"),
	encode.Param("dmabuf"),
	encode.Metric(result.GBits),
	encode.Metric(result.MPackets),
	encode.Metric(result.ExpectedGBits),
	encode.Metric(result.CeilingGBits),
	encode.Metric(result.LatencyAvg),
	encode.Metric(result.LatencyMin),
	encode.Metric(result.LatencyMax),
	encode.Metric(result.LatencyDev),
	encode.Metric(result.LatencyP99),
	encode.Metric(result.ExpectedLatency),
	encode.Detail(result.DetailCounters),
	encode.Detail(result.DetailPeerCounters),
	csvStatus,
	csvLabels,
	csvReason,
}}
