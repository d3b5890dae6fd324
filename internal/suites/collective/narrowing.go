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
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/collective/results"
	"ridgeline/internal/suites/collective/results/pairwise"
)

// maxNarrowingRounds is enough for the pairs, their retests, and the halving of a thousand nodes.
const maxNarrowingRounds = 16

// A Narrowing is a suite.Plan that localizes a slow all-reduce. If the main plan's all-reduce over all nodes was slow,
// it repeats that call on subsets of the nodes, round by round, to find the nodes at fault.
type Narrowing struct {
	// Baselines are those of the run that this one retests, if it does.
	Baselines []record.Baseline

	request Request
	sites   []suite.Site
	whole   *job // the main plan's, over all nodes
	call    device.Collective
	// isSlow reports whether the records show the all-reduce of all ranks to be slow, and returns the limit in GB/s that it missed,
	// or 0 if there is none.
	isSlow func(earlier []record.Record, whole *record.Record) (slow bool, limit float64)
	round  int
}

// Narrowing returns the narrowing of the plan's last all-reduce. Call it before the plan runs.
func (p *Plan) Narrowing(sites []suite.Site, isSlow func([]record.Record, *record.Record) (bool, float64)) *Narrowing {
	n := &Narrowing{request: p.job.request, sites: sites, whole: p.job, isSlow: isSlow}
	for _, call := range p.calls {
		if call.Operation == device.AllReduce {
			n.call = call
		}
	}
	return n
}

// Remaining is 0, since the number of rounds depends on the results.
func (*Narrowing) Remaining() int { return 0 }

// Next returns the next round, or nil if the all-reduce was not slow, a round has failed, or nothing is left to narrow.
func (n *Narrowing) Next(earlier []record.Record) []suite.Case {
	hosts := partition.Keys(n.sites, func(s suite.Site) string { return s.Host })
	if len(hosts) < 3 || n.call.Operation == "" {
		return nil
	}
	example := n.whole.record(n.call, n.whole.Ranks, record.OK, "")
	var whole *record.Record
	for i := range earlier {
		r := &earlier[i]
		if r.Suite != example.Suite || r.Impl != example.Impl {
			continue
		}
		sameCall := r.Case == example.Case && maps.Equal(paramTexts(r.Params), paramTexts(example.Params))
		switch {
		case r.Round > 0 && r.Status != record.OK:
			return nil
		case r.Round == 0 && r.Status == record.OK && sameCall:
			whole = r
		default:
			n.round = max(n.round, r.Round)
		}
	}
	if whole == nil || n.round >= maxNarrowingRounds {
		return nil
	}
	slow, limit := n.isSlow(earlier, whole)
	groups := pairwise.AnalyseNarrowing(earlier, example.Impl, n.Baselines).Next(hosts, limit > 0)
	if !slow || groups == nil {
		return nil
	}
	n.round++
	j, err := n.jobOf(groups)
	if err != nil {
		return nil // all these sites have already run together, so this does not happen
	}
	return []suite.Case{narrowingRound{job: j, call: n.call, number: n.round, limit: limit}}
}

func paramTexts(p record.Params) map[string]string {
	texts := map[string]string{}
	for name := range p {
		texts[name] = p.Text(name)
	}
	return texts
}

// jobOf returns a job with a group of ranks for each list of hosts.
func (n *Narrowing) jobOf(groups [][]string) (*job, error) {
	groupOf := map[string]int{}
	for i, group := range groups {
		for _, host := range group {
			groupOf[host] = i + 1
		}
	}
	sites := partition.Filter(n.sites, func(s suite.Site) bool { return groupOf[s.Host] != 0 })
	l, err := n.request.layOut(sites)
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
	rankResults, err := c.job.run(ctx, c.call, c.job.pace(), nil)
	if err != nil {
		return nil, err
	}
	for _, group := range c.job.groups {
		r := c.annotate(c.job.resultRecord(c.call, group, rankResults), group)
		r.Started = started
		if r.Status == record.Wrong {
			r.Ranks = c.job.rankEntries(c.call, group, rankResults, nil)
		} else {
			suite.SetKnown(r, results.LimitBusBW, c.limit)
		}
		records = append(records, r)
	}
	return records, nil
}

func (c narrowingRound) Unfinished(reason string) (records []record.Record) {
	for _, group := range c.job.groups {
		records = append(records, c.annotate(c.job.record(c.call, group, record.Error, reason), group))
	}
	return records
}

// annotate adds the round, the group and its hosts to a record.
func (c narrowingRound) annotate(r record.Record, group []*rank) record.Record {
	var hosts []string
	for _, groupRank := range group {
		hosts = append(hosts, groupRank.At().Host)
	}
	params := c.job.params(c.call, group)
	params.Group = new(group[0].Group)
	r.Params = record.ParamsOf(params)
	r.Round = c.number
	r.Details[record.DetailHosts] = hostlist.Compress(slices.Compact(hosts))
	r.Details[record.DetailCommand] = c.job.placementFlags(len(group))
	return r
}
