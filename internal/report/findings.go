package report

import (
	"fmt"
	"slices"

	"ridgeline/internal/result"
)

// mostFindings keeps a report of a fleet that is broken throughout readable.
const mostFindings = 100

// worstFirst puts failures before warnings, and otherwise keeps the judge's order. The note is of those that it leaves out.
func (in Input) worstFirst() (findings []result.Finding, note string) {
	findings = slices.SortedStableFunc(slices.Values(in.Findings), result.WorstFirst)
	if len(findings) <= mostFindings {
		return findings, ""
	}
	return findings[:mostFindings], fmt.Sprintf("These are the first %d of %d findings; %s has them all.", mostFindings, len(findings), result.FindingsFile)
}

func findingTone(f result.Finding) tone {
	if f.Level == result.Fail {
		return bad
	}
	return caution
}

func verdictTone(v result.Verdict) tone {
	switch v {
	case result.Passed:
		return good
	case result.Failed:
		return bad
	}
	return caution
}

func blamed(f result.Finding) string { return firstFew(distinct(f.At, placeName)) }

func (in Input) blamedPlaces() map[result.Place]bool {
	blamed := map[result.Place]bool{}
	for _, finding := range in.Findings {
		for _, at := range finding.At {
			blamed[at] = true
		}
	}
	return blamed
}
