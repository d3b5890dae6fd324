package render

import (
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// A gap is the cases that gave no figure for one reason.
type gap struct{ What, Why, Remedy string }

// mostGaps bounds a run's links, and apart from them the rest, so that neither crowds the other out.
const mostGaps = 20

// A shortfall gathers a gap.
type shortfall struct {
	first         *record.Record
	count         int
	places, cases sample
}

func (in Input) gaps() (gaps []gap) {
	several := severalRuns(in.Runs)
	for _, run := range in.Runs {
		where := ""
		if several {
			where = around(", in ", run.Name, "")
		}
		groups, others := shortfalls(run.Records)
		for _, s := range groups {
			gaps = append(gaps, gap{s.what() + where, brief(s.first.Problem()), s.first.Details[record.DetailRemedy]})
		}
		if others > 0 {
			gaps = append(gaps, gap{What: human.Plural(others, "more case") + where, Why: "for other reasons, which " + record.JournalFile + " gives"})
		}
	}
	return gaps
}

func shortfalls(records []record.Record) (groups []*shortfall, others int) {
	byReason, kinds := map[[2]string]*shortfall{}, map[bool]int{}
	for i := range records {
		r := &records[i]
		if r.Status == record.OK || r.Status == record.Wrong || r.QuotesKernelLog() {
			continue
		}
		reason := [2]string{string(r.Status), r.Reason}
		s := byReason[reason]
		if s == nil && kinds[r.OnLink()] == mostGaps {
			others++
			continue
		} else if s == nil {
			s = &shortfall{first: r}
			byReason[reason], groups = s, append(groups, s)
			kinds[r.OnLink()]++
		}
		if s.count++; s.count <= mostSampled {
			s.places.add(route(*r))
			s.cases.add(caseName(*r))
		}
	}
	return groups, others
}

func (s *shortfall) what() string {
	places := s.places.names
	what := firstFew(places)
	if s.count > mostSampled && len(places) > few {
		what = strings.Join(places[:few], ", ") + " and others"
	}
	what = human.Join(": ", what, firstFew(s.cases.names))
	if s.count > 1 {
		what += " (" + human.Plural(s.count, "case") + ")"
	}
	if s.first.CountedStatus() != record.Skipped {
		what += ", did not finish"
	}
	return what
}

// mostSampled is how many of a gap's records are named before the rest are only counted.
const mostSampled = 20_000
