// Package judge draws findings from records. It is pure, so a stored run can be judged again.
package judge

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"ridgeline/internal/result"
)

// maxEvidence keeps a finding readable when every case is affected.
const maxEvidence = 8

// Judge returns failures before warnings.
func Judge(run result.Run) []result.Finding {
	judges := append(each(rules, func(r rule) func(result.Run) []result.Finding { return r.apply }),
		oddNodes, outliers, unmetExpectations, narrowed, stragglers, fabricFindings, logFindings, moeFindings, distanceFindings, burnInFindings)
	findings := sideBySide(run, judges...)
	slices.SortStableFunc(findings, func(a, b result.Finding) int { return cmp.Compare(a.Level, b.Level) })
	for i, f := range findings {
		if more := len(f.Evidence) - maxEvidence; more > 1 {
			findings[i].Evidence = append(f.Evidence[:maxEvidence], fmt.Sprintf("and %d more", more))
		}
	}
	return findings
}

// sideBySide keeps the judges' order. Each reads every record, and a fleet has a million.
func sideBySide[T any](subject T, judges ...func(T) []result.Finding) []result.Finding {
	parts := make([][]result.Finding, len(judges))
	var all sync.WaitGroup
	for i, judge := range judges {
		all.Go(func() { parts[i] = judge(subject) })
	}
	all.Wait()
	return slices.Concat(parts...)
}

// Verdict never passes a run that tested nothing, or did not finish.
func Verdict(runs []result.Run, findings []result.Finding) result.Verdict {
	if slices.ContainsFunc(findings, func(f result.Finding) bool { return f.Level == result.Fail }) {
		return result.Failed
	}
	if slices.ContainsFunc(findings, func(f result.Finding) bool { return f.Incomplete }) {
		return result.Incomplete
	}
	for _, run := range runs {
		has := func(status result.Status) bool {
			return slices.ContainsFunc(run.Records, func(r result.Record) bool { return r.Status == status })
		}
		if has(result.Error) || slices.ContainsFunc(run.Records, func(r result.Record) bool { return r.Untrue() }) ||
			!has(result.OK) || run.CutShort() {
			return result.Incomplete
		}
	}
	return result.Passed
}
