// Package linkpeers sorts the records of links into the peer groups that package blame analyses. A peer group is the results that
// should all be alike. Screening is the first pass, in which many pairs run at once, and a retest measures some links again. A score
// is a link's result in a form where higher is better. A rail is the same port of every node, and a link's ceiling is the most that
// its hardware could carry.
package linkpeers

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/switches"
)

// A point is one test at one message size and QP count, on rails of one class.
type point struct {
	test, impl string
	bytes, qps int64
	// class is the commonest ceiling of the rail, so that a node's slower rails are compared among themselves.
	class float64
}

type linkKey struct {
	point
	bothWays       bool
	memory, labels string
}

// A LinkGroup is the fabric's records of one test, size and direction, on rails of one class.
type LinkGroup struct {
	blame.PeerGroup
	// Example is its best screening record.
	Example *record.Record

	key linkKey
	// fromHost has the retests from host memory, of a group that uses the GPUs'.
	fromHost []blame.Measurement
}

// IsLatency reports whether lower values are better.
func (g *LinkGroup) IsLatency() bool { return record.IsLatency(g.key.test) }

// Median is the baseline in the test's own unit. It is 0 where no link carried traffic.
func (g *LinkGroup) Median() float64 { return g.convert(g.Baseline.Median) }

// Limit is the worst value that is not slow, in the test's own unit.
func (g *LinkGroup) Limit() float64 { return g.convert(g.Baseline.Limit) }

// RetestBaseline returns the group's baseline as it is stored for a later run with --retest. Its Model is the class of the rails.
func (g *LinkGroup) RetestBaseline() record.Baseline {
	r := g.Example
	baseline := record.Baseline{
		Suite: r.Suite, Case: r.Case, Impl: r.Impl, Params: r.Params, Labels: r.Labels,
		Metric: record.GBits, Median: g.Median(), Limit: g.Limit(),
	}
	if g.IsLatency() {
		baseline.Metric = record.LatencyAvg
	}
	if g.key.class > 0 {
		baseline.Model = fmt.Sprintf("%g Gbit/s", g.key.class)
	}
	return baseline
}

// convert turns a value into a score, or a score into a value.
func (g *LinkGroup) convert(value float64) float64 {
	if g.IsLatency() && value > 0 {
		return 1 / value
	}
	return value
}

// UsesGPUMemory reports whether a retest from host memory could tell the GPU's path from the link.
func (g *LinkGroup) UsesGPUMemory() bool {
	return g.key.memory != "" && g.key.memory != record.HostMemory
}

// FromHost returns a faulty port's best retest from host memory, or nil, and whether that was good.
func (g *LinkGroup) FromHost(c blame.Conclusion) (record *record.Record, good bool) {
	var best *blame.Measurement
	for i, m := range g.fromHost {
		sent := *m.From == c.At[0] && !c.OnlyReceiving
		received := *m.To == c.At[0] && !c.OnlySending
		if (sent || received) && (best == nil || m.Score > best.Score) {
			best = &g.fromHost[i]
		}
	}
	if best == nil {
		return nil, false
	}
	return best.Record, !best.Failed && best.Score >= g.Baseline.Limit
}

// Links is the analysis of a run's fabric records.
type Links struct {
	*blame.Analysis
	// Groups start with the run's main bandwidth point, if it has one.
	Groups []*LinkGroup
	// Screening is the attempt that measured every link. Later ones are retests.
	Screening int
	// Load is nil for a run that measured no bandwidth.
	Load *Load
	Tree *switches.Tree

	byPeers map[*blame.PeerGroup]*LinkGroup
}

// Group returns the LinkGroup of the peers that a conclusion or a retest refers to.
func (l *Links) Group(peers *blame.PeerGroup) *LinkGroup { return l.byPeers[peers] }

// An Input is what the analysis needs beside the records.
type Input struct {
	Expected record.Expectations
	// Nodes are the inventory, in the order in which they were listed. It may be empty.
	Nodes []record.Node
	// InProgress says that more retests can still be run.
	InProgress bool
}

