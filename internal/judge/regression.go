package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/compare"
	"ridgeline/internal/human"
	"ridgeline/internal/result"
)

// mostRegressions bounds the findings for a fleet that got slower throughout. The comparison has every change.
const mostRegressions = 100

// regressions has a finding for each place where something got worse, the worst first.
func regressions(c *compare.Comparison) (findings []result.Finding) {
	index := map[[2]result.Place]int{}
	for _, change := range slices.Concat(c.With(compare.NowWrong), c.With(compare.Regressed)) {
		at := regressed(change)
		var key [2]result.Place
		copy(key[:], at)
		if _, seen := index[key]; !seen && len(findings) < mostRegressions {
			index[key] = len(findings)
			findings = append(findings, regression(c, change, at))
		}
		if i, seen := index[key]; seen && len(findings[i].Evidence) < maxEvidence {
			findings[i].Evidence = append(findings[i].Evidence, describe(*change.New)+": "+worsening(change))
		}
	}
	return findings
}

// regressed blames no place for a group's figure, which is no more its first rank's than the others'.
func regressed(change compare.Change) []result.Place {
	switch r := change.New; {
	case change.Place != nil:
		return []result.Place{*change.Place}
	case change.Scope == compare.Fleet, r.At.Host == "", r.At.Host == result.Unknown:
	case r.Peer != nil:
		return []result.Place{r.At, *r.Peer}
	case r.Suite != result.Collective && r.Suite != result.MoE:
		return []result.Place{r.At}
	}
	return []result.Place{}
}

func regression(c *compare.Comparison, change compare.Change, at []result.Place) result.Finding {
	summary := "slower than before, beyond noise and the tolerance"
	if change.Outcome == compare.NowWrong {
		summary = "a result is wrong that was not before"
	}
	if len(at) > 0 {
		summary = placeList(at) + ": " + summary
	}
	return result.Finding{
		Level: result.Fail, Kind: "regression", At: at, Summary: summary, Reproduce: reproduce(c.New, *change.New),
		Remedy: "Run it again with nothing else on the machine. If it stays so, start from what differs in the inventory.",
	}
}

func worsening(change compare.Change) string {
	if change.Metric == nil {
		return change.New.Reason
	}
	return fmt.Sprintf("%s went from %s to %s (%+.1f%%)", change.Metric.Name, human.Figure(change.Before), human.Figure(change.After), 100*change.Share())
}
