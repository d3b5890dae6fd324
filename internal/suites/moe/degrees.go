package moe

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/suite"
)

var referenceDegrees = []int{8, 16, 32, 64}

// askedDegrees is empty where the user left the choice to us.
func (r Request) askedDegrees() []int {
	if len(r.EPs) == 0 && r.Ranks > 0 {
		return []int{r.Ranks}
	}
	return r.EPs
}

// checkDegrees wants a model's experts divided by every degree. Of the reference's two shapes, one is enough.
func (r Request) checkDegrees() error {
	presets := r.presets()
	for _, ep := range r.askedDegrees() {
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

// degrees are those at which a shape runs, in a job of so many ranks. note says what that leaves out.
func (r Request) degrees(experts, ranks int, severalSites bool) (degrees []int, note string, err error) {
	suits := func(ep int) bool { return experts%ep == 0 && ep%max(r.DP, 1) == 0 }
	for _, ep := range r.askedDegrees() {
		if ep > ranks && severalSites {
			return nil, "", suite.BadInputf("--ep %d is above the job's %d ranks; --ranks makes more", ep, ranks)
		} else if suits(ep) {
			degrees = append(degrees, ep)
		} else {
			note = fmt.Sprintf("%d experts are not divisible by %d ranks, so that shape is left out there", experts, ep)
		}
	}
	if len(r.askedDegrees()) > 0 {
		return degrees, note, nil
	}
	largest := ranks
	for largest > 0 && !suits(largest) {
		largest--
	}
	if largest == 0 {
		return nil, "", suite.BadInputf("no count of ranks up to the %d here is a multiple of --dp %d and divides %d experts; --ranks makes more", ranks, r.DP, experts)
	} else if largest < ranks {
		why := fmt.Sprintf("%d cannot share %d experts evenly", ranks, experts)
		if experts%ranks == 0 {
			why = fmt.Sprintf("--dp %d does not divide %d", r.DP, ranks)
		}
		note = fmt.Sprintf("the ranks after the first %d are left out, as %s", largest, why)
	}
	for _, ep := range referenceDegrees {
		if severalSites && !r.Optional && ep < largest && suits(ep) {
			degrees = append(degrees, ep)
		}
	}
	return append(degrees, largest), note, nil
}
