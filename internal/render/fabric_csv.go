package render

import (
	"ridgeline/internal/record"
	"ridgeline/internal/render/encode"
)

// fabricSheet has the records without a peer too, so that a node that was not tested is not simply absent.
var fabricSheet = encode.Sheet{Suite: record.Fabric, Columns: []encode.Column{
	csvCase.Named("test"),
	csvImpl,
	encode.Number("round", func(r *record.Record) (float64, bool) { return float64(r.Round), r.Round > 0 }),
	encode.Number("attempt", func(r *record.Record) (float64, bool) { return float64(r.Attempt), r.Attempt > 0 }),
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
	encode.Metric(record.GBits),
	encode.Metric(record.MPackets),
	encode.Metric(record.ExpectedGBits),
	encode.Metric(record.CeilingGBits),
	encode.Metric(record.LatencyAvg),
	encode.Metric(record.LatencyMin),
	encode.Metric(record.LatencyMax),
	encode.Metric(record.LatencyDev),
	encode.Metric(record.LatencyP99),
	encode.Metric(record.ExpectedLatency),
	encode.Detail(record.DetailCounters),
	encode.Detail(record.DetailPeerCounters),
	csvStatus,
	csvLabels,
	csvReason,
}}
