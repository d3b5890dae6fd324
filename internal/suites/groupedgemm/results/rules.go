package results

import (
	"ridgeline/internal/compare"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// Rules judge the records.
var Rules = judge.Suite{
	Suite:       Suite,
	Checks:      []judge.Check{judge.BusyGPUs(Name)},
	Describe:    describeCase,
	Reproduce:   addReproduceFlags,
	Headlines:   headlines,
	OfOneDevice: func(r *record.Record) bool { return r.Impl != "baseline" },
	Matching: compare.Matching{
		LogParams:    []string{ParamM, ParamN, ParamK, ParamGroups, ParamRecipe},
		Counterparts: map[string]string{"torchao": "tuned"},
	},
}
