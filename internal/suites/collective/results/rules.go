package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/compare"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/collective/results/pairwise"
)

// Rules judge the records.
var Rules = judge.Suite{
	Suite: Suite,
	Checks: []judge.Check{
		{Order: judge.OrderWrongResults + 2, Find: belowThreshold.Apply},
		{Order: judge.OrderWrongResults + 3, Find: socketsOnRDMA.Apply},
		{Order: judge.OrderWrongResults + 4, Find: transportFindings},
		{Order: judge.OrderInventory + 2, Find: slowNodes},
		{Order: judge.OrderExpectations + 1, Find: narrowingFindings},
		{Order: judge.OrderExpectations + 2, Find: stragglers},
		{Order: judge.OrderExpectations + 4, Find: logFindings},
	},
	Describe:        describeCase,
	Reproduce:       addReproduceFlags,
	Headlines:       headlines,
	HasBaseline:     func(r *record.Record) bool { return r.Round == 0 && !isInPlace(*r) && !isForFloors(*r) },
	SweepParams:     []string{"bytes", "count", record.ParamTokens},
	RetestBaselines: retestBaselines,
	NeedsNarrowing:  needsNarrowing,
	UsesEveryGPU:    true,
	ScopeLimit:      unverifiedScope,
	Matching: compare.Matching{
		// A call that moves nothing has nothing to compare.
		Ignores:   func(r *record.Record) bool { return r.Status == record.OK && r.Params.Text("bytes") == "0" },
		LogParams: []string{"bytes", "dtype", "op", "in_place"},
		// How a launcher spread the GPUs over processes is not the work.
		LauncherParams: []string{"gpus_per_process"},
		Counterparts:   map[string]string{"rccl": "nccl"},
		LinkTest:       pairTest,
		Rounding:       logRounding,
		Facts:          libraryFacts,
	},
}

// retestBaselines returns the baselines that the ranks' probes and the pairs of nodes were held to.
func retestBaselines(run judge.Run) []record.Baseline {
	probes := pairwise.AnalyseProbes(run.Records, run.Expected().Inherited)
	baselines := slices.Concat(judge.Map(probes, pairwise.Probes.RetestBaseline),
		judge.Map(narrowings(run), (*pairwise.Narrowing).RetestBaseline))
	return slices.DeleteFunc(baselines, func(baseline record.Baseline) bool { return baseline.Limit == 0 })
}

// unverifiedScope says whether some results were not verified.
func unverifiedScope(run judge.Run) string {
	if slices.ContainsFunc(run.Records, isUnverifiedCall) {
		return "results not verified"
	}
	return ""
}

// pairTest describes a log's call between two hosts as a test of the link between them.
func pairTest(r *record.Record) compare.LinkTest {
	params := judge.Map([]string{"ranks", "root", "bytes", "dtype", "op", "in_place"}, r.Params.Text)
	return compare.LinkTest{Name: fmt.Sprintf("%s %q", r.Case, params), Metric: record.TimeMetric, BothWays: true}
}

// logRounding returns the last digit of a bus bandwidth in a log of nccl-tests, which prints two decimals.
func logRounding(metric record.Metric, _ float64) float64 {
	if metric == record.BusBandwidthMetric {
		return 0.01
	}
	return 0
}

// libraryFacts returns what a record shows of the collective library.
func libraryFacts(r *record.Record) map[string]string {
	if !strings.HasPrefix(r.Variant, "NCCL") && !strings.HasPrefix(r.Variant, "RCCL") {
		return nil
	}
	return map[string]string{
		"collective library":        r.Variant,
		"collective library's file": r.Details[record.DetailLibrary],
		"network between nodes":     r.Details[record.DetailNetwork],
	}
}
