package results

import (
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// distanceSheet has the columns of distance.csv.
var distanceSheet = view.Sheet{Suite: record.Distance, Order: 6, Takes: isMeasurement, Columns: []view.Field{
	view.MachineField,
	view.DeviceField,
	view.PeerDeviceField,
	view.CaseField,
	view.ParamField(record.ParamBytes),
	view.ParamField(record.ParamThreads),
	view.ParamField(record.ParamMemory),
	view.MetricField(record.LatencyNS),
	view.MetricField(record.GBytes),
	view.MetricField(record.TimeUS),
	view.MetricField(record.OneThreadGBytes),
	view.MetricField(record.OneThreadBytes),
	view.MetricField(record.ReportedBytes),
	view.MetricField(record.FoundBytes),
	view.DetailField(record.DetailPages),
	view.ParamField(record.ParamCPUNode),
	view.ParamField(record.ParamMemoryNode),
	view.DetailField(record.DetailLink),
	view.MetricField(record.LinkGBytes),
	view.DetailField(record.DetailRoute),
	view.DetailField(record.DetailPairLink),
	view.ParamField(record.ParamStrideBytes),
	view.ParamField(record.ParamWays),
	view.MetricField(record.Slowdown),
	view.ParamField(record.ParamKernel),
	view.ParamField(record.ParamSize),
	view.MetricField(record.SpeedupOverCopies),
	view.DetailField(record.DetailWinner),
	view.MetricField(record.CrossoverBytes),
	view.DetailField(record.DetailSettled),
	view.StatusField,
	view.VariantField,
	view.LabelsField,
	view.ReasonField,
}}
