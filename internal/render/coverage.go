package render

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Coverage is what the runs tested and what they did not. Every format takes its counts and gaps from it.
type Coverage struct {
	// Suites names those that the runs measured or tried to, in the order of their first records.
	Suites []string
	runs   []*runCoverage
	// suppliedPoints counts the user's own points, which are not cases.
	suppliedPoints int
	// counts has each suite's cases, over all the runs.
	counts map[string]statusCounts
}

// statusCounts counts cases by their record.CountedStatus.
type statusCounts map[record.Status]int

// runCoverage is one run's part of the Coverage.
type runCoverage struct {
	run record.Run
	// hosts are all that the run knows of, and lost those that could not be reached.
	hosts  view.NameSet
	lost   map[string]bool
	suites []*suiteCoverage
	// missing are the records that were skipped or did not finish.
	missing []*record.Record
}

// suiteCoverage is how much of one run's nodes a suite has results for.
type suiteCoverage struct {
	*view.Suite
	counts statusCounts
	// hosts and devices are those with a result, right or wrong.
	hosts   map[string]bool
	devices map[record.Place]bool
	// nodes and ranks are the size of the largest group. They are kept because a group's records need not name its members.
	nodes, ranks int64
	// incomplete are the hosts with a case that has no result, and leftOut those of them that had been found bad.
	incomplete, leftOut map[string]bool
}

// Coverage works out what the runs tested, in one pass over their records.
func (in Input) Coverage() *Coverage {
	c := &Coverage{counts: map[string]statusCounts{}}
	for _, run := range in.coveredRuns() {
		own := newRunCoverage(run, in.Suites)
		for i := range run.Records {
			c.add(own, &run.Records[i], in.Suites)
		}
		c.runs = append(c.runs, own)
	}
	return c
}

// Cases counts a suite's cases of one status.
func (c *Coverage) Cases(suite string, status record.Status) int { return c.counts[suite][status] }

func newRunCoverage(run record.Run, suites view.Suites) *runCoverage {
	c := &runCoverage{run: run, lost: map[string]bool{}}
	// `ridgeline run` answers for every suite, even one that has no record.
	if run.Manifest.Subcommand() == "run" {
		for i := range suites {
			if !suites[i].OutsideRun {
				c.suite(&suites[i])
			}
		}
	}
	for _, node := range run.Inventory() {
		c.hosts.Add(node.Host)
	}
	return c
}

func (c *Coverage) add(run *runCoverage, r *record.Record, suites view.Suites) {
	if r.Supplied() {
		c.suppliedPoints++
		return
	}
	if r.QuotesKernelLog() {
		return
	}
	if c.counts[r.Suite] == nil {
		c.counts[r.Suite] = statusCounts{}
		c.Suites = append(c.Suites, r.Suite)
	}
	if !hasResult(r.Status) {
		run.missing = append(run.missing, r)
	}
	if !suites.IsCase(r) {
		return
	}
	c.counts[r.Suite][r.CountedStatus()]++
	run.hosts.Add(r.At.Host)
	if r.Case == record.Unreachable {
		run.lost[r.At.Host] = true
		return
	}
	if r.Peer != nil {
		run.hosts.Add(r.Peer.Host)
	}
	run.suite(suites.Find(r.Suite)).add(r)
}

func hasResult(status record.Status) bool { return status == record.OK || status == record.Wrong }

// suite finds or starts a suite's coverage.
func (c *runCoverage) suite(suite *view.Suite) *suiteCoverage {
	for _, s := range c.suites {
		if s.Name == suite.Name {
			return s
		}
	}
	s := &suiteCoverage{
		Suite:      suite,
		counts:     statusCounts{},
		hosts:      map[string]bool{},
		devices:    map[record.Place]bool{},
		incomplete: map[string]bool{},
		leftOut:    map[string]bool{},
	}
	c.suites = append(c.suites, s)
	return s
}

func (s *suiteCoverage) add(r *record.Record) {
	status := r.CountedStatus()
	s.counts[status]++
	if !hasResult(status) {
		s.incomplete[r.At.Host] = true
		if r.Details[record.DetailFoundBad] != "" {
			s.leftOut[r.At.Host] = true
		}
		return
	}
	s.addDevice(r.At)
	if r.Peer != nil {
		s.addDevice(*r.Peer)
	}
	if s.Scope == record.Group {
		s.nodes = max(s.nodes, view.IntParam(*r, record.ParamNodes))
		s.ranks = max(s.ranks, view.IntParam(*r, record.ParamRanks))
		for _, rank := range r.Ranks {
			s.hosts[rank.At.Host] = true
		}
	}
}

func (s *suiteCoverage) addDevice(at record.Place) {
	s.hosts[at.Host] = true
	s.devices[at] = true
}

// tally counts the cases by outcome, so that a verdict never stands without its coverage.
func (c *Coverage) tally(findings int) string {
	total := statusCounts{}
	for _, counts := range c.counts {
		for status, n := range counts {
			total[status] += n
		}
	}
	return human.Join(", ",
		human.Plural(total[record.OK], "case")+" measured",
		total.problems(),
		pluralUnlessZero(c.suppliedPoints, "unverified point"),
		pluralUnlessZero(findings, "finding"))
}

// Tally counts the cases of one suite as their records arrive. The zero Tally is empty.
type Tally struct{ counts statusCounts }

// Add counts a record that is a case.
func (t *Tally) Add(r *record.Record) {
	if t.counts == nil {
		t.counts = statusCounts{}
	}
	t.counts[r.CountedStatus()]++
}

func (t Tally) String() string {
	return human.Join(", ", human.Plural(t.counts[record.OK], "case")+" measured", t.counts.problems())
}

// problems counts the cases that are not ok. It is "" if there are none.
func (c statusCounts) problems() string {
	return human.Join(", ",
		pluralUnlessZero(c[record.Wrong], "wrong result"),
		view.UnlessZero(c[record.Error], fmt.Sprintf("%d did not finish", c[record.Error])),
		view.UnlessZero(c[record.Skipped], fmt.Sprintf("%d not tested", c[record.Skipped])))
}

func pluralUnlessZero(n int, noun string) string { return view.UnlessZero(n, human.Plural(n, noun)) }
