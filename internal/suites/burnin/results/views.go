package results

import (
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Views show the records.
var Views = view.Suite{
	Suite:    Suite,
	Rows:     view.Stateless(listRows),
	Summary:  summarise,
	Page:     page,
	Sheet:    &burnInSheet,
	NodeRate: view.NodeRate{Case: BurnGEMM, Metric: record.GFLOPs, Label: "best gemm", Format: view.FLOPRate},
}
