package report

import (
	"fmt"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/result"
)

// A gap is the cases that gave no figure for one reason.
type gap struct{ What, Why, Remedy string }

// mostGaps bounds a run's links, and apart from them the rest, so that neither crowds the other out.
const mostGaps = 20

// A shortfall gathers a gap.
type shortfall struct {
	first         *result.Record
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
			gaps = append(gaps, gap{s.what() + where, brief(s.first.Problem()), s.first.Details[result.DetailRemedy]})
		}
		if others > 0 {
			gaps = append(gaps, gap{What: human.Plural(others, "more case") + where, Why: "for other reasons, which " + result.JournalFile + " gives"})
		}
	}
	return gaps
}

func shortfalls(records []result.Record) (groups []*shortfall, others int) {
	byReason, kinds := map[[2]string]*shortfall{}, map[bool]int{}
	for i := range records {
		r := &records[i]
		if r.Status == result.OK || r.Status == result.Wrong || quotesKernelLog(r) {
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

// quotesKernelLog is true of a record that is evidence, and no case.
func quotesKernelLog(r *result.Record) bool {
	return r.Case == result.KernelLog && r.Status != result.Skipped
}

// neverStarted is true of what was left out, and of a node or port that was found unfit to test.
func neverStarted(r *result.Record) bool {
	return r.Status == result.Skipped || r.Suite == result.Fabric && r.Peer == nil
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
	if !neverStarted(s.first) {
		what += ", did not finish"
	}
	return what
}

// mostSampled is how many of a gap's records are named before the rest are only counted.
const mostSampled = 20_000

// A sample is distinct names, in the order they came.
type sample struct {
	names []string
	seen  map[string]bool
}

func (s *sample) add(name string) {
	if s.seen == nil {
		s.seen = map[string]bool{"": true}
	}
	if !s.seen[name] {
		s.seen[name], s.names = true, append(s.names, name)
	}
}

// wholeDevice is the case of a record that stands for everything on a device.
const wholeDevice = "device"

func caseName(r result.Record) string {
	switch {
	case r.Case == wholeDevice && r.Suite == result.Collective:
		return "collectives"
	case r.Case == wholeDevice && r.Suite == result.Fabric:
		return "the fabric"
	case r.Case == wholeDevice && r.Suite == result.GroupedGEMM:
		return "grouped GEMM"
	case r.Case == wholeDevice && r.Suite == result.MoE:
		return "MoE dispatch and combine"
	case r.Case == wholeDevice && r.Suite == result.Distance:
		return "the distance ladder"
	case r.Case == wholeDevice:
		return "the whole device"
	case r.Case == result.KernelLog:
		return "kernel log"
	case r.Suite == result.Fabric:
		return r.Case
	case r.Suite == result.Distance:
		return stepName(r)
	case r.Suite == result.GroupedGEMM:
		return "grouped " + contenderName(r)
	}
	return human.Join(" ", r.Case, r.Params.Text("dtype"), r.Impl)
}

const few = 6

func firstFew(names []string) string { return human.FirstFew(names, few) }

func andMore(n int) string { return unlessZero(max(n, 0), fmt.Sprintf(" and %d more", n)) }

func unlessZero(n int, text string) string {
	if n == 0 {
		return ""
	}
	return text
}
