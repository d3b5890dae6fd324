// Package export writes a judged run for other programs: CI servers, Prometheus, benchstat, Slurm, spreadsheets, and a vendor's inbox.
package export

import (
	"cmp"
	"maps"
	"slices"

	"ridgeline/internal/judge"
	"ridgeline/internal/render"
)

// An overview sums the runs up by suite and by host.
type overview struct {
	*render.Coverage
	gaps  []render.SuiteGap
	hosts judge.HostVerdicts
}

func overviewOf(in render.Input) *overview {
	coverage := in.Coverage()
	return &overview{Coverage: coverage, gaps: coverage.SuiteGaps(), hosts: in.Judge.Hosts(in.Runs, in.Findings)}
}

// hostNames lists the hosts, worst first.
func (o *overview) hostNames() []string {
	return slices.SortedFunc(maps.Keys(o.hosts), func(a, b string) int {
		return cmp.Or(cmp.Compare(o.hosts[b].State, o.hosts[a].State), cmp.Compare(a, b))
	})
}
