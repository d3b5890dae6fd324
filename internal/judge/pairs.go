package judge

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/pairwise"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// Under latencyBound bytes a call's time is mostly latency, which differs far more between sound pairs than bandwidth does.
const latencyBound = 1 << 20

var underMinimum = rule{
	level: result.Fail, kind: "below-threshold", blamesNoPlace: true,
	objection: func(r *result.Record) string {
		if mean := r.Details[result.DetailUnderMinimum]; mean != "" {
			return fmt.Sprintf("the sweep's mean of %s GB/s is marked FAILED in %s", mean, r.Details[result.DetailImportedFrom])
		}
		return ""
	},
	summary: "a collective's bus bandwidth is under NCCL_TESTS_MIN_BW",
	remedy:  "That limit is on the mean over all sizes, so check first that the sweep is the one that it was set for.",
}

// pairs is the judge's view of collectives that ran between two hosts at a time.
type pairs struct {
	// origins has the record behind each link that the analysis was given.
	origins map[*result.Record]*result.Record
	series  []pairwise.Series
	*blame.Analysis
}

// logFindings are those that only other tools' logs give rise to.
func logFindings(run result.Run) []result.Finding {
	findings := underMinimum.apply(run)
	p := pairs{origins: map[*result.Record]*result.Record{}, series: pairwise.All(run.Records)}
	var links []result.Record
	var origins []*result.Record
	for i, s := range p.series {
		test := fmt.Sprint(i)
		if s.Bytes < latencyBound {
			test += "_lat"
		}
		for _, r := range s.Records {
			links, origins = append(links, asLink(r, test)), append(origins, r)
		}
	}
	for i := range links {
		p.origins[&links[i]] = origins[i]
	}
	p.Analysis = blame.Analyse(links, run.Expected().Tolerance, false)
	return append(findings, p.culprits()...)
}

var bothWays = result.Params{"bidirectional": true}

// asLink stands a host for a port. The analysis only compares figures, so their unit is nothing to it.
func asLink(r *result.Record, test string) result.Record {
	rate := pairwise.Rate(r)
	return result.Record{
		Suite: result.Fabric, Case: test, Params: bothWays, Status: r.Status, At: result.Place{Host: r.At.Host}, Peer: &result.Place{Host: r.Peer.Host},
		Metrics: map[string]float64{result.GBits: rate, result.LatencyAvg: 1 / rate},
	}
}

func (p pairs) culprits() (findings []result.Finding) {
	for _, c := range p.OfKind(blame.Device) {
		findings = append(findings, p.finding(c, kindHost, fmt.Sprintf("%v %s with partners that are fine elsewhere", c.At[0], p.ailment(c)),
			"Test its links one by one with `ridgeline fabric`, which tells a port from the node. Then check its GPUs' PCIe links, ACS, driver and firmware against a healthy node's."))
	}
	for _, same := range partition.By(p.OfKind(blame.Path), endHosts) {
		c := join(same)
		findings = append(findings, p.finding(c, blame.Path, fmt.Sprintf("the path between %v and %v %s", c.At[0], c.At[1], p.ailment(c)),
			"Both hosts are fine with other partners. Run this pair again, and if it does no better, look between them: the switch links on this route, and routing or ECMP."))
	}
	for _, group := range connected(p.OfKind(blame.Unresolved)) {
		c, suspects := join(group), "which of %s is"
		if len(c.At) == 1 {
			suspects = "whether %s or the path to it is"
		}
		findings = append(findings, p.finding(c, blame.Unresolved, fmt.Sprintf("a pair %s, and the logs cannot tell "+suspects+" at fault", p.ailment(c), placeList(c.At)),
			"Run each suspect with two hosts that are known to be good, and add those logs."))
	}
	if len(p.Unsettled) > 0 {
		finding := unplaced(result.Warn, "unconfirmed", human.Plural(len(p.Unsettled), "slow figure")+" came between hosts that are fine elsewhere",
			"Run these pairs again. If they stay slow, the paths are at fault; if not, it was chance.")
		finding.Evidence = []string{"pairs: " + p.list(p.Unsettled)}
		findings = append(findings, finding)
	}
	return findings
}

func (p pairs) ailment(c blame.Conclusion) string {
	switch measured := len(figures(c.Slow)); {
	case measured == 0:
		return "fails"
	case measured < len(c.Slow):
		return "is slow, or fails,"
	}
	return "is slow"
}

func (p pairs) finding(c blame.Conclusion, kind, summary, remedy string) result.Finding {
	f := result.Finding{Level: result.Warn, Kind: kind, At: c.At, Summary: strings.TrimSuffix(summary, ","), Remedy: remedy}
	if c.Firm {
		f.Level = result.Fail
	}
	example := p.origins[c.Like.Example]
	if median, limit := c.Like.Median(), c.Like.Limit(); median > 0 {
		if c.Like.Latency() {
			median, limit = 1/median, 1/limit
		}
		bytes, _ := example.Params.Int("bytes")
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s at %s: the sound pairs' median bus bandwidth is %s GB/s, and the limit %s",
			example.Case, human.Bytes(float64(bytes)), human.Figure(median), human.Figure(limit)))
	}
	f.Evidence = append(f.Evidence, "pairs: "+p.list(c.Slow))
	if i := slices.IndexFunc(c.Slow, func(r *result.Record) bool { return r.Status == result.Error }); i >= 0 {
		f.Evidence = append(f.Evidence, "error: "+p.origins[c.Slow[i]].Reason)
	}
	logs := rawOutput(c.Slow, func(r *result.Record) string { return p.origins[r].Details[result.DetailImportedFrom] })
	f.Evidence, f.Reproduce = append(f.Evidence, logs), p.command(c)
	return f
}

func (p pairs) list(links []*result.Record) string {
	return human.FirstFew(each(partition.By(links, pairwise.Hosts), func(same []*result.Record) string {
		figures := each(same, func(link *result.Record) string {
			if link.Status != result.OK {
				return "error"
			}
			return human.Figure(pairwise.Rate(p.origins[link]))
		})
		return fmt.Sprintf("%v with %v (%s)", same[0].At, *same[0].Peer, human.FirstFew(figures, 4))
	}), 10)
}

// command tests the suspects' links against three hosts that nothing accuses.
func (p pairs) command(c blame.Conclusion) string {
	hosts, accused := each(c.At, hostOf), p.Accused()
	for _, r := range p.series[0].Records {
		for _, host := range pairwise.Hosts(r) {
			if len(hosts) < len(c.At)+3 && !accused[host] && !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	slices.SortFunc(hosts, human.Naturally)
	command := commandLine{"ridgeline fabric"}
	if command.flag("hosts", hostlist.Compress(hosts)); len(hosts) <= 8 {
		command.flag("pairing", "all")
	}
	return command.text
}
