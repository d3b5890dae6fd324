// Package judge draws findings from records. It is pure, so a stored run can be judged again.
package judge

import (
	"fmt"
	"slices"
	"sync"

	"ridgeline/internal/record"
)

// maxEvidence keeps a finding readable when every case is affected.
const maxEvidence = 8

// Findings returns failures, then what makes the run incomplete, then warnings.
func allFindings(run record.Run) []record.Finding {
	findings := faults(run)
	findings = slices.Concat(findings, damagedRun(run), untested(run, findings))
	slices.SortStableFunc(findings, record.WorstFirst)
	for i, f := range findings {
		if more := len(f.Evidence) - maxEvidence; more > 1 {
			findings[i].Evidence = append(f.Evidence[:maxEvidence], fmt.Sprintf("and %d more", more))
		}
	}
	return findings
}

// faults are what the records and the inventory show, as opposed to what is missing from them. Any part of a run has its own.
func faults(run record.Run) []record.Finding {
	judges := each(rules, func(r rule) func(record.Run) []record.Finding { return r.apply })
	judges = append(judges, inventoryFindings, belowTheory, outliers, throttling, aboveCeiling, invalidRecords, unmetExpectations,
		narrowed, stragglers, fabricFindings, logFindings, moeFindings, distanceFindings, burnInFindings)
	return sideBySide(run, judges...)
}

// sideBySide keeps the judges' order. Each reads every record, and a fleet has a million.
func sideBySide[T any](subject T, judges ...func(T) []record.Finding) []record.Finding {
	parts := make([][]record.Finding, len(judges))
	var all sync.WaitGroup
	for i, judge := range judges {
		all.Go(func() { parts[i] = judge(subject) })
	}
	all.Wait()
	return slices.Concat(parts...)
}
