package pairwise

import (
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// A Part is a collective that was run on a subset of the nodes, because it was slow on all of them.
type Part struct {
	*record.Record
	Hosts []string
}

// A Narrowing is what the parts of a slow collective have shown.
//
// It starts with pairs and not with halves, since two halves that each hold a bad node look alike.
// Only where every pair is good is the whole halved, and halved again, to find the least part that is slow.
type Narrowing struct {
	*blame.Analysis
	Pairs *blame.PeerGroup
	Parts []Part

	baselineKey record.Baseline
}

// RetestBaseline is the pairs' baseline in the form that a retest of the run inherits.
func (n *Narrowing) RetestBaseline() record.Baseline { return withBaseline(n.baselineKey, n.Pairs) }

// AnalyseNarrowing analyses the runs of one implementation on subsets of the nodes.
// fleet has the baselines that a retest inherits.
func AnalyseNarrowing(records []record.Record, impl string, fleet []record.Baseline) *Narrowing {
	n := &Narrowing{Pairs: new(blame.PeerGroup)}
	for i := range records {
		r := &records[i]
		if r.Suite != SuiteName || r.Impl != impl || r.Status != record.OK || !(Rate(r) > 0) || r.Imported() {
			continue
		}
		hosts := partHosts(r, fleet)
		if len(hosts) >= 2 {
			n.Parts = append(n.Parts, Part{r, hosts})
		}
		if len(hosts) == 2 {
			m := between([2]string{slices.Min(hosts), slices.Max(hosts)}, r)
			m.Score = Rate(r)
			n.Pairs.Measurements = append(n.Pairs.Measurements, m)
			n.Pairs.Tolerance = max(n.Pairs.Tolerance, RankTolerance(r))
			n.Pairs.Threshold = r.Metrics[LimitBusBW]
			n.baselineKey = pairBaselineKey(r)
		}
	}
	useEarlierBaseline(n.Pairs, fleet, n.baselineKey)
	n.Analysis = blame.Analyse(n.Pairs)
	return n
}

// partHosts returns the hosts of a Part, or nil for a record that is none.
// A retest on just two nodes counts as a pair of the run that it repeats.
func partHosts(r *record.Record, fleet []record.Baseline) []string {
	if r.Round > 0 {
		hosts, _ := hostlist.Expand(r.Details[record.DetailHosts]) // a list that does not expand says nothing
		return hosts
	}
	hosts := partition.Keys(r.Ranks, func(rank record.Rank) string { return rank.At.Host })
	if len(hosts) != 2 {
		return nil
	}
	if _, found := record.InheritedBaseline(fleet, pairBaselineKey(r)); !found {
		return nil
	}
	return hosts
}

func pairBaselineKey(r *record.Record) record.Baseline {
	params := record.Params{"nodes": 2}
	for _, name := range []string{"bytes", "ranks", "dtype"} {
		params[name] = r.Params.Text(name)
	}
	return record.Baseline{Suite: r.Suite, Case: r.Case, Impl: r.Impl, Params: params, Metric: record.BusBW}
}

// SlowParts returns the parts of more than two nodes that miss a limit which the pairs meet, and hold no smaller part that is slow.
func (n *Narrowing) SlowParts() []Part {
	var slow []Part
	for _, part := range n.Parts {
		limit := part.Metrics[LimitBusBW]
		if len(part.Hosts) > 2 && Rate(part.Record) < limit && n.Pairs.Baseline.Median >= limit {
			slow = append(slow, part)
		}
	}
	return slices.DeleteFunc(slices.Clone(slow), func(whole Part) bool {
		return slices.ContainsFunc(slow, func(part Part) bool { return isPartOf(part.Hosts, whole.Hosts) })
	})
}

func isPartOf(part, whole []string) bool {
	return len(part) < len(whole) && !slices.ContainsFunc(part, func(host string) bool { return !slices.Contains(whole, host) })
}

// Next returns the parts to run at once, which share no node, or none when all is known.
// missed says that the whole group was under its limit. Without a limit, no part larger than a pair can be called slow.
func (n *Narrowing) Next(hosts []string, missed bool) [][]string {
	r := round{free: map[string]bool{}, tried: map[string]bool{}}
	for _, host := range hosts {
		r.free[host] = true
	}
	for _, part := range n.Parts {
		r.tried[partName(part.Hosts)] = true
	}
	for i, host := range hosts {
		r.addUntried(host, hosts[(i+1)%len(hosts)])
	}
	if r.parts != nil {
		return r.parts
	}
	for _, retest := range n.Retests {
		if retest.OfLink {
			r.add(retest.Suspect.Host, retest.Partner.Host)
			continue
		}
		for _, partner := range hosts {
			if retest.Merit(record.Place{Host: partner}) > blame.Unfit {
				added := r.addUntried(retest.Suspect.Host, partner)
				if added {
					break
				}
			}
		}
	}
	if len(n.Conclusions) > 0 || !missed {
		return r.parts
	}
	slow := n.SlowParts()
	if len(slow) == 0 {
		slow = []Part{{Hosts: hosts}}
	}
	for _, part := range slow {
		if half := len(part.Hosts) / 2; half > 2 {
			r.addUntried(part.Hosts[:half]...)
			r.addUntried(part.Hosts[half:]...)
		}
	}
	return r.parts
}

// A round collects parts that share no node.
type round struct {
	parts       [][]string
	free, tried map[string]bool
}

func partName(hosts []string) string { return hostlist.Compress(slices.Sorted(slices.Values(hosts))) }

// add adds a part to the round, unless one of its hosts is taken. It reports whether it did.
func (r *round) add(hosts ...string) bool {
	if slices.ContainsFunc(hosts, func(host string) bool { return !r.free[host] }) {
		return false
	}
	for _, host := range hosts {
		r.free[host] = false
	}
	r.parts = append(r.parts, hosts)
	return true
}

func (r *round) addUntried(hosts ...string) bool { return !r.tried[partName(hosts)] && r.add(hosts...) }
