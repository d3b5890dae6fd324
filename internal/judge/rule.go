package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/record"
)

// A Rule is a check that looks at one record at a time. All its violations in one place make one finding.
type Rule struct {
	Level record.Level
	// Incomplete is for a warning that keeps the run from passing.
	Incomplete bool
	Kind       string
	// Violation says what is wrong with a record, or returns "".
	Violation func(*record.Record) string
	// Symptom words a place's violations for the summary. If the rule blames no place, it gives the whole summary.
	Symptom       func(Violations) string
	BlamesNoPlace bool
	Remedy        string
}

// Violations sums up the records of one place that break a Rule.
type Violations struct {
	Count int
	// First is the first such record. Case describes it, and Text is what Violation said of it.
	First      *record.Record
	Case, Text string
}

// WrongSymptom is the symptom of results that failed verification.
func WrongSymptom(v Violations) string {
	if v.Count == 1 {
		return "1 wrong result in " + v.Case
	}
	return fmt.Sprintf("%d wrong results, the first in %s", v.Count, v.Case)
}

// BusySymptom is the symptom of a device that another process was using. The violation's text is the record's record.DetailBusy.
func BusySymptom(v Violations) string {
	return "busy, " + strings.TrimPrefix(v.Text, v.First.At.Device+" was busy: ")
}

// wrongResults fails each place whose result failed verification.
func wrongResults(run Run) []record.Finding {
	return Rule{
		Level: record.Fail,
		Kind:  "wrong-result",
		Violation: func(r *record.Record) string {
			// Results on links, and a group's on pairs of hosts, are judged together by their suite, to tell a part from its partners.
			if r.Status != record.Wrong || r.Peer != nil && (run.suites.isGroup(r.Suite) || run.suites.isPairs(r.Suite)) {
				return ""
			}
			if matches(run.suite(r.Suite).FindsOwnCulprit, r) {
				return ""
			}
			return cmp.Or(r.Reason, "failed verification")
		},
		Symptom: WrongSymptom,
		Remedy: "Run it again, here and on a device like it. If only this one is wrong, take it out of service; " +
			"if all give the same wrong result, suspect the driver, the library or Ridgeline's kernel.",
	}.Apply(run)
}

// BusyGPUs returns the check that a suite's results were not timed beside someone else's work on their GPU.
func BusyGPUs(suite string) Check {
	find := func(run Run) []record.Finding {
		return Rule{
			Level: record.Warn, Incomplete: true, Kind: "busy",
			Violation: func(r *record.Record) string {
				if r.Suite != suite || !run.IsGPU(r.At.Device) {
					return ""
				}
				return r.Details[record.DetailBusy]
			},
			Symptom: BusySymptom,
			Remedy:  BusyRemedy,
		}.Apply(run)
	}
	return Check{Order: OrderInventory, Find: find}
}

// Apply returns the findings for all the records of a run.
func (rule Rule) Apply(run Run) []record.Finding {
	var findings []record.Finding
	// violations has an entry for each finding.
	var violations []Violations
	index := map[string]int{}
	for i := range run.Records {
		r := &run.Records[i]
		// A run may have a million records of links, and their suite has its own rules for them.
		if run.suites.isPairs(r.Suite) && r.Status != record.Wrong {
			continue
		}
		text := rule.Violation(r)
		if text == "" {
			continue
		}
		at := []record.Place{}
		if !rule.BlamesNoPlace {
			at = Blamed(*r)
		}
		key := fmt.Sprintf("%q", at)
		if _, seen := index[key]; !seen {
			index[key] = len(findings)
			findings = append(findings, record.Finding{Level: rule.Level, Kind: rule.Kind, At: at, Remedy: rule.Remedy, Reproduce: run.Reproduce(*r)})
			violations = append(violations, Violations{First: r, Case: run.Describe(*r), Text: text})
		}
		violations[index[key]].Count++
		f := &findings[index[key]]
		f.Evidence = append(f.Evidence, run.Describe(*r)+": "+text)
	}
	for i, f := range findings {
		f.Summary = Summary(f.At, "%s", rule.Symptom(violations[i]))
		if rule.Incomplete {
			f = AsIncomplete(f, rule.Kind)
		}
		findings[i] = f
	}
	return findings
}

// Blamed returns the places that a bad record points at: the ranks that hold something wrong, or else its own place or places.
func Blamed(r record.Record) (at []record.Place) {
	someWrong := slices.ContainsFunc(r.Ranks, func(rank record.Rank) bool { return rank.WrongElements > 0 })
	seen := map[record.Place]bool{}
	for _, rank := range r.Ranks {
		if (rank.WrongElements > 0 || rank.Dissents && !someWrong) && !seen[rank.At] {
			seen[rank.At] = true
			at = append(at, rank.At)
		}
	}
	switch {
	case at != nil:
		return at
	case r.Peer != nil:
		return []record.Place{r.At, *r.Peer}
	}
	// A log does not say which of its group's ranks went wrong, and its first is no likelier than the rest.
	if hosts, _ := hostlist.Expand(r.HostList()); len(hosts) > 1 || len(hosts) == 1 && r.Imported() {
		return Map(hosts, func(host string) record.Place { return record.Place{Host: host} })
	}
	return []record.Place{r.At}
}
