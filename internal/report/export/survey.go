// Package export writes a judged run for other programs: CI servers, Prometheus, benchstat, Slurm, spreadsheets, and a vendor's inbox.
package export

import (
	"cmp"
	"maps"
	"slices"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/judge"
	"ridgeline/internal/report"
	"ridgeline/internal/result"
)

// A state is a host in one word. A later one outweighs an earlier.
type state int

const (
	untested state = iota
	passed
	warned
	incomplete
	// suspect is a host that a failure names along with others, or without settling that it is at fault.
	suspect
	failed
)

var stateNames = []string{"untested", "passed", "warned", "incomplete", "suspect", "failed"}

func (s state) String() string { return stateNames[s] }

type health struct {
	state state
	why   string
}

// A gap is the cases of one suite that gave no figure for one reason.
type gap struct {
	suite, reason string
	status        result.Status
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
	hosts  map[string]health
	suites []string
	cases  map[outcome]int
	gaps   []*gap

	gapsByReason map[cause]*gap
	reasons      map[outcome]int
	// groups has the host lists that have been marked, which are long and repeat.
	groups map[string]state
}

type outcome struct {
	suite  string
	status result.Status
}

type cause struct {
	outcome
	text string
}

func surveyOf(in report.Input) *survey {
	s := &survey{
		hosts: map[string]health{}, cases: map[outcome]int{},
		gapsByReason: map[cause]*gap{}, reasons: map[outcome]int{}, groups: map[string]state{},
	}
	for _, f := range in.Findings {
		level := warned
		if _, alone := judge.Culprit(f); alone {
			level = failed
		} else if f.Level == result.Fail {
			level = suspect
		}
		for _, at := range f.At {
			s.mark(at.Host, level, f.Summary)
		}
	}
	for _, run := range in.Runs {
		for i := range run.Records {
			s.add(&run.Records[i], run.CutShort())
		}
		for _, node := range run.Inventory() {
			s.mark(node.Host, untested, "nothing was measured on it")
		}
	}
	return s
}

func (s *survey) mark(host string, level state, why string) {
	if old, known := s.hosts[host]; isNamed(host) && (!known || level > old.state) {
		s.hosts[host] = health{level, why}
	}
}

func isNamed(host string) bool { return host != "" && host != result.Unknown }

func (s *survey) add(r *result.Record, cutShort bool) {
	// Neither a user's own point nor a quotation of the kernel's log is a case.
	if r.Supplied() || r.QuotesKernelLog() {
		return
	}
	if !slices.Contains(s.suites, r.Suite) {
		s.suites = append(s.suites, r.Suite)
	}
	kind := outcome{r.Suite, r.Standing()}
	if r.IsCase() {
		s.cases[kind]++
	}
	switch {
	case r.Status == result.Skipped:
		s.addGap(kind, r)
		s.markMembers(r, untested, r.Reason)
	case r.Status == result.Error:
		s.addGap(kind, r)
		// A link that a bad node broke says nothing against its other end.
		if r.Peer == nil || s.hosts[r.At.Host].state != failed && s.hosts[r.Peer.Host].state != failed {
			s.markMembers(r, incomplete, r.Reason)
		}
	case r.Status == result.Wrong:
		s.markMembers(r, suspect, r.Reason)
	case r.Untrue():
		s.markMembers(r, incomplete, r.Impossible())
	case cutShort:
		s.markMembers(r, incomplete, "the run did not finish")
	default:
		s.markMembers(r, passed, "")
	}
}

// markMembers marks every host that took part in a case.
func (s *survey) markMembers(r *result.Record, level state, why string) {
	if s.mark(r.At.Host, level, why); r.Peer != nil {
		s.mark(r.Peer.Host, level, why)
	}
	for _, rank := range r.Ranks {
		s.mark(rank.At.Host, level, why)
	}
	list := r.Details[result.DetailHosts]
	if old, known := s.groups[list]; list != "" && (!known || level > old) {
		s.groups[list] = level
		hosts, _ := hostlist.Expand(list) // a list that does not expand says nothing
		for _, host := range hosts {
			s.mark(host, level, why)
		}
	}
}

func (s *survey) addGap(kind outcome, r *result.Record) {
	key := cause{kind, cmp.Or(r.Reason, "no reason was given")}
	if s.gapsByReason[key] == nil && s.reasons[kind] >= mostGaps {
		key.text = "for other reasons, which " + result.JournalFile + " gives"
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

func route(r *result.Record) string {
	if r.Peer != nil {
		return r.At.String() + " -> " + r.Peer.String()
	}
	return cmp.Or(r.At.String(), "an unnamed host")
}

// hostNames puts the worst first.
func (s *survey) hostNames() []string {
	return slices.SortedFunc(maps.Keys(s.hosts), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.hosts[b].state, s.hosts[a].state), cmp.Compare(a, b))
	})
}
