package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// This file checks the links against the thresholds in a CVS config's expected_results.

// An evidenceLines keeps the first few of many lines.
type evidenceLines struct {
	first *record.Record
	lines []string
	count int
}

func (s *evidenceLines) add(r *record.Record, line func() string) {
	s.count++
	if s.count == 1 {
		s.first = r
	}
	if s.count <= judge.MaxEvidence {
		s.lines = append(s.lines, line())
	}
}

func (s evidenceLines) evidence() []string {
	if more := s.count - len(s.lines); more > 0 {
		return append(s.lines, fmt.Sprintf("and %d more", more))
	}
	return s.lines
}

// thresholds fails the results that miss their threshold, and reports the thresholds that match no test.
func (f *linkAnalysis) thresholds() (findings []record.Finding) {
	var misses evidenceLines
	checked := 0
	unmatched := slices.Clone(f.manifest.Expectations.Thresholds)
	for r := range f.links {
		limit, has := r.Threshold()
		if has || r.Status != record.OK {
			unmatched = slices.DeleteFunc(unmatched, func(t record.Threshold) bool { return t.AppliesTo(r) })
		}
		if has {
			checked++
		}
		if r.MissesThreshold() {
			misses.add(r, func() string {
				value, _ := r.LinkValue()
				return fmt.Sprintf("%s, %s: %.6g, where the threshold is %g", route(r), pointName(r), value, limit)
			})
		}
	}
	if misses.count > 0 {
		value, _ := misses.first.LinkValue()
		limit, _ := misses.first.Threshold()
		summary := fmt.Sprintf("%d of %s missed a threshold: %s", misses.count, human.Plural(checked, "result"),
			judge.Versus(metricOf(misses.first), value, "in "+testName(misses.first), "threshold", limit))
		miss := judge.Unplaced(record.Fail, "below-threshold", summary,
			"Repair the parts that the other findings name. If none is named, all links are equally slow: "+
				"check the threshold against the ceiling, then MTU, PFC and ECN, and the number of QPs.")
		miss.Evidence = misses.evidence()
		miss.Reproduce = f.command(misses.first, nil)
		findings = append(findings, miss)
	}
	if len(unmatched) > 0 && len(f.tried) > 0 {
		summary := fmt.Sprintf("expected_results: %s that no test matched, such as %v", human.Plural(len(unmatched), "threshold"), unmatched[0])
		unused := judge.Incomplete("unused-threshold", summary,
			"Add its test, size and QP count to the sweep, or take it out of expected_results. "+
				"A bandwidth threshold is for both directions summed.")
		for _, t := range unmatched {
			unused.Evidence = append(unused.Evidence, fmt.Sprintf("%v: %g", t, t.Limit))
		}
		unused.Reproduce = f.command(nil, nil) + " --plan"
		findings = append(findings, unused)
	}
	return findings
}
