package judge

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/compare"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// mostRegressions bounds the findings for a fleet that got slower throughout. The comparison has every change.
const mostRegressions = 100

// regressions has a finding for each place where something got worse, the worst first.
func regressions(run Run, c *compare.Comparison) (findings []record.Finding) {
	index := map[[2]record.Place]int{}
	for _, change := range slices.Concat(c.With(compare.NowWrong), c.With(compare.Regressed)) {
		at := regressed(run, change)
		var key [2]record.Place
		copy(key[:], at)
		if _, seen := index[key]; !seen && len(findings) < mostRegressions {
			index[key] = len(findings)
			findings = append(findings, regression(run, change, at))
		}
		if i, seen := index[key]; seen && len(findings[i].Evidence) < MaxEvidence {
			findings[i].Evidence = append(findings[i].Evidence, run.Describe(*change.New)+": "+worsening(change))
		}
	}
	return findings
}

// regressed returns the places that a change blames. A group's result blames none, being no more its first rank's than the others'.
func regressed(run Run, change compare.Change) []record.Place {
	switch r := change.New; {
	case change.Place != nil:
		return []record.Place{*change.Place}
	case change.Scope == compare.Fleet, !IsNamed(r.At.Host):
		return []record.Place{}
	case r.Peer != nil:
		return []record.Place{r.At, *r.Peer}
	case !run.suites.isGroup(r.Suite):
		return []record.Place{r.At}
	}
	return []record.Place{}
}

// regression starts the finding on one place.
func regression(run Run, change compare.Change, at []record.Place) record.Finding {
	description := run.Describe(*change.New)
	symptom := "wrong result in " + description + ", right before"
	if change.Metric != nil {
		symptom = Versus(*change.Metric, change.After, "in "+description, "was", change.Before)
	}
	subject := cmp.Or(PlaceList(at), change.New.Suite)
	return record.Finding{
		Level: record.Fail, Kind: "regression", At: at, Summary: subject + ": " + symptom, Reproduce: run.Reproduce(*change.New),
		Remedy: "Run it again with nothing else on the machine. If it stays so, start from what differs in the inventory.",
	}
}

// worsening says how a case got worse.
func worsening(change compare.Change) string {
	if change.Metric == nil {
		return change.New.Reason
	}
	return fmt.Sprintf("%s went from %s to %s (%+.1f%%)",
		change.Metric.Name, human.Number(change.Before), human.Number(change.After), 100*change.Share())
}
