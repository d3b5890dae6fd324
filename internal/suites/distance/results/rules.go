package results

import (
	"ridgeline/internal/compare"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// Rules judge the records.
var Rules = judge.Suite{
	Suite:     Suite,
	Checks:    []judge.Check{{Order: judge.OrderExpectations + 6, Find: distanceFindings}},
	Describe:  describeCase,
	Reproduce: addReproduceFlags,
	Headlines: headlines,
	OfOneDevice: func(r *record.Record) bool {
		return isLevel(r) && r.Peer == nil && paramsOf(r).Memory != Pageable
	},
	// A GPU's copies to the host depend on its slot, so they have rules of their own.
	FindsOwnOutliers: func(r *record.Record) bool { return r.Case == HostToDevice || r.Case == DeviceToHost },
	RetestBaselines: func(run judge.Run) []record.Baseline {
		return append(hostCopyBaselines(run), pairBaselines(run)...)
	},
	Matching: compare.Matching{
		Ignores:         func(r *record.Record) bool { return r.Case == Crossover },
		IsSizedToDevice: isLevel,
	},
}
