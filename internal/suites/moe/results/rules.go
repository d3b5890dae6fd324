package results

import (
	"slices"

	"ridgeline/internal/compare"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// Rules judge the records.
var Rules = judge.Suite{
	Suite:       Suite,
	Checks:      []judge.Check{{Order: judge.OrderExpectations + 5, Find: moeFindings}},
	Describe:    describeCase,
	Reproduce:   addReproduceFlags,
	Headlines:   headlines,
	HasBaseline: func(r *record.Record) bool { return r.Case != AllToAll },
	SweepParams: []string{"bytes", "count", record.ParamTokens},
	GPUsUsed:    gpusUsed,
	Matching: compare.Matching{
		LogParams:    []string{ParamExperts, ParamTopK, record.ParamTokens, ParamHidden},
		Counterparts: map[string]string{"pplx": "tuned"},
	},
}

// gpusUsed returns the number of ranks, or 0 where they share a GPU.
func gpusUsed(r *record.Record) int {
	if slices.Contains(r.Labels, record.LabelSharedGPU) {
		return 0
	}
	return record.ParamsAs[Params](r).Ranks
}
