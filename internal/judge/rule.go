package judge

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/record"
)

// A rule looks at one record at a time. All that it objects to in one place make one finding.
type rule struct {
	level record.Level
	// incomplete is for a warning that keeps the run from passing.
	incomplete bool
	kind       string
	// objection returns "" for a record that is fine.
	objection func(*record.Record) string
	// summary follows the name of the place, unless the rule blames none.
	summary       string
	blamesNoPlace bool
	remedy        string
}

var rules = []rule{wrongResult, belowThreshold, beyondPhysics, socketsOnRDMA}

var wrongResult = rule{
	level: record.Fail, kind: "wrong-result",
	objection: func(r *record.Record) string {
		// The logs of pairs are judged together, to tell a host from its partners.
		if r.Status != record.Wrong || r.OnPair() {
			return ""
		}
		return cmp.Or(r.Reason, "failed verification")
	},
	summary: "computed a wrong result",
	remedy: "Run it again, here and on a device like it. If only this one is wrong, take it out of service; " +
		"if all are wrong alike, suspect the driver, the library or Ridgeline's kernel.",
}

func (rule rule) apply(run record.Run) []record.Finding {
	var findings []record.Finding
	index := map[string]int{}
	for i := range run.Records {
		// Links come by the million, and have rules of their own.
		if run.Records[i].Suite == record.Fabric && run.Records[i].Status != record.Wrong {
			continue
		}
		objection := rule.objection(&run.Records[i])
		if objection == "" {
			continue
		}
		r := run.Records[i]
		at, summary := []record.Place{}, rule.summary
		if !rule.blamesNoPlace {
			at = blamed(r)
			summary = fmt.Sprintf("%v %s", at[0], rule.summary)
		}
		if len(at) > 1 && r.Peer == nil {
			summary = fmt.Sprintf("%v and %d more %s", at[0], len(at)-1, rule.summary)
		}
		key := fmt.Sprintf("%q", at)
		if _, seen := index[key]; !seen {
			index[key] = len(findings)
			findings = append(findings, record.Finding{
				Level: rule.level, Kind: rule.kind, At: at, Summary: summary, Remedy: rule.remedy, Reproduce: reproduce(run, r),
			})
		}
		f := &findings[index[key]]
		f.Evidence = append(f.Evidence, describe(r)+": "+objection)
	}
	for i := 0; rule.incomplete && i < len(findings); i++ {
		findings[i] = asIncomplete(findings[i], rule.kind)
	}
	return findings
}

// blamed is the ranks that hold something wrong, and otherwise the record's own place or places.
func blamed(r record.Record) (at []record.Place) {
	someWrong := slices.ContainsFunc(r.Ranks, func(rank record.Rank) bool { return rank.WrongElements > 0 })
	seen := map[record.Place]bool{}
	for _, rank := range r.Ranks {
		if (rank.WrongElements > 0 || rank.Dissents && !someWrong) && !seen[rank.At] {
			seen[rank.At], at = true, append(at, rank.At)
		}
	}
	switch {
	case at != nil:
		return at
	case r.Peer != nil:
		return []record.Place{r.At, *r.Peer}
	}
	// A log does not say which of its group's ranks went wrong, and its first is no likelier than the rest.
	if hosts, _ := hostlist.Expand(r.Details[record.DetailHosts]); len(hosts) > 1 || len(hosts) == 1 && r.Imported() {
		return each(hosts, func(host string) record.Place { return record.Place{Host: host} })
	}
	return []record.Place{r.At}
}
