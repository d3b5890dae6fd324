package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// SlowCollective says whether a whole group's record is worth narrowing down: it missed its expectation, which is then
// the limit, or its ranks' probes found some of them slow.
func SlowCollective(run result.Run, whole *result.Record) (slow bool, limit float64) {
	subject := newCensus(run).subjectOf(whole).Subject()
	for _, norm := range run.Expected().Figures {
		if norm.Metric == result.BusBW && norm.Subject() == subject && missedBy(norm, whole) {
			return true, norm.Limit
		}
	}
	run.Records = slices.DeleteFunc(only(run, result.Collective).Records, func(r result.Record) bool { return r.Impl != whole.Impl })
	return len(stragglers(run)) > 0, 0
}

// narrowed says what splitting a slow collective has found.
func narrowed(run result.Run) (findings []result.Finding) {
	for _, impl := range []string{"nccl", op.CPU} {
		split := blame.NewSplit(run.Records, impl)
		suspicions := split.Suspicions()
		for _, suspect := range suspicions {
			findings = append(findings, slowPart(run, split, suspect))
		}
		if len(split.Groups) > 0 && len(suspicions) == 0 && split.Groups[0].Metrics[result.LimitBusBW] > 0 {
			findings = append(findings, noSlowPart(split))
		}
	}
	return findings
}

func slowPart(run result.Run, split *blame.Split, suspect blame.Suspicion) result.Finding {
	hosts, first := hostlist.Compress(suspect.Hosts), suspect.Slow[0]
	f := result.Finding{
		Level: result.Warn, Kind: blame.Unresolved, At: each(suspect.Hosts, func(host string) result.Place { return result.Place{Host: host} }),
		Summary: fmt.Sprintf("%s may be what slows %s: too few sound nodes were left to try it with", hosts, first.Case),
		Remedy:  "Run `ridgeline fabric` on these nodes and two sound ones.", Reproduce: reproduce(run, *first.Record),
		Evidence: each(suspect.Slow, func(g blame.Group) string {
			return fmt.Sprintf("%s on %s: %s, where other pairs reach %s",
				g.Case, hostlist.Compress(g.Hosts), inUnit(result.BusBW, g.Metrics[result.BusBW]), inUnit(result.BusBW, split.Usual))
		}),
	}
	switch n := len(suspect.Hosts); {
	case n == 1 && suspect.Firm:
		f.Level, f.Kind, f.Summary = result.Fail, kindHost, fmt.Sprintf("%s slows %s with every partner, each of which is quick with others", hosts, first.Case)
		f.Remedy = "Check its NICs, their cables and switch ports, and its GPUs' own links. `ridgeline fabric` tests them one at a time."
	case n == 2 && suspect.Firm:
		f.Level, f.Kind, f.Summary = result.Fail, blame.Path, fmt.Sprintf("%s is slow on %s together, though each is quick with others", first.Case, hosts)
		f.Remedy = "Trace the route between them, and check the error counters of the switches on it."
	case n > 2:
		f.Summary = fmt.Sprintf("%s is slow on %s, and on no smaller part of them", first.Case, hosts)
		f.Remedy = "Check the switches that join these nodes, and their uplinks."
	}
	return f
}

func noSlowPart(split *blame.Split) result.Finding {
	first := split.Groups[0]
	f := unplaced(result.Warn, "no-slow-part", fmt.Sprintf("%s is slow only on all the nodes together", first.Case),
		"Check the uplinks of the switches, congestion control, and adaptive routing.")
	if split.Usual < first.Metrics[result.LimitBusBW] {
		f.Summary, f.Remedy = fmt.Sprintf("%s is slow on every pair of nodes alike", first.Case), "Look for what they all share: NCCL's settings, the driver, or the NICs' firmware."
	}
	f.Evidence = []string{fmt.Sprintf("%d smaller groups were tried; pairs reach %s, and the limit is %s",
		len(split.Groups), inUnit(result.BusBW, split.Usual), inUnit(result.BusBW, first.Metrics[result.LimitBusBW]))}
	return f
}
