// Package export writes a judged run for other programs: CI servers, Prometheus, benchstat, Slurm, spreadsheets, and a vendor's inbox.
package export

import (
	"cmp"
	"maps"
	"slices"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

// A gap is the cases of one suite that gave no figure for one reason.
type gap struct {
	suite, reason string
	status        record.Status
	cases         int
	// places are the first few.
	places []string
}

// The bounds keep a fleet that is broken throughout to a sensible size.
const (
	mostGaps      = 100 // of each status, in each suite
	mostGapPlaces = 20
)

// A survey sums the runs up by host and by suite.
type survey struct {
	hosts  judge.HostVerdicts
	suites []string
	cases  map[outcome]int
	gaps   []*gap

	gapsByReason map[cause]*gap
	reasons      map[outcome]int
}

type outcome struct {
	suite  string
	status record.Status
}

type cause struct {
	outcome
	text string
}

func surveyOf(in render.Input) *survey {
	s := &survey{
		hosts: in.Judge.Hosts(in.Runs, in.Findings), cases: map[outcome]int{},
		gapsByReason: map[cause]*gap{}, reasons: map[outcome]int{},
	}
	for _, run := range in.Runs {
		for i := range run.Records {
			s.add(&run.Records[i])
		}
	}
	return s
}

func (s *survey) add(r *record.Record) {
	// Neither a user's own point nor a quotation of the kernel's log is a case.
	if r.Supplied() || r.QuotesKernelLog() {
		return
	}
	if !slices.Contains(s.suites, r.Suite) {
		s.suites = append(s.suites, r.Suite)
	}
	kind := outcome{r.Suite, r.CountedStatus()}
	if r.IsCase() {
		s.cases[kind]++
	}
	if r.Status == record.Skipped || r.Status == record.Error {
		s.addGap(kind, r)
	}
}

func (s *survey) addGap(kind outcome, r *record.Record) {
	key := cause{kind, cmp.Or(r.Reason, "no reason was given")}
	if s.gapsByReason[key] == nil && s.reasons[kind] >= mostGaps {
		key.text = "for other reasons, which " + record.JournalFile + " gives"
	}
	g := s.gapsByReason[key]
	if g == nil {
		g = &gap{suite: r.Suite, status: kind.status, reason: key.text}
		s.gapsByReason[key], s.gaps = g, append(s.gaps, g)
		s.reasons[kind]++
	}
	if g.cases++; len(g.places) < mostGapPlaces {
		if place := r.Case + " on " + route(r); !slices.Contains(g.places, place) {
			g.places = append(g.places, place)
		}
	}
}

func route(r *record.Record) string {
	if r.Peer != nil {
		return r.At.String() + " -> " + r.Peer.String()
	}
	return cmp.Or(r.At.String(), "an unnamed host")
}

// hostNames puts the worst first.
func (s *survey) hostNames() []string {
	return slices.SortedFunc(maps.Keys(s.hosts), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.hosts[b].State, s.hosts[a].State), cmp.Compare(a, b))
	})
}
