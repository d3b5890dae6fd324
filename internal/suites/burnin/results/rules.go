package results

import (
	"slices"

	"ridgeline/internal/compare"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// Rules judge a burn-in. A load is one kind of work that it runs, such as GEMM. A window is a short interval of a load, with a record
// of its own, and Settle is the rest that follows a burn-in.
var Rules = judge.Suite{
	Suite: Suite,
	Checks: []judge.Check{
		{Order: judge.OrderWrongResults + 1, Find: wrongPeerCopies},
		{Order: judge.OrderExpectations + 7, Find: burnInFindings},
	},
	Describe:  describeCase,
	Reproduce: addReproduceFlags,
	Headlines: headlines,
	// burnInFindings holds the loads to fixed thresholds, so the judge neither compares them nor learns baselines from them.
	OfOneDevice:     func(*record.Record) bool { return false },
	IsLoad:          func(r *record.Record) bool { return isSteady(r.Case) },
	FindsOwnCulprit: hasWrongPeers,
	DeviceInfo: func(r *record.Record) (string, float64) {
		return r.Details[record.DetailModel], record.MetricsAs[LoadMetrics](r).PowerLimitW
	},
	IsThrottled: isThrottledUnderAnyLoad,
	Selected:    func(m *record.Manifest, _ []string) bool { return m.Flag("burn-in") != nil },
	Matching: compare.Matching{
		Ignores: func(r *record.Record) bool {
			return r.Status == record.OK && (r.Case == Window || r.Case == Settle || r.Case == BurnPulse)
		},
		IsSizedToDevice: func(*record.Record) bool { return true },
	},
}

// isThrottledUnderAnyLoad judges the steady loads together, and each other load by itself. The others draw less power,
// and would dilute a slowdown from heat. A power brake may come only with the pulses.
func isThrottledUnderAnyLoad(records []*record.Record) bool {
	loadGroup := func(r *record.Record) string {
		if load := LoadOf(*r); !isSteady(load) {
			return load
		}
		return "steady"
	}
	return slices.ContainsFunc(partition.By(records, loadGroup), isThrottled)
}

// isThrottled reports whether a slowdown lasted for a quarter of the time that these records of one device cover.
// It goes by the windows, if there are any.
func isThrottled(records []*record.Record) bool {
	const lastingShare = 0.25
	var windows, loads judge.ThrottledTime
	for _, r := range records {
		switch {
		case isWindow(r):
			windows.Add(r)
		case LoadOf(*r) != "":
			loads.Add(r)
		}
	}
	if windows.Records > 0 {
		return windows.Reaches(lastingShare)
	}
	return loads.Slowed > 0 && loads.Sum >= lastingShare*float64(loads.Records)
}
