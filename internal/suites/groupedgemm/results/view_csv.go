package results

import (
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// groupedSheet is the CSV, with a row for each recipe, pass and shape.
var groupedSheet = view.Sheet{Suite: record.GroupedGEMM, Order: 4, Takes: HasShape, Columns: []view.Field{
	view.MachineField,
	view.DeviceField,
	view.ParamField(record.ParamM),
	view.ParamField(record.ParamN),
	view.ParamField(record.ParamK),
	view.ParamField(record.ParamGroups),
	view.ParamField(record.ParamRecipe),
	view.CaseField,
	view.ImplField,
	view.MetricField(record.BF16TimeUS),
	view.MetricField(record.TimeUS),
	view.MetricField(record.TimeUSLow),
	view.MetricField(record.TimeUSHigh),
	view.MetricField(record.Speedup),
	view.MetricField(record.Speedup + "_low"),
	view.MetricField(record.Speedup + "_high"),
	view.DetailField(record.DetailAgainst),
	view.MetricField(record.SpeedupOverVendor),
	view.MetricField(record.GFLOPs),
	view.MetricField(record.CastFraction),
	view.MetricField(record.CastTimeUS),
	view.MetricField(record.CastGBytes),
	view.MetricField(record.ProductsTimeUS),
	view.MetricField(SQNR),
	view.MetricField(SQNRY),
	view.MetricField(SQNRDA),
	view.MetricField(SQNRDW),
	view.MetricField(TileError),
	view.DetailField(DetailPath),
	view.ParamField(record.ParamScale),
	view.ParamField(record.ParamSplit),
	view.ParamField(record.ParamSeed),
	view.ParamField(ParamOffsets),
	view.ParamField(record.ParamModel),
	view.ParamField(record.ParamEP),
	view.ParamField(record.ParamTokens),
	view.ParamField(record.ParamProjection),
	view.DetailField(record.DetailFullShape),
	view.DetailField(record.DetailSettled),
	view.StatusField,
	view.VariantField,
	view.LabelsField,
	view.ReasonField,
}}
