package judge

import (
	"fmt"
	"slices"
	"testing"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/pairwise"
	"ridgeline/internal/record"
)

// narrow follows the real schedule over made-up groups, which reach 400 GB/s unless they are slow.
func narrow(t *testing.T, nodes int, limit float64, slow func(group []string) bool) (run record.Run, rounds int) {
	hosts, _ := hostlist.Expand(fmt.Sprintf("n[1-%d]", nodes))
	for {
		groups := pairwise.AnalyseNarrowing(run.Records, "nccl", nil).Next(hosts, limit > 0)
		if all := slices.Concat(groups...); groups == nil {
			return run, rounds
		} else if rounds++; rounds > 16 || len(slices.Compact(slices.Sorted(slices.Values(all)))) < len(all) {
			t.Fatalf("round %d has %v", rounds, groups)
		}
		for _, group := range groups {
			r := record.Record{
				Suite: record.Collective, Case: "all_reduce", Impl: "nccl", Round: rounds, At: record.Place{Host: group[0]}, Status: record.OK,
				Metrics: map[string]float64{record.BusBW: 400, record.LimitBusBW: limit}, Details: map[string]string{record.DetailHosts: hostlist.Compress(group)},
			}
			if slow(group) {
				r.Metrics[record.BusBW] = 200
			}
			run.Records = append(run.Records, r)
		}
	}
}

func hasAny(hosts ...string) func([]string) bool {
	return func(group []string) bool {
		return slices.ContainsFunc(hosts, func(host string) bool { return slices.Contains(group, host) })
	}
}

func hasBoth(a, b string) func([]string) bool {
	return func(group []string) bool { return slices.Contains(group, a) && slices.Contains(group, b) }
}

func TestSplittingFindsWhatSlowsACollective(t *testing.T) {
	for _, c := range []struct {
		nodes, rounds int
		limit         float64
		slow          func([]string) bool
		want          string
	}{
		{3, 3, 0, hasAny("n2"), "fail host [n2]"},
		{256, 2, 0, hasAny("n7", "n200"), "fail host [n7]; fail host [n200]"},
		{16, 3, 0, hasAny("n4", "n5"), "fail host [n4]; fail host [n5]"},
		{16, 4, 0, hasAny("n4", "n6"), "fail host [n4]; fail host [n6]"},
		{16, 3, 0, hasBoth("n3", "n4"), "fail path [n3 n4]"},
		{16, 2, 0, hasAny(), ""},
		{32, 5, 360, hasBoth("n9", "n12"), "incomplete unresolved [n9 n10 n11 n12]"},
		{32, 3, 360, hasBoth("n2", "n30"), "incomplete no-slow-part []"},
		{4, 2, 360, func([]string) bool { return true }, "incomplete no-slow-part []"},
	} {
		if run, rounds := narrow(t, c.nodes, c.limit, c.slow); verdicts(run) != c.want || rounds > c.rounds {
			t.Errorf("want %q in %d rounds, got %q in %d", c.want, c.rounds, verdicts(run), rounds)
		}
	}
}
