package render

import (
	"ridgeline/internal/record"
	"ridgeline/internal/render/encode"
)

var rooflineSheet = encode.Sheet{Suite: record.Roofline, Takes: isKernel, Columns: []encode.Column{
	csvMachine,
	csvDevice,
	csvCase.Named("kernel"),
	csvImpl,
	encode.Param("dtype"),
	encode.Param("size"),
	encode.Param("threads"),
	encode.Number("intensity_flop_per_byte", func(r *record.Record) (float64, bool) { return intensity(*r) }),
	encode.Metric(record.GBytes),
	encode.Metric(record.GFLOPs),
	encode.Metric(record.TimeUS),
	encode.Number(record.TimeWithTransfersUS, func(r *record.Record) (float64, bool) {
		if onCPU(*r) { // its data is already where it computes
			return metric(*r, record.TimeUS)
		}
		return metric(*r, record.TimeWithTransfersUS)
	}),
	encode.Metric(record.PeakGFLOPs),
	encode.Metric(record.PeakGBytes),
	encode.Number("ridge_flop_per_byte", func(r *record.Record) (float64, bool) { return ratio(*r, record.PeakGFLOPs, record.PeakGBytes) }),
	encode.Detail(record.DetailBound),
	encode.Metric(record.RoofFraction),
	encode.Metric(record.SpeedupOverBaseline),
	encode.Metric(record.SpeedupOverVendor),
	encode.Detail(record.DetailSettled),
	csvStatus,
	csvVariant,
	csvLabels,
	encode.Param("rows"),
	encode.Param("cols"),
	encode.Param("nnz"),
	encode.Param("pattern"),
	encode.Param("matrix"),
	encode.Param("batch"),
	encode.Param("cache"),
	csvReason,
}}
