package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/compare"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/links"
)

// Rules judge the records.
var Rules = judge.Suite{
	Suite:           Suite,
	Checks:          []judge.Check{{Order: judge.OrderExpectations + 3, Find: fabricFindings}},
	Describe:        describeCase,
	Reproduce:       addReproduceFlags,
	Headlines:       headlines,
	HasBaseline:     func(r *record.Record) bool { return r.OnLink() && r.Attempt == 0 },
	RetestBaselines: retestBaselines,
	Selected:        isSelected,
	UntestedHint:    "--pairing adaptive leaves no node out. To test less on purpose, use --nic, --exclude-nic or --engine tcp.",
	ScopeLimit:      portScope,
	Matching:        compare.Matching{LinkTest: linkTestOf, Rounding: logRounding},
}

// retestBaselines returns the baselines that the run's links were held to.
func retestBaselines(run judge.Run) []record.Baseline {
	groups := linkpeers.AnalyseLinks(run.Records, linkpeers.InputOf(run.Run)).Groups
	baselines := judge.Map(groups, (*linkpeers.LinkGroup).RetestBaseline)
	return slices.DeleteFunc(baselines, func(baseline record.Baseline) bool { return baseline.Limit == 0 })
}

// isSelected reports whether `ridgeline run` tests the fabric: when asked to, and by default on more than one node.
func isSelected(m *record.Manifest, named []string) bool {
	askedFor := slices.Contains(named, record.Fabric) || m.Flag("config") != nil
	return askedFor || len(named) == 0 && len(m.Inventory) > 1
}

// linkTestOf describes the test of a link's record.
// Its name leaves out how long the link was measured for, and what a log does not say of a link in host memory.
func linkTestOf(r *record.Record) compare.LinkTest {
	labels := slices.DeleteFunc(slices.Sorted(slices.Values(r.Labels)), func(label string) bool {
		return label == record.LabelUnverified || label == record.LabelHostMemory
	})
	memory := cmp.Or(r.Params.Text("memory"), record.HostMemory)
	name := fmt.Sprintf("%s %q %q %q", r.Case, r.Params.Text("bytes"), memory, labels)
	if links.ParseTest(r.Case).IsLatency {
		return compare.LinkTest{Name: name, Metric: record.LinkLatencyMetric, BothWays: true}
	}
	bothWays := r.Params.Text("bidirectional") == "true"
	name += fmt.Sprintf(" %q %t", cmp.Or(r.Params.Text("qps"), "1"), bothWays)
	return compare.LinkTest{Name: name, Metric: record.LinkRateMetric, BothWays: bothWays}
}

// logRounding returns the last digit of a bandwidth in a log of perftest, which prints two decimals, and six under a tenth.
func logRounding(metric record.Metric, value float64) float64 {
	if metric == record.LinkRateMetric && value >= 0.1 {
		return 0.01
	}
	return 0
}