// InputOf returns the input of a stored run. One that was cut short counts as in progress.
func InputOf(run record.Run) Input {
	return Input{Expected: run.Expected(), Nodes: run.Inventory(), InProgress: run.Unfinished() && !run.Manifest.Started.IsZero()}
}

// AnalyseLinks groups the records of links, ignoring all others, and finds the slow parts.
func AnalyseLinks(records []record.Record, in Input) *Links {
	l := new(Index).AnalyseLoad(records, in)
	l.FindSlowParts()
	return l
}

// AnalyseLoad groups the records of links, and finds what the switches slow. The result has no Analysis until FindSlowParts is
// called. The records must start with those of the index's last call.
func (x *Index) AnalyseLoad(records []record.Record, in Input) *Links {
	expected := in.Expected
	x.update(records)
	groups, repeats, retested := x.groupLinks(records)
	l := &Links{
		Groups:    groups,
		Screening: x.screeningAttempt(),
		Tree:      switches.NewTree(expected.Leaves),
		byPeers:   map[*blame.PeerGroup]*LinkGroup{},
	}
	for _, g := range groups {
		g.Retestable = retested || in.InProgress
		g.Tolerance = cmp.Or(expected.Tolerance, blame.DefaultTolerance)
		if g.IsLatency() {
			g.Tolerance = blame.LatencyTolerance
		}
		if threshold, gated := g.Example.Threshold(); gated {
			g.Threshold = g.convert(threshold)
		}
		if baseline, found := record.InheritedBaseline(expected.Inherited, g.RetestBaseline()); found {
			g.Inherited = blame.Baseline{Median: g.convert(baseline.Median), Limit: g.convert(baseline.Limit)}
		}
		l.byPeers[&g.PeerGroup] = g
	}
	if main := mainGroup(groups); main != nil {
		l.Load = newLoad(main, repeats, x.ports.values, in, l.Tree)
	}
	return l
}

// FindSlowParts sets the Analysis, from the measurements that the switches do not explain. It must be called only once.
func (l *Links) FindSlowParts() {
	var peers []*blame.PeerGroup
	for _, g := range l.Groups {
		if g.IsLatency() {
			g.allowForHops(l.Tree)
		}
		if l.Load != nil && g != l.Load.Group {
			l.Load.discountOther(g)
		}
		peers = append(peers, &g.PeerGroup)
	}
	l.Analysis = blame.Analyse(peers...)
}

// addRetest adds a retest to the group. In a bidirectional group a one-way rate counts double:
// a healthy link always reaches half of the sum.
func (g *LinkGroup) addRetest(m blame.Measurement, memory string) {
	if m.BothWays && !g.key.bothWays {
		return
	}
	if g.key.bothWays && !m.BothWays {
		m.Score *= 2
	}
	switch memory {
	case g.key.memory:
		g.Measurements = append(g.Measurements, m)
	case record.HostMemory:
		g.fromHost = append(g.fromHost, m)
	}
}

// orderBySweep sorts the groups so that those which show a fault best come first: bandwidth before latency, one-way before summed, and
// the largest size of a bandwidth or the smallest of a latency. It then links each group to the next size of the same test.
func orderBySweep(groups []*LinkGroup) {
	rank := func(g *LinkGroup) (kind int, size int64) {
		switch {
		case g.IsLatency():
			return 2, g.key.bytes
		case g.key.bothWays:
			return 1, -g.key.bytes
		}
		return 0, -g.key.bytes
	}
	slices.SortStableFunc(groups, func(a, b *LinkGroup) int {
		kindA, sizeA := rank(a)
		kindB, sizeB := rank(b)
		return cmp.Or(cmp.Compare(kindA, kindB), cmp.Compare(sizeA, sizeB))
	})
	previous := map[linkKey]*LinkGroup{}
	for _, g := range groups {
		sweep := g.key
		sweep.bytes = 0
		if before := previous[sweep]; before != nil {
			before.NextSize = &g.PeerGroup
			g.Secondary = true
		}
		previous[sweep] = g
	}
}
