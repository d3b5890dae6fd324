package judge

import (
	"slices"

	"ridgeline/internal/pairwise"
	"ridgeline/internal/record"
)

// linkBaselines are the standards that the run's links, probes and pairs of nodes were held to, which a retest of it inherits.
func linkBaselines(run record.Run) []record.Baseline {
	expected := run.Expected()
	baselines := each(pairwise.AnalyseLinks(run.Records, expected, false).Groups, (*pairwise.LinkGroup).Norm)
	baselines = append(baselines, each(pairwise.AnalyseProbes(run.Records, expected.Inherited), pairwise.Probes.Norm)...)
	baselines = append(baselines, each(narrowings(run), (*pairwise.Narrowing).Norm)...)
	return slices.DeleteFunc(baselines, func(norm record.Baseline) bool { return norm.Limit == 0 })
}
