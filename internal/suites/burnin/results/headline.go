package results

import (
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// headlines returns the rate of the GEMM load.
func headlines(run judge.Run) []judge.Headline {
	h, found := run.Headline(Name, record.FLOPRateMetric, func(r *record.Record) bool { return r.Case == BurnGEMM })
	if !found {
		return nil
	}
	h.Name = "sustained GEMM"
	if floor, _, trust := loadFloor(judge.NewFleet(run), h.Records[0]); trust != gpumodel.Portable {
		h.Limit = judge.Floor(floor.Share * floor.Healthy)
	}
	return []judge.Headline{h}
}
