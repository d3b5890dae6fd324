package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/collective/results/pairwise"
)

// This file finds slow ranks. After a sweep, each rank exchanges a buffer with a few partners, one at a time.
// Each such exchange is a probe, and a rank that is slow with all of its partners is a straggler.

// stragglers names the ranks that were slow in their probes.
// It leaves out an unconfirmed finding on hosts that the narrowing has since failed.
func stragglers(run judge.Run) []record.Finding {
	var findings []record.Finding
	for _, p := range pairwise.AnalyseProbes(run.Records, run.Expected().Inherited) {
		findings = append(findings, probeFindings(run, p)...)
	}
	if findings == nil {
		return nil
	}
	failed := slices.DeleteFunc(narrowingFindings(run), func(f record.Finding) bool { return f.Level != record.Fail })
	return slices.DeleteFunc(findings, func(f record.Finding) bool {
		return slices.ContainsFunc(failed, func(other record.Finding) bool { return other.Kind == f.Kind && slices.Equal(other.At, f.At) })
	})
}

// rankProbes is the analysis of one job's probes on one kind of link.
type rankProbes struct {
	pairwise.Probes
	run judge.Run
}

func probeFindings(run judge.Run, probes pairwise.Probes) []record.Finding {
	p := rankProbes{probes, run}
	probed := map[string]int{}
	for at := range p.Ranks {
		probed[at.Host]++
	}
	var findings []record.Finding
	for _, ranks := range partition.By(p.OfKind(blame.Device), func(c blame.Conclusion) string { return c.At[0].Host }) {
		if host := ranks[0].At[0].Host; len(ranks) == probed[host] {
			findings = append(findings, p.hostFinding(judge.JoinConclusions(ranks)))
			continue
		}
		for _, c := range ranks {
			findings = append(findings, p.finding(c, blame.Device, judge.Summary(p.devices(c), "%s", p.symptom(c))))
		}
	}
	for _, c := range judge.ConnectedConclusions(p.Analysis, blame.Unresolved) {
		findings = append(findings, p.unresolved(c, probed))
	}
	// Within a node, pairs differ by design: some share a bridge, a switch or a cache.
	if p.BetweenNodes {
		for _, c := range judge.PathConclusions(p.Analysis) {
			summary := judge.PathSummary(p.Ranks[c.At[0]].At, p.Ranks[c.At[1]].At, p.symptom(c))
			findings = append(findings, p.finding(c, blame.Path, summary))
		}
	}
	return findings
}

// unresolved returns the finding for slow ranks among which the probes cannot single one out.
// If they are all the ranks of one host, and the links are within it, it blames that host.
func (p rankProbes) unresolved(c blame.Conclusion, probed map[string]int) record.Finding {
	host := c.At[0].Host
	if !p.BetweenNodes && len(c.At) == probed[host] {
		return p.hostFinding(c)
	}
	return p.finding(c, blame.Unresolved, judge.UnresolvedSummary(p.devices(c), p.symptom(c)))
}

// hostFinding blames the host of a conclusion that names all of its ranks.
func (p rankProbes) hostFinding(c blame.Conclusion) record.Finding {
	at := judge.HostPlaces([]string{c.At[0].Host})
	f := p.finding(c, judge.KindHost, judge.Summary(at, "%s", p.symptom(c)))
	f.At = at
	return f
}

// symptom gives the median of the suspects' slow probes beside the baseline.
func (p rankProbes) symptom(c blame.Conclusion) string {
	var rates []float64
	for _, at := range c.At {
		for _, probe := range p.Ranks[at].Probes {
			rates = append(rates, probe.GBytes)
		}
	}
	// The ends of a slow path are fast with their other partners.
	if slow := partition.Filter(rates, func(rate float64) bool { return rate < p.Group.Baseline.Limit }); slow != nil {
		rates = slow
	}
	context := "between ranks within the node"
	if p.BetweenNodes {
		context = "between ranks across nodes"
	}
	return judge.Versus(record.ByteRateMetric, measure.Median(rates), context, "peers", p.Group.Baseline.Median)
}

func (p rankProbes) rankName(at record.Place) string {
	return fmt.Sprintf("rank %d on %v", p.Ranks[at].Rank, p.Ranks[at].At)
}

func (p rankProbes) devices(c blame.Conclusion) []record.Place {
	return partition.Keys(c.At, func(at record.Place) record.Place { return p.Ranks[at].At })
}

// shouldBeUniform reports whether healthy hardware gives all of a rank's links of this kind one speed.
// Within a node, only a board of GPU modules does.
func (p rankProbes) shouldBeUniform(rank record.Rank) bool {
	return p.BetweenNodes || gpumodel.IsBoardModule(rank.Model)
}

// finding returns the finding for a conclusion.
// It is a failure only if the shortfall is severe, or an earlier run has shown it too.
// Any other must be confirmed by running the collective on subsets of the nodes.
func (p rankProbes) finding(c blame.Conclusion, kind, summary string) record.Finding {
	remedy := "Check the device's links (nvidia-smi nvlink -s, lspci -vv), and what else runs on it. `ridgeline distance` tests each link."
	if p.BetweenNodes {
		remedy = "Check the NIC's speed and error counters, its cable and its switch port. `ridgeline fabric` tests each port."
	}
	uniform := p.shouldBeUniform(p.Ranks[c.At[0]])
	// The scheduler can stall one pair of CPU ranks, but not one rank with each partner in turn.
	mayBeScheduling := p.Example.Impl == record.CPU && c.Kind != blame.Device
	c.Confirmed = c.Confirmed && uniform && !mayBeScheduling && (c.Severe || p.Group.Baseline.Inherited)
	f := judge.FindingOf(c, kind, summary, remedy)
	f.Incomplete = f.Incomplete && uniform
	f.At = p.devices(c)
	f.Reproduce = p.run.Reproduce(*p.Example)
	for _, at := range c.At {
		rank := p.Ranks[at]
		for _, probe := range rank.Probes {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s with rank %d: %.3g GB/s, where healthy pairs reach %.3g",
				p.rankName(at), probe.Partner, probe.GBytes, p.Group.Baseline.Median))
		}
	}
	return f
}
