package judge

import (
	"slices"

	"ridgeline/internal/pairwise"
	"ridgeline/internal/result"
)

// linkBaselines are the standards that the run's links, probes and pairs of nodes were held to, which a retest of it inherits.
func linkBaselines(run result.Run) []result.Norm {
	expected := run.Expected()
	baselines := each(pairwise.AnalyseLinks(run.Records, expected, false).Groups, (*pairwise.LinkGroup).Norm)
	baselines = append(baselines, each(pairwise.AnalyseProbes(run.Records, expected.Fleet), pairwise.Probes.Norm)...)
	baselines = append(baselines, each(narrowings(run), (*pairwise.Narrowing).Norm)...)
	return slices.DeleteFunc(baselines, func(norm result.Norm) bool { return norm.Limit == 0 })
}
