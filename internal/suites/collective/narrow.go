package collective

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/pairwise"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// maxNarrowingRounds is enough for the pairs, their retests, and the halving of a thousand nodes.
const maxNarrowingRounds = 16

// A Narrowing is a suite that follows a Plan. If that one's all-reduce was slow, it runs it again among fewer and fewer nodes.
type Narrowing struct {
	// Baselines are those of the run that this one retests, if it does.
	Baselines []record.Baseline

	request Request
	sites   []suite.Site
	whole   *job
	call    device.Collective
	// doubt says whether the records show the whole to be slow, and gives the GB/s that it missed, if there is such a limit.
	doubt func(sofar []record.Record, whole *record.Record) (slow bool, limit float64)
	round int
}

// Narrowing must be asked for before the plan runs.
func (p *Plan) Narrowing(sites []suite.Site, doubt func([]record.Record, *record.Record) (bool, float64)) *Narrowing {
	n := &Narrowing{request: p.job.request, sites: sites, whole: p.job, doubt: doubt}
	for _, call := range p.calls {
		if call.Operation == device.AllReduce {
			n.call = call
		}
	}
	return n
}

// Remaining is 0, since nobody knows yet whether it will have anything to do.
func (*Narrowing) Remaining() int { return 0 }

// Next returns a round at a time.
func (n *Narrowing) Next(sofar []record.Record) []suite.Case {
	hosts := partition.Keys(n.sites, func(s suite.Site) string { return s.Host })
	if len(hosts) < 3 || n.call.Operation == "" {
		return nil
	}
	example := n.whole.record(n.call, n.whole.Ranks, record.OK, "")
	var whole *record.Record
	for i := range sofar {
		switch r := &sofar[i]; {
		case r.Suite != example.Suite || r.Impl != example.Impl:
		case r.Round > 0 && r.Status != record.OK:
			return nil
		case r.Round == 0 && r.Status == record.OK && r.Case == example.Case &&
			maps.Equal(paramTexts(r.Params), paramTexts(example.Params)):
			whole = r
		default:
			n.round = max(n.round, r.Round)
		}
	}
	if whole == nil || n.round >= maxNarrowingRounds {
		return nil
	}
	slow, limit := n.doubt(sofar, whole)
	groups := pairwise.AnalyseNarrowing(sofar, example.Impl, n.Baselines).Next(hosts, limit > 0)
	if !slow || groups == nil {
		return nil
	}
	n.round++
	j, err := n.jobOf(groups)
	if err != nil {
		return nil // a part of what has run cannot lack anything
	}
	return []suite.Case{narrowingRound{j, n.call, n.round, limit}}
}

func paramTexts(p record.Params) map[string]string {
	texts := map[string]string{}
	for name := range p {
		texts[name] = p.Text(name)
	}
	return texts
}

func (n *Narrowing) jobOf(groups [][]string) (*job, error) {
	groupOf := map[string]int{}
	for i, group := range groups {
		for _, host := range group {
			groupOf[host] = i + 1
		}
	}
	l, err := n.request.layOut(slices.DeleteFunc(slices.Clone(n.sites), func(s suite.Site) bool { return groupOf[s.Host] == 0 }))
	if err != nil {
		return nil, err
	}
	l.splitBy(func(r *rank) int { return groupOf[r.At().Host] })
	return &job{layout: l, request: n.request, largest: n.call.Bytes}, nil
}

// A narrowingRound is one call in every group at once, by a job of its own.
type narrowingRound struct {
	job    *job
	call   device.Collective
	number int
	limit  float64
}

func (c narrowingRound) At() record.Place { return Case{job: c.job}.At() }

func (c narrowingRound) Title() string {
	return fmt.Sprintf("narrowing a slow %s, round %d", c.call.Operation, c.number)
}

func (c narrowingRound) Run(ctx context.Context, _ *cluster.Pool) (records []record.Record, err error) {
	// The next round's workers have the same names.
	defer c.job.Stop()
	started := time.Now().UTC().Truncate(time.Millisecond)
	reports, err := c.job.run(ctx, c.call, c.job.request.Pace, nil)
	for i := 0; i < len(c.job.groups) && err == nil; i++ {
		r := c.mark(c.job.measured(c.call, c.job.groups[i], reports), c.job.groups[i])
		if r.Started = started; r.Status == record.Wrong {
			r.Ranks = c.job.roll(c.call, c.job.groups[i], reports, nil)
		} else {
			suite.SetKnown(r, record.LimitBusBW, c.limit)
		}
		records = append(records, r)
	}
	return records, err
}

func (c narrowingRound) Unfinished(reason string) (records []record.Record) {
	for _, group := range c.job.groups {
		records = append(records, c.mark(c.job.record(c.call, group, record.Error, reason), group))
	}
	return records
}

func (c narrowingRound) mark(r record.Record, group []*rank) record.Record {
	var hosts []string
	for _, member := range group {
		hosts = append(hosts, member.At().Host)
	}
	r.Round, r.Params["group"], r.Details[record.DetailHosts] = c.number, group[0].Group, hostlist.Compress(slices.Compact(hosts))
	r.Details[record.DetailCommand] = c.job.flags(len(group))
	return r
}
