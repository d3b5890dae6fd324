package report

import (
	"ridgeline/internal/report/encode"
	"ridgeline/internal/result"
)

var rooflineSheet = encode.Sheet{Suite: result.Roofline, Takes: isKernel, Columns: []encode.Column{
	csvMachine,
	csvDevice,
	csvCase.Named("kernel"),
	csvImpl,
	encode.Param("dtype"),
	encode.Param("size"),
	encode.Param("threads"),
	encode.Number("intensity_flop_per_byte", func(r *result.Record) (float64, bool) { return intensity(*r) }),
	encode.Metric(result.GBytes),
	encode.Metric(result.GFLOPs),
	encode.Metric(result.TimeUS),
	encode.Number(result.TimeWithTransfersUS, func(r *result.Record) (float64, bool) {
		if onCPU(*r) { // its data is already where it computes
			return metric(*r, result.TimeUS)
		}
		return metric(*r, result.TimeWithTransfersUS)
	}),
	encode.Metric(result.PeakGFLOPs),
	encode.Metric(result.PeakGBytes),
	encode.Number("ridge_flop_per_byte", func(r *result.Record) (float64, bool) { return ratio(*r, result.PeakGFLOPs, result.PeakGBytes) }),
	encode.Detail(result.DetailBound),
	encode.Metric(result.RoofFraction),
	encode.Metric(result.SpeedupOverBaseline),
	encode.Metric(result.SpeedupOverVendor),
	encode.Detail(result.DetailSettled),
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
