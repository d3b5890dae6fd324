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

// unconfirmed blames nothing, since any large fleet has some slow results by chance.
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
	symptom += fmt.Sprintf(", the first of %s between healthy ports%s", human.Plural(len(slow), "slow result"), judge.Unconfirmed)
	finding := judge.Incomplete("unconfirmed", judge.PathSummary(first.At, *first.Peer, symptom),
		"Measure these links again. If they stay slow, the paths are at fault; if not, it was chance.")
	finding.Evidence = []string{listLinks(pointName(first), slow)}
	finding.Reproduce = f.command(first, []record.Place{first.At, *first.Peer})
	return []record.Finding{finding}
}

// mainGroup is that of the run's main bandwidth point, or nil.
func (f *linkAnalysis) mainGroup() *linkpeers.LinkGroup {
	if len(f.Groups) == 0 || f.Groups[0].IsLatency() {
		return nil
	}
	return f.Groups[0]
}

// noise says when the main point was too unsteady for the tolerance to mean what it says.
func (f *linkAnalysis) noise() []record.Finding {
	const remedy = "Stop other work on the nodes and the fabric, or give this finding's command a longer --duration."
	const manyDips = 0.05
	main := f.mainGroup()
	if main == nil {
		return nil
	}
	finding, noisy := judge.NoiseFinding(&main.PeerGroup, testName(main.Example), remedy)
	isCongested := f.Load != nil && f.Load.IsCongestedThroughout()
	if dips := len(main.Dips); main.Retestable && !isCongested && dips > 2 && float64(dips) > manyDips*float64(main.Baseline.Screened) {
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

// uneven says when nearly all links are slow, and so are their own baseline.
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
