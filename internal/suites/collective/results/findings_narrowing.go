package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/collective/results/pairwise"
)

// This file draws findings from a narrowing: a slow all-reduce that was run again on subsets of its nodes, called parts, to find the
// nodes at fault.

// needsNarrowing reports whether a whole group's record is worth narrowing down: it missed its expectation, which is then
// the limit, or its ranks' probes found some of them slow.
func needsNarrowing(run judge.Run, whole *record.Record) (slow bool, limit float64) {
	subject := whole.BaselineOn(judge.NewFleet(run).Models[whole.At]).Subject()
	for _, baseline := range run.Expected().Baselines {
		if baseline.Metric == record.BusBW && baseline.Subject() == subject && judge.Misses(whole, record.BusBandwidthMetric, baseline.Limit) {
			return true, baseline.Limit
		}
	}
	for _, p := range pairwise.AnalyseProbes(run.Records, run.Expected().Inherited) {
		if p.Example.Impl == whole.Impl && len(probeFindings(run, p)) > 0 {
			return true, 0
		}
	}
	return false, 0
}

func narrowings(run judge.Run) []*pairwise.Narrowing {
	return judge.Map([]string{"nccl", record.CPU}, func(impl string) *pairwise.Narrowing {
		return pairwise.AnalyseNarrowing(run.Records, impl, run.Expected().Inherited)
	})
}

// narrowingFindings says what splitting a slow collective has found.
func narrowingFindings(run judge.Run) []record.Finding {
	var findings []record.Finding
	for _, n := range narrowings(run) {
		own := slowNarrowedPairs(run, n)
		for _, part := range n.SlowParts() {
			hosts := judge.HostPlaces(part.Hosts)
			symptom := judge.Versus(record.BusBandwidthMetric, pairwise.Rate(part.Record), "in "+part.Case, "limit", part.Metrics[LimitBusBW])
			f := judge.Incomplete(blame.Unresolved, judge.Summary(hosts, "%s; no subset of them is slow", symptom),
				"Check the switches that join these nodes, and their uplinks.")
			f.At = hosts
			own = append(own, withParts(f, run, n, part.Record))
		}
		if len(own) == 0 && len(n.Parts) > 0 && n.Parts[0].Metrics[LimitBusBW] > 0 {
			own = append(own, noSlowPart(n))
		}
		findings = append(findings, own...)
	}
	return findings
}

func slowNarrowedPairs(run judge.Run, n *pairwise.Narrowing) []record.Finding {
	var findings []record.Finding
	add := func(c blame.Conclusion, kind, summary, remedy string) {
		findings = append(findings, withParts(judge.FindingOf(c, kind, summary, remedy), run, n, c.Slow...))
	}
	for _, c := range judge.ConclusionsByPart(n.Analysis, blame.Device) {
		add(c, judge.KindHost, judge.Summary(c.At, "%s", slowSymptom(c)),
			"Check its NICs, their cables and switch ports, and its GPUs' own links. `ridgeline fabric` tests them one at a time.")
	}
	for _, c := range judge.PathConclusions(n.Analysis) {
		add(c, blame.Path, judge.PathSummary(c.At[0], c.At[1], slowSymptom(c)),
			"Trace the route between them, and check the error counters of the switches on it.")
	}
	for _, c := range judge.ConnectedConclusions(n.Analysis, blame.Unresolved) {
		add(c, blame.Unresolved, judge.UnresolvedSummary(c.At, slowSymptom(c)),
			"Run `ridgeline fabric` on these nodes and two healthy ones.")
	}
	for _, c := range judge.ConclusionsByPart(n.Analysis, blame.Intermittent) {
		add(c, blame.Intermittent, judge.Summary(c.At, "%s, and fine in another round", slowSymptom(c)),
			"Run `ridgeline fabric` on these nodes and two healthy ones, and look for a link that flaps.")
	}
	return findings
}

// withParts completes a finding with the rates of the slow parts as evidence, and the command that repeats the whole group.
func withParts(f record.Finding, run judge.Run, n *pairwise.Narrowing, slow ...*record.Record) record.Finding {
	f.Reproduce = reproduceOnWholeGroup(run, *slow[0])
	for _, part := range n.Parts {
		if slices.Contains(slow, part.Record) {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s on %s: %s, where healthy pairs reach %s",
				part.Case, hostlist.Compress(part.Hosts),
				record.BusBandwidthMetric.Format(part.Metrics[record.BusBW]), record.BusBandwidthMetric.Format(n.Pairs.Baseline.Median)))
		}
	}
	return f
}

// noSlowPart returns the finding for a group that missed its expectation, though no part of it stands out.
// The miss itself fails separately.
func noSlowPart(n *pairwise.Narrowing) record.Finding {
	first := n.Parts[0]
	limit := first.Metrics[LimitBusBW]
	summary := first.Case + ": " + judge.Versus(record.BusBandwidthMetric, n.Pairs.Baseline.Median, "on pairs of nodes", "limit", limit)
	f := judge.Incomplete("no-slow-part", summary+"; only all the nodes together are slow",
		"Check the uplinks of the switches, congestion control, and adaptive routing.")
	if n.Pairs.Baseline.Median < limit {
		f.Summary = summary + "; every pair is slow"
		f.Remedy = "Look for what they all share: NCCL's settings, the driver, or the NICs' firmware."
	}
	f.Evidence = []string{fmt.Sprintf("%d smaller groups were tried; pairs reach %s, and the limit is %s",
		len(n.Parts), record.BusBandwidthMetric.Format(n.Pairs.Baseline.Median), record.BusBandwidthMetric.Format(limit))}
	return f
}
