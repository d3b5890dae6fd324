package judge

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// damagedRun says that records have been lost since they were written.
func damagedRun(run Run) []record.Finding {
	f := Incomplete("damaged-run", "the run's files: damaged, so results may be missing",
		"Copy the run's folder again, or repeat the run.")
	f.Evidence = run.Damage
	if m := run.Manifest; m != nil && !run.Unfinished() && len(run.Records) < m.Records {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s has %d of the %d records that the run wrote",
			record.JournalFile, len(run.Records), m.Records))
	}
	if f.Evidence == nil {
		return nil
	}
	return []record.Finding{f}
}

// invalidRecords reports the records that are marked ok, and have a measurement that cannot be true.
func invalidRecords(run Run) []record.Finding {
	var evidence []string
	var first *record.Record
	count := 0
	affected := map[record.Place]bool{}
	f := Incomplete("impossible-figure", "", "Read the raw output of these cases, and measure them again.")
	for i := range run.Records {
		r := &run.Records[i]
		why := run.suite(r.Suite).Invalid(r)
		if why == "" {
			continue
		}
		if count == 0 {
			first = r
		}
		count++
		if count <= MaxEvidence {
			evidence = append(evidence, fmt.Sprintf("%v, %s: %s", r.At, run.Describe(*r), why))
		}
		for _, at := range participants(r) {
			if !affected[at] {
				affected[at] = true
				f.Affects = append(f.Affects, at)
			}
		}
	}
	if count == 0 {
		return nil
	}
	f.Summary = Summary(f.Affects, "%s marked ok with an impossible value", human.Plural(count, "record"))
	f.Evidence = evidence
	f.Reproduce = run.Reproduce(*first)
	return []record.Finding{f}
}
