package results_test

import (
	"slices"
	"testing"

	"ridgeline/internal/judge/judgetest"
)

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
		{3, 3, 0, judgetest.HasAny("n2"), "fail host [n2]"},
		{256, 2, 0, judgetest.HasAny("n7", "n200"), "fail host [n7]; fail host [n200]"},
		{16, 3, 0, judgetest.HasAny("n4", "n5"), "fail host [n4]; fail host [n5]"},
		{16, 4, 0, judgetest.HasAny("n4", "n6"), "fail host [n4]; fail host [n6]"},
		{16, 3, 0, hasBoth("n3", "n4"), "fail path [n3 n4]"},
		{16, 2, 0, judgetest.HasAny(), ""},
		{32, 5, 360, hasBoth("n9", "n12"), "incomplete unresolved [n9 n10 n11 n12]"},
		{32, 3, 360, hasBoth("n2", "n30"), "incomplete no-slow-part []"},
		{4, 2, 360, func([]string) bool { return true }, "incomplete no-slow-part []"},
	} {
		if run, rounds := judgetest.NarrowedRun(t, c.nodes, c.limit, c.slow); judgetest.Verdicts(run) != c.want || rounds > c.rounds {
			t.Errorf("want %q in %d rounds, got %q in %d", c.want, c.rounds, judgetest.Verdicts(run), rounds)
		}
	}
}
