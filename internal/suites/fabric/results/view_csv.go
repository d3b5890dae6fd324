package results

import (
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// fabricSheet lays out fabric.csv. It has the records without a peer too, so that an untested node is not simply absent.
var fabricSheet = view.Sheet{Suite: record.Fabric, Order: 3, Columns: []view.Field{
	view.CaseField.Named("test"),
	view.ImplField,
	view.NumberField("round", func(r *record.Record) (float64, bool) { return float64(r.Round), r.Round > 0 }),
	view.NumberField("attempt", func(r *record.Record) (float64, bool) { return float64(r.Attempt), r.Attempt > 0 }),
	view.MachineField.Named("host"),
	view.DeviceField,
	view.PeerHostField,
	view.PeerDeviceField,
	view.ParamField("bytes"),
	view.ParamField("qps"),
	view.ParamField("bidirectional"),
	view.ParamField("seconds"),
	view.ParamField("memory"),
	view.ParamField("dmabuf"),
	view.MetricField(record.GBits),
	view.MetricField(record.MPackets),
	view.MetricField(record.ExpectedGBits),
	view.MetricField(record.CeilingGBits),
	view.MetricField(record.LatencyAvg),
	view.MetricField(record.LatencyMin),
	view.MetricField(record.LatencyMax),
	view.MetricField(record.LatencyDev),
	view.MetricField(record.LatencyP99),
	view.MetricField(record.ExpectedLatency),
	view.DetailField(record.DetailCounters),
	view.DetailField(record.DetailPeerCounters),
	view.StatusField,
	view.LabelsField,
	view.ReasonField,
}}
