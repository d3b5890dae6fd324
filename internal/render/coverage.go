package render

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// tally counts the cases by outcome, so that a verdict never stands without its coverage.
func (in Input) tally() string {
	counts, points := map[record.Status]int{}, 0
	for _, run := range in.Runs {
		for i := range run.Records {
			if r := &run.Records[i]; r.IsCase() {
				counts[r.CountedStatus()]++
			} else if r.Supplied() {
				points++
			}
		}
	}
	return human.Join(", ", human.Plural(counts[record.OK], "case")+" measured", shortfallWords(counts),
		unlessZero(points, human.Plural(points, "unverified point")), unlessZero(len(in.Findings), human.Plural(len(in.Findings), "finding")))
}

func shortfallWords(counts map[record.Status]int) string {
	wrong, failed, skipped := counts[record.Wrong], counts[record.Error], counts[record.Skipped]
	return human.Join(", ", unlessZero(wrong, human.Plural(wrong, "wrong result")),
		unlessZero(failed, fmt.Sprintf("%d did not finish", failed)), unlessZero(skipped, fmt.Sprintf("%d not tested", skipped)))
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
	return slices.ContainsFunc(in.Runs, func(run record.Run) bool { return slices.ContainsFunc(run.Records, unsettled) })
}
