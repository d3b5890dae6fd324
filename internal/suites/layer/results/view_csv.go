package results

import (
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// sheet has the columns of layer.csv.
var sheet = view.Sheet{Suite: Name, Order: 7, Takes: isPass, Columns: sheetColumns()}

func sheetColumns() []view.Field {
	columns := []view.Field{view.CaseField}
	for _, param := range []string{
		"model", "experts", "top_k", "hidden", "width", "shared_width", record.ParamRanks, record.ParamTokens, "recipe",
		"scale", "routing", "max_nodes", "measured_ranks", record.ParamNodes, "transport", "node_ranks",
	} {
		columns = append(columns, view.ParamField(param))
	}
	for _, metric := range []string{
		record.TimeUS, record.TimeUSLow, record.TimeUSHigh, record.Samples, "tokens_s", record.GFLOPs, "communication_time_us",
		"products_time_us", "memory_bytes", "floor_time_us", "floor_fraction", "speedup", "speedup_low", "speedup_high",
		"weight_cast_time_us", "pays_from_microbatches",
		"sqnr_db", "sqnr_outliers_db", "sqnr_y_db", "sqnr_dx_db", "sqnr_dgates_db", "sqnr_dw_db",
	} {
		columns = append(columns, view.MetricField(metric))
	}
	return append(columns, view.MachineField, view.DeviceField, view.DetailField(record.DetailSettled),
		view.StatusField, view.VariantField, view.LabelsField, view.ReasonField)
}
