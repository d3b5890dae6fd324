package report

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/partition"
	"ridgeline/internal/report/human"
	"ridgeline/internal/result"
)

// supplied says that a record is the user's claim, and not our measurement.
func supplied(r result.Record) bool { return r.Impl == "user" && r.At == result.Place{} }

func measured(run result.Run) bool {
	return slices.ContainsFunc(run.Records, func(r result.Record) bool { return !supplied(r) })
}

// severalRuns says whether a host's name is too little to tell results apart.
func severalRuns(runs []result.Run) bool { return len(filter(runs, measured)) > 1 }

// tally counts the cases by outcome, so that a verdict never stands without its coverage.
func (in Input) tally() string {
	counts, points := map[result.Status]int{}, 0
	for _, run := range in.Runs {
		for _, r := range run.Records {
			switch {
			case supplied(r):
				points++
			case r.Status == result.OK, r.Status == result.Wrong, r.Status == result.Skipped:
				counts[r.Status]++
			default:
				counts[result.Error]++
			}
		}
	}
	unlessZero := func(n int, text string) string {
		if n == 0 {
			return ""
		}
		return text
	}
	wrong, failed, skipped := counts[result.Wrong], counts[result.Error], counts[result.Skipped]
	return human.Join(", ",
		human.Plural(counts[result.OK], "case")+" measured",
		unlessZero(wrong, human.Plural(wrong, "wrong result")),
		unlessZero(failed, fmt.Sprintf("%d did not finish", failed)),
		unlessZero(skipped, fmt.Sprintf("%d not tested", skipped)),
		unlessZero(points, human.Plural(points, "unverified point")),
		unlessZero(len(in.Findings), human.Plural(len(in.Findings), "finding")))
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

// A gap is the cases that gave no figure for one reason.
type gap struct{ What, Why string }

func (in Input) gaps() (gaps []gap) {
	several := severalRuns(in.Runs)
	for _, run := range in.Runs {
		missing := filter(run.Records, func(r result.Record) bool { return r.Status != result.OK && r.Status != result.Wrong })
		for _, group := range partition.By(missing, func(r result.Record) [2]string { return [2]string{string(r.Status), r.Reason} }) {
			places := distinct(group, func(r result.Record) string { return placeName(r.At) })
			what := human.Join(": ", firstFew(places), firstFew(distinct(group, caseName)))
			if len(group) > 1 {
				what += " (" + human.Plural(len(group), "case") + ")"
			}
			if group[0].Status != result.Skipped {
				what += ", did not finish"
			}
			if several {
				what += around(", in ", run.Name, "")
			}
			gaps = append(gaps, gap{what, group[0].Reason})
		}
	}
	return gaps
}

// wholeDevice is the case of a record that stands for everything on a device.
const wholeDevice = "device"

func caseName(r result.Record) string {
	if r.Case == wholeDevice && r.Suite == result.Collective {
		return "collectives"
	} else if r.Case == wholeDevice {
		return "the whole device"
	}
	return human.Join(" ", r.Case, r.Params.Text("dtype"), r.Impl)
}

func firstFew(names []string) string {
	const few = 6
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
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

// worstFirst puts failures before warnings, and otherwise keeps the judge's order.
func (in Input) worstFirst() []result.Finding {
	return append(filter(in.Findings, func(f result.Finding) bool { return f.Level == result.Fail }),
		filter(in.Findings, func(f result.Finding) bool { return f.Level != result.Fail })...)
}

func findingTone(f result.Finding) tone {
	if f.Level == result.Fail {
		return bad
	}
	return caution
}

func blamed(f result.Finding) string { return strings.Join(distinct(f.At, placeName), ", ") }
