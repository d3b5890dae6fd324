package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/device"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/pairwise"
	"ridgeline/internal/record"
)

// SlowCollective says whether a whole group's record is worth narrowing down: it missed its expectation, which is then
// the limit, or its ranks' probes found some of them slow.
func slowCollective(run record.Run, whole *record.Record) (slow bool, limit float64) {
	subject := newCensus(run).subjectOf(whole).Subject()
	for _, norm := range run.Expected().Figures {
		if norm.Metric == record.BusBW && norm.Subject() == subject && missedBy(norm, whole) {
			return true, norm.Limit
		}
	}
	for _, p := range pairwise.AnalyseProbes(run.Records, run.Expected().Inherited) {
		if p.Example.Impl == whole.Impl && len(probeFindings(run, p)) > 0 {
			return true, 0
		}
	}
	return false, 0
}

func narrowings(run record.Run) []*pairwise.Narrowing {
	return each([]string{"nccl", device.CPU}, func(impl string) *pairwise.Narrowing {
		return pairwise.AnalyseNarrowing(run.Records, impl, run.Expected().Inherited)
	})
}

// narrowed says what splitting a slow collective has found.
func narrowed(run record.Run) []record.Finding {
	var findings []record.Finding
	for _, n := range narrowings(run) {
		own := slowNarrowedPairs(run, n)
		for _, part := range n.SlowParts() {
			f := incomplete(blame.Unresolved,
				fmt.Sprintf("%s is slow on %s, and on no smaller part of them", part.Case, hostlist.Compress(part.Hosts)),
				"Check the switches that join these nodes, and their uplinks.")
			f.At = hostPlaces(part.Hosts)
			own = append(own, withParts(f, run, n, part.Record))
		}
		if len(own) == 0 && len(n.Parts) > 0 && n.Parts[0].Metrics[record.LimitBusBW] > 0 {
			own = append(own, noSlowPart(n))
		}
		findings = append(findings, own...)
	}
	return findings
}

func slowNarrowedPairs(run record.Run, n *pairwise.Narrowing) []record.Finding {
	var findings []record.Finding
	add := func(c blame.Conclusion, kind, format, remedy string) {
		summary := fmt.Sprintf(format, hostlist.Compress(each(c.At, hostOf)), c.Slow[0].Case)
		findings = append(findings, withParts(concluded(c, kind, summary, remedy), run, n, c.Slow...))
	}
	for _, c := range perPart(n.Analysis, blame.Device) {
		add(c, kindHost, "%s slows %s with every partner, each of which is fast with others",
			"Check its NICs, their cables and switch ports, and its GPUs' own links. `ridgeline fabric` tests them one at a time.")
	}
	for _, c := range everyPath(n.Analysis) {
		add(c, blame.Path, "%[2]s is slow on %[1]s together, though each is fast with others",
			"Trace the route between them, and check the error counters of the switches on it.")
	}
	for _, c := range connected(n.Analysis, blame.Unresolved) {
		add(c, blame.Unresolved, "%s may be what slows %s: too few healthy nodes were left to tell",
			"Run `ridgeline fabric` on these nodes and two healthy ones.")
	}
	for _, c := range perPart(n.Analysis, blame.Intermittent) {
		add(c, blame.Intermittent, "%[2]s on %[1]s was over ten times slower in one round than in another",
			"Run `ridgeline fabric` on these nodes and two healthy ones, and look for a link that flaps.")
	}
	return findings
}

// withParts adds the evidence and the command.
func withParts(f record.Finding, run record.Run, n *pairwise.Narrowing, slow ...*record.Record) record.Finding {
	f.Reproduce = reproduceOnWholeGroup(run, *slow[0])
	for _, part := range n.Parts {
		if slices.Contains(slow, part.Record) {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s on %s: %s, where healthy pairs reach %s",
				part.Case, hostlist.Compress(part.Hosts),
				inUnit(record.BusBW, part.Metrics[record.BusBW]), inUnit(record.BusBW, n.Pairs.Baseline.Median)))
		}
	}
	return f
}

// noSlowPart explains a missed expectation, which has its own failure.
func noSlowPart(n *pairwise.Narrowing) record.Finding {
	first := n.Parts[0]
	limit := first.Metrics[record.LimitBusBW]
	f := incomplete("no-slow-part", first.Case+" is slow only on all the nodes together",
		"Check the uplinks of the switches, congestion control, and adaptive routing.")
	if n.Pairs.Baseline.Median < limit {
		f.Summary = first.Case + " is slow on every pair of nodes alike"
		f.Remedy = "Look for what they all share: NCCL's settings, the driver, or the NICs' firmware."
	}
	f.Evidence = []string{fmt.Sprintf("%d smaller groups were tried; pairs reach %s, and the limit is %s",
		len(n.Parts), inUnit(record.BusBW, n.Pairs.Baseline.Median), inUnit(record.BusBW, limit))}
	return f
}
