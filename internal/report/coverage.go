package report

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/result"
)

// supplied says that a record is the user's claim, and not our measurement.
func supplied(r result.Record) bool { return r.Impl == "user" && r.At == result.Place{} }

func measured(run result.Run) bool {
	return slices.ContainsFunc(run.Records, func(r result.Record) bool { return !supplied(r) })
}

// severalRuns says whether a host's name is too little to tell results apart.
func severalRuns(runs []result.Run) bool { return len(filter(runs, measured)) > 1 }

// standingOfCase is how a record counts. Evidence, and a part of a longer case, are no cases.
func standingOfCase(r *result.Record) (status result.Status, isCase bool) {
	switch {
	case supplied(*r), quotesKernelLog(r), r.Suite == result.BurnIn && r.Case == result.Window:
		return "", false
	case neverStarted(r):
		return result.Skipped, true
	case r.Status == result.OK, r.Status == result.Wrong:
		return r.Status, true
	}
	return result.Error, true
}

// tally counts the cases by outcome, so that a verdict never stands without its coverage.
func (in Input) tally() string {
	counts, points := map[result.Status]int{}, 0
	for _, run := range in.Runs {
		for i := range run.Records {
			if status, isCase := standingOfCase(&run.Records[i]); isCase {
				counts[status]++
			} else if supplied(run.Records[i]) {
				points++
			}
		}
	}
	return human.Join(", ", human.Plural(counts[result.OK], "case")+" measured", shortfallWords(counts),
		unlessZero(points, human.Plural(points, "unverified point")), unlessZero(len(in.Findings), human.Plural(len(in.Findings), "finding")))
}

func shortfallWords(counts map[result.Status]int) string {
	wrong, failed, skipped := counts[result.Wrong], counts[result.Error], counts[result.Skipped]
	return human.Join(", ", unlessZero(wrong, human.Plural(wrong, "wrong result")),
		unlessZero(failed, fmt.Sprintf("%d did not finish", failed)), unlessZero(skipped, fmt.Sprintf("%d not tested", skipped)))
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

func (in Input) warnings() (warnings []string) {
	for _, run := range in.Runs {
		for _, warning := range run.Warnings {
			if len(in.Runs) > 1 && !strings.Contains(warning, run.Name) {
				warning = run.Name + ": " + warning
			}
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func (in Input) anyUnsettled() bool {
	return slices.ContainsFunc(in.Runs, func(run result.Run) bool { return slices.ContainsFunc(run.Records, unsettled) })
}

// mostFindings keeps a report of a fleet that is broken throughout readable.
const mostFindings = 100

// worstFirst puts failures before warnings, and otherwise keeps the judge's order. The note is of those that it leaves out.
func (in Input) worstFirst() (findings []result.Finding, note string) {
	findings = append(filter(in.Findings, func(f result.Finding) bool { return f.Level == result.Fail }),
		filter(in.Findings, func(f result.Finding) bool { return f.Level != result.Fail })...)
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

func blamed(f result.Finding) string { return firstFew(distinct(f.At, placeName)) }
