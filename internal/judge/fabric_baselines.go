package judge

import (
	"ridgeline/internal/blame"
	"ridgeline/internal/result"
)

// linkBaselines are the standards that the run's links were held to, which a retest of it inherits.
func linkBaselines(run result.Run) (baselines []result.Norm) {
	for _, group := range blame.Analyse(run.Records, run.Expected().Tolerance, false).Likes {
		r := group.Example
		baselines = append(baselines, result.Norm{
			Suite: r.Suite, Case: r.Case, Impl: r.Impl, Params: r.Params, Labels: r.Labels,
			Metric: headline(r), Usual: group.Median(), Limit: group.Limit(),
		})
	}
	return baselines
}
