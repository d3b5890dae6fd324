package moe

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/suite"
)

// defaultEPs are the degrees of expert parallelism in pplx-kernels' benchmark.
var defaultEPs = []int{8, 16, 32, 64}

// checkEPs refuses a requested degree that does not divide a model's experts, exceeds --ranks, or is no multiple of --dp. Of
// pplx-kernels' two shapes, it is enough that it divides one.
func (r Request) checkEPs() error {
	presets := r.presets()
	for _, ep := range r.RequestedEPs(r.EPs) {
		undivided := slices.DeleteFunc(slices.Clone(presets), func(p preset) bool { return p.Experts%ep == 0 })
		switch {
		case len(undivided) == len(presets) || len(undivided) > 0 && len(r.Models) > 0:
			return suite.BadInputf("%d experts are not divisible by %d ranks", undivided[0].Experts, ep)
		case r.Ranks > 0 && ep > r.Ranks:
			return suite.BadInputf("--ep %d is above --ranks %d", ep, r.Ranks)
		case r.DP > 0 && ep%r.DP != 0:
			return suite.BadInputf("--dp %d does not divide the %s", r.DP, human.Plural(ep, "rank"))
		}
	}
	return nil
}

// epSizes returns the degrees of expert parallelism at which a shape runs, in a job of so many ranks. note says what that
// leaves out.
func (r Request) epSizes(experts, ranks int, severalSites bool) (epSizes []int, note string, err error) {
	isValid := func(ep int) bool { return experts%ep == 0 && ep%max(r.DP, 1) == 0 }
	for _, ep := range r.RequestedEPs(r.EPs) {
		if ep > ranks && severalSites {
			return nil, "", suite.BadInputf("--ep %d is above the job's %d ranks; --ranks makes more", ep, ranks)
		}
		if isValid(ep) {
			epSizes = append(epSizes, ep)
		} else {
			note = fmt.Sprintf("%d experts are not divisible by %d ranks, so that shape is left out there", experts, ep)
		}
	}
	if len(r.RequestedEPs(r.EPs)) > 0 {
		return epSizes, note, nil
	}
	largest := ranks
	for largest > 0 && !isValid(largest) {
		largest--
	}
	if largest == 0 {
		return nil, "", suite.BadInputf(
			"no count of ranks up to the %d here is a multiple of --dp %d and divides %d experts; --ranks makes more", ranks, r.DP, experts)
	}
	if largest < ranks {
		why := fmt.Sprintf("%d cannot share %d experts evenly", ranks, experts)
		if experts%ranks == 0 {
			why = fmt.Sprintf("--dp %d does not divide %d", r.DP, ranks)
		}
		note = fmt.Sprintf("the ranks after the first %d are left out, as %s", largest, why)
	}
	for _, ep := range defaultEPs {
		if severalSites && !r.Optional && ep < largest && isValid(ep) {
			epSizes = append(epSizes, ep)
		}
	}
	return append(epSizes, largest), note, nil
}
