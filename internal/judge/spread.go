package judge

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file has the findings on GPUs of one model whose results are spread so that their baseline cannot be trusted.

// spreadFindings reports GPUs that scatter too widely, or of which a few are far faster than the rest.
// groups are the peer groups of one model. needed is the number of cases in which a GPU must be fast.
func spreadFindings(run Run, groups []*peerGroup, needed int) []record.Finding {
	if isCPU(groups[0].Records[0].At.Device) {
		return nil
	}
	return slices.Concat(noisyFleet(run, groups), unevenFleet(run, groups, needed))
}

// limitShare returns a group's limit as a share of its baseline's speed.
func (g *peerGroup) limitShare() float64 { return min(g.Limit, g.Median) / max(g.Limit, g.Median) }

// speedShare returns a record's speed as a share of its group's baseline, or 0 if it has no measurement.
func (run *Run) speedShare(g *peerGroup, r *record.Record) float64 {
	metric := run.metricOf(g.Baseline)
	value := metric.Of(r)
	switch {
	case value <= 0 || g.Median <= 0:
		return 0
	case metric.HigherIsBetter:
		return value / g.Median
	}
	return g.Median / value
}

// noisyFleet says when the GPUs differ so widely in most cases that a fault could hide among them.
func noisyFleet(run Run, groups []*peerGroup) []record.Finding {
	wide := partition.Filter(groups, func(g *peerGroup) bool { return !g.inherited && g.limitShare() < 1-2*gpuTolerance })
	if 2*len(wide) <= len(groups) {
		return nil
	}
	f := Incomplete("noisy",
		fmt.Sprintf("%s: too noisy to tell, since only a GPU %s under its peers would stand out", groups[0].Model, human.Percent(1-wide[0].limitShare())),
		"Stop other work on the nodes, and compare the GPUs' clocks, power limits and cooling.")
	for _, g := range wide {
		metric := run.metricOf(g.Baseline)
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s: the baseline is %s, and an outlier would have to be under %s",
			run.Describe(*g.Records[0]), metric.Format(g.Median), metric.Format(g.Limit)))
	}
	f.Affects = partition.Keys(wide[0].Records, PlaceOf)
	return []record.Finding{f}
}

// unevenFleet says when a few GPUs are far above the baseline. They are too few to set it, and may be all that is healthy.
func unevenFleet(run Run, groups []*peerGroup, needed int) []record.Finding {
	type fastResult struct {
		at       record.Place
		caseKey  string
		share    float64
		evidence string
	}
	var results []fastResult
	for _, g := range partition.Filter(groups, func(g *peerGroup) bool { return !g.inherited }) {
		// On a log scale, this is 1.5 times as far above the baseline as the limit is below it.
		farAbove := math.Pow(g.limitShare(), -1.5)
		for _, r := range g.Records {
			if share := run.speedShare(g, r); share > farAbove {
				evidence := fmt.Sprintf("%v, %s: %s of the baseline", r.At, run.Describe(*r), human.Percent(share))
				results = append(results, fastResult{at: r.At, caseKey: caseOf(g.Baseline), share: share, evidence: evidence})
			}
		}
	}
	f := Incomplete("uneven", "", "Compare the clocks, power limits, cooling and firmware of the fast ones with the others'.")
	var fast []fastResult
	caseCount := len(partition.Keys(groups, func(g *peerGroup) string { return caseOf(g.Baseline) }))
	for _, ofDevice := range partition.By(results, func(r fastResult) record.Place { return r.at }) {
		fastCases := len(partition.Keys(ofDevice, func(r fastResult) string { return r.caseKey }))
		if fastCases >= min(needed, caseCount) {
			fast = append(fast, ofDevice[0])
		}
	}
	if fast == nil {
		return nil
	}
	f.Summary = fmt.Sprintf("%s: %s at %s of the speed of the rest, which may share a fault",
		groups[0].Model, human.Plural(len(fast), "GPU"), human.Percent(fast[0].share))
	f.Evidence = Map(fast, func(r fastResult) string { return r.evidence })
	f.Affects = partition.Keys(groups[0].Records, PlaceOf)
	return []record.Finding{f}
}

// caseToCaseScatter returns how far a healthy device's share of the baseline moves from one case to the next.
// It pools all cases, since a few devices are too few to show the noise of one. It is 0 where there are too few cases.
func caseToCaseScatter(run Run, groups []*peerGroup) float64 {
	if len(groups) < 2*scatterSamples {
		return 0
	}
	shares := map[record.Place][]float64{}
	for _, g := range groups {
		for _, r := range g.Records {
			if share := run.speedShare(g, r); share > 0 {
				shares[r.At] = append(shares[r.At], share)
			}
		}
	}
	var scatters []float64
	for _, ofDevice := range shares {
		if len(ofDevice) >= scatterSamples {
			mean, deviation := stat.MeanStdDev(ofDevice, nil)
			scatters = append(scatters, deviation/mean)
		}
	}
	if scatters == nil {
		return 0
	}
	// A fault in some of a device's cases widens its own scatter, so the result is the scatter of a steady device, an eighth of the way
	// up.
	slices.Sort(scatters)
	return scatters[len(scatters)/8]
}
