package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/linkpeers"
)

// This file reports results that cannot be judged: slow ones that no retest confirmed, and fleets whose results scatter widely.
// A group is all the measurements of one test at one size. A dip is a slow result whose retest was fine.

// unconfirmed reports the slow results that no retest confirmed. It blames no part, since any large fleet has some by chance.
func (f *linkAnalysis) unconfirmed() []record.Finding {
	slow := judge.LikelyChance(f.Analysis)
	// In a congested fabric, the retests may not reach every link that one collision has slowed.
	if load := f.Load; load != nil && load.IsCongestedThroughout() {
		slow = slices.DeleteFunc(slow, func(r *record.Record) bool {
			return r.Details[linkpeers.DetailLoad] != "" && 2*r.Metrics[record.GBits] > load.UnloadedRate
		})
	}
	if len(slow) == 0 {
		return nil
	}
	first := slow[0]
	symptom := "a failed test"
	if value, measured := first.LinkValue(); measured {
		symptom = withUnit(first, value)
	}
	if len(slow) > 1 {
		symptom += fmt.Sprintf(", the first of %d slow results", len(slow))
	}
	symptom += ", between healthy ports" + judge.Unconfirmed
	finding := judge.Incomplete("unconfirmed", judge.PathSummary(first.At, *first.Peer, symptom),
		"Measure these links again. If they stay slow, the paths are at fault; if not, it was chance.")
	finding.Evidence = []string{listLinks(pointName(first), slow)}
	finding.Reproduce = f.command(first, []record.Place{first.At, *first.Peer})
	return []record.Finding{finding}
}

// mainGroup returns the group of the run's main bandwidth test, or nil if it ran none.
func (f *linkAnalysis) mainGroup() *linkpeers.LinkGroup {
	if len(f.Groups) == 0 || f.Groups[0].IsLatency() {
		return nil
	}
	return f.Groups[0]
}

// noise reports a main test whose results scatter by more than the tolerance, or have many dips.
func (f *linkAnalysis) noise() []record.Finding {
	const remedy = "Stop other work on the nodes and the fabric, or give this finding's command a longer --duration."
	const manyDips = 0.05
	main := f.mainGroup()
	if main == nil {
		return nil
	}
	finding, noisy := judge.NoiseFinding(&main.PeerGroup, testName(main.Example), remedy)
	isCongested := f.Load != nil && f.Load.IsCongestedThroughout()
	dips := len(main.Dips)
	hasManyDips := dips > 2 && float64(dips) > manyDips*float64(main.Baseline.Screened)
	if main.Retestable && !isCongested && hasManyDips {
		evidence := append(finding.Evidence,
			fmt.Sprintf("%d of %d results were slow and then fine, as shared uplinks would cause", dips, main.Baseline.Screened),
			listLinks("the first of them", main.Dips[:min(dips, 5)]))
		summary := fmt.Sprintf("%s: %d of %d results were slow once and then fine", testName(main.Example), dips, main.Baseline.Screened)
		finding = judge.Incomplete("noisy", summary, remedy)
		finding.Evidence = evidence
	} else if !noisy {
		return nil
	}
	finding.Reproduce = f.command(main.Example, nil)
	return []record.Finding{finding}
}

// uneven reports a few links that are far faster than the median, which suggests that nearly all the links are slow.
func (f *linkAnalysis) uneven() []record.Finding {
	main := f.mainGroup()
	if main == nil {
		return nil
	}
	faster := judge.FasterThanBaseline(&main.PeerGroup)
	if faster == nil {
		return nil
	}
	rates := judge.Versus(record.LinkRateMetric, measure.Median(linkValues(faster)), "", "the rest", main.Median())
	finding := judge.UnevenFinding(testName(main.Example), len(faster), rates)
	finding.Evidence = []string{
		fmt.Sprintf("%s: %d of %d results are around %s, against a fleet median of %s", pointName(main.Example), len(faster),
			main.Baseline.Screened, withUnit(main.Example, measure.Median(linkValues(faster))), human.Number(main.Median())),
		listLinks("the fast links", faster),
	}
	finding.Reproduce = f.command(main.Example, nil)
	return []record.Finding{finding}
}
