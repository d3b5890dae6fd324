package render

import (
	"fmt"
	"slices"

	"ridgeline/internal/record"
)

// mostFindings keeps a report of a fleet that is broken throughout readable.
const mostFindings = 100

// worstFirst puts failures before warnings, and otherwise keeps the judge's order. The note is of those that it leaves out.
func (in Input) worstFirst() (findings []record.Finding, note string) {
	findings = slices.SortedStableFunc(slices.Values(in.Findings), record.WorstFirst)
	if len(findings) <= mostFindings {
		return findings, ""
	}
	return findings[:mostFindings], fmt.Sprintf("These are the first %d of %d findings; %s has them all.", mostFindings, len(findings), record.FindingsFile)
}

func findingTone(f record.Finding) tone {
	if f.Level == record.Fail {
		return bad
	}
	return caution
}

func verdictTone(v record.Verdict) tone {
	switch v {
	case record.Passed:
		return good
	case record.Failed:
		return bad
	}
	return caution
}

func blamed(f record.Finding) string { return firstFew(distinct(f.At, placeName)) }

func (in Input) blamedPlaces() map[record.Place]bool {
	blamed := map[record.Place]bool{}
	for _, finding := range in.Findings {
		for _, at := range finding.At {
			blamed[at] = true
		}
	}
	return blamed
}
