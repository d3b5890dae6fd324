package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/collective/results/pairwise"
)

// This file draws findings from imported logs of nccl-tests. It compares the hosts, or pairs of hosts, that ran the same call.

var underMinimum = judge.Rule{
	Level: record.Fail, Kind: "below-threshold", BlamesNoPlace: true,
	Violation: func(r *record.Record) string {
		if mean := r.Details[record.DetailUnderMinimum]; mean != "" {
			return fmt.Sprintf("the sweep's mean of %s GB/s is marked FAILED in %s", mean, r.LogPath())
		}
		return ""
	},
	Symptom: func(v judge.Violations) string {
		return fmt.Sprintf("%s: %s GB/s mean bus bandwidth, under NCCL_TESTS_MIN_BW", v.First.Case, v.First.Details[record.DetailUnderMinimum])
	},
	Remedy: "That limit is on the mean over all sizes, so check first that the sweep is the one that it was set for.",
}

// logAnalysis is the analysis of other tools' logs of collectives.
type logAnalysis struct {
	pairwise.Logs
	run judge.Run
	// healthy has a few hosts that are not accused.
	healthy []string
}

// logFindings are those that only other tools' logs give rise to.
func logFindings(run judge.Run) []record.Finding {
	l := logAnalysis{Logs: pairwise.AnalyseLogs(run.Records, run.Expected().Tolerance), run: run}
	l.healthy = l.healthyHosts()
	return slices.Concat(underMinimum.Apply(run), wrongPairs(run), l.slowEndpoints(), l.slowPairs(), l.inconclusive())
}

// wrongPairs gives every pair with wrong values a failure. It names one host where the other pairs single it out, and otherwise both.
func wrongPairs(run judge.Run) []record.Finding {
	var wrong []*record.Record
	for i := range run.Records {
		if r := &run.Records[i]; r.Status == record.Wrong && pairwise.IsOnPair(r) {
			wrong = append(wrong, r)
		}
	}
	if wrong == nil {
		return nil
	}
	faulty := pairwise.WrongHosts(run.Records)
	type suspicion struct {
		hosts  [2]string
		record *record.Record
	}
	var suspicions []suspicion
	for _, r := range wrong {
		pair := pairwise.Hosts(r)
		if !faulty[pair[0]] && !faulty[pair[1]] {
			suspicions = append(suspicions, suspicion{pair, r})
		}
		for _, host := range pair {
			if faulty[host] {
				suspicions = append(suspicions, suspicion{[2]string{host, host}, r})
			}
		}
	}
	var findings []record.Finding
	for _, same := range partition.By(suspicions, func(s suspicion) [2]string { return s.hosts }) {
		records := judge.Map(same, func(s suspicion) *record.Record { return s.record })
		findings = append(findings, wrongFinding(run, partition.Unique(same[0].hosts[:]), records))
	}
	return findings
}

func wrongFinding(run judge.Run, hosts []string, records []*record.Record) record.Finding {
	symptom := human.Plural(len(records), "wrong result") + " in " + records[0].Case
	f := record.Finding{
		Level: record.Fail, Kind: "wrong-result", At: judge.HostPlaces(hosts), Reproduce: run.Reproduce(*records[0]),
		Summary: fmt.Sprintf("%s: %s, with partners that are right elsewhere", hosts[0], symptom),
		Remedy:  "Take it out of service. A log does not say which GPU was wrong: `ridgeline run` on that host does.",
	}
	if len(hosts) == 2 {
		f.Summary = judge.UnresolvedSummary(f.At, symptom)
		f.Remedy = "Run each with two hosts that are known to be good, and add those logs."
	}
	f.Evidence = []string{judge.RawOutput(records, (*record.Record).LogPath)}
	for _, r := range partition.Firsts(records, pairwise.Hosts) {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s, %s: %s", hostsName(r), describeCase(*r), r.Reason))
	}
	return f
}

// hostsName names the hosts of a log's record.
func hostsName(r *record.Record) string {
	hosts := pairwise.Hosts(r)
	if hosts[0] == hosts[1] {
		return hosts[0]
	}
	return hosts[0] + " with " + hosts[1]
}

func (l logAnalysis) slowEndpoints() []record.Finding {
	var findings []record.Finding
	for _, c := range judge.ConclusionsByPart(l.Analysis, blame.Device) {
		example := slices.Concat(c.Slow, c.Failed)[0]
		kind := judge.KindHost
		summary := fmt.Sprintf("%v: %s", c.At[0], logSymptom(c))
		remedy := "Test its links one by one with `ridgeline fabric`, which shows whether one port or the whole node is slow. " +
			"Then check its GPUs' PCIe links, ACS, driver and firmware against a healthy node's."
		if nodes, _ := example.Params.Int("nodes"); example.Peer == nil && nodes > 1 {
			kind = blame.Unresolved
			summary += "; cannot tell which is at fault"
			remedy = "Run them in pairs, and add those logs."
		} else if example.Peer == nil {
			remedy = "Check its NVLink and PCIe links, ACS, driver and NCCL's settings against a healthy node's. " +
				"`ridgeline run` on it tests each GPU and link."
		}
		findings = append(findings, l.finding(c, kind, summary, remedy))
	}
	return findings
}

func (l logAnalysis) slowPairs() []record.Finding {
	var findings []record.Finding
	for _, c := range judge.ConclusionsByPart(l.Analysis, blame.Path) {
		findings = append(findings, l.finding(c, blame.Path, judge.PathSummary(c.At[0], c.At[1], logSymptom(c)),
			"Both hosts are fine with other partners. Run this pair again, and if it does no better, look between them: "+
				"the switch links on this route, and routing or ECMP."))
	}
	for _, c := range judge.ConnectedConclusions(l.Analysis, blame.Unresolved) {
		summary := judge.UnresolvedSummary(c.At, logSymptom(c))
		remedy := "Run each suspect with two hosts that are known to be good, and add those logs."
		findings = append(findings, l.finding(c, blame.Unresolved, summary, remedy))
	}
	for _, c := range judge.ConclusionsByPart(l.Analysis, blame.Intermittent) {
		summary := judge.Summary(c.At, "%s, and fine in another run", logSymptom(c))
		remedy := "Find out what differed between the runs. If nothing did, look for a link that flaps."
		findings = append(findings, l.finding(c, blame.Intermittent, summary, remedy))
	}
	return findings
}

// inconclusive reports what keeps the logs from being judged in full: unconfirmed results, noise, and a few far faster results.
func (l logAnalysis) inconclusive() []record.Finding {
	var findings []record.Finding
	if slow := judge.LikelyChance(l.Analysis); len(slow) > 0 {
		summary := fmt.Sprintf("%s: %s at about %s GB/s, between hosts that are fine elsewhere%s",
			slow[0].Case, human.Plural(len(slow), "slow result"), human.ShortNumber(medianRate(slow)), judge.Unconfirmed)
		f := judge.Incomplete("unconfirmed", summary,
			"Run these pairs again. If they stay slow, the paths are at fault; if not, it was chance.")
		f.Evidence = []string{"pairs: " + rateList(slow)}
		findings = append(findings, f)
	}
	for _, g := range l.Groups {
		const remedy = "Stop other work on the nodes and the fabric, and run the tests again with more iterations."
		if f, noisy := judge.NoiseFinding(g, seriesName(g), remedy); noisy {
			least, most := scoreRange(g)
			f.Summary += fmt.Sprintf(" (%s to %s GB/s)", human.ShortNumber(least), human.ShortNumber(most))
			findings = append(findings, f)
		}
		if faster := judge.FasterThanBaseline(g); faster != nil {
			rates := judge.Versus(record.BusBandwidthMetric, medianRate(faster), "", "the rest", g.Baseline.Median)
			f := judge.UnevenFinding(seriesName(g), len(faster), rates)
			f.Evidence = []string{baselineLine(g), "the fast ones: " + rateList(faster)}
			findings = append(findings, f)
		}
	}
	return findings
}

func scoreRange(g *blame.PeerGroup) (least, most float64) {
	var scores []float64
	for _, m := range g.Measurements {
		if !m.Failed {
			scores = append(scores, m.Score)
		}
	}
	return slices.Min(scores), slices.Max(scores)
}

// logSymptom gives the bus bandwidth of a conclusion's slow results beside the baseline, and counts its failed runs.
func logSymptom(c blame.Conclusion) string {
	failures := human.Plural(len(c.Failed), "failed run")
	if len(c.Slow) == 0 {
		return failures + " of " + c.Failed[0].Case
	}
	symptom := slowSymptom(c)
	if len(c.Failed) > 0 {
		symptom += ", and " + failures
	}
	return symptom
}

// slowSymptom gives the median bus bandwidth of a conclusion's slow results beside the baseline.
func slowSymptom(c blame.Conclusion) string {
	return judge.Versus(record.BusBandwidthMetric, medianRate(c.Slow), "in "+c.Slow[0].Case, "peers", c.Group.Baseline.Median)
}

func medianRate(records []*record.Record) float64 {
	return measure.Median(judge.Map(records, pairwise.Rate))
}

func seriesName(g *blame.PeerGroup) string {
	r := g.Measurements[0].Record
	bytes, _ := r.Params.Int("bytes")
	name := r.Case + " at " + human.Bytes(float64(bytes))
	if ranks, known := r.Params.Int("ranks"); known {
		name += " on " + human.Plural(ranks, "rank")
	}
	return name
}

func baselineLine(g *blame.PeerGroup) string {
	return fmt.Sprintf("%s: the healthy median bus bandwidth is %s GB/s, and the limit %s",
		seriesName(g), human.Number(g.Baseline.Median), human.Number(g.Baseline.Limit))
}

func (l logAnalysis) finding(c blame.Conclusion, kind, summary, remedy string) record.Finding {
	f := judge.FindingOf(c, kind, summary, remedy)
	bad := slices.Concat(c.Slow, c.Failed)
	if c.Group.Baseline.Median > 0 {
		f.Evidence = append(f.Evidence, baselineLine(c.Group))
	}
	f.Evidence = append(f.Evidence, "results: "+rateList(slices.Concat(bad, c.Good)))
	if len(c.Failed) > 0 {
		f.Evidence = append(f.Evidence, "error: "+c.Failed[0].Reason)
	}
	f.Evidence = append(f.Evidence, judge.RawOutput(bad, (*record.Record).LogPath))
	if bad[0].Peer != nil {
		f.Reproduce = l.command(c)
		return f
	}
	hosts, _ := hostlist.Expand(c.At[0].Host) // the list is our own text
	f.At = judge.HostPlaces(hosts)
	f.Summary = judge.PlaceList(f.At) + strings.TrimPrefix(f.Summary, c.At[0].String())
	f.Reproduce = l.run.Reproduce(*bad[0])
	return f
}

// rateList names each set of hosts once, with its rates.
func rateList(records []*record.Record) string {
	return human.FirstFew(judge.Map(partition.By(records, pairwise.Hosts), func(same []*record.Record) string {
		rates := judge.Map(same, func(r *record.Record) string {
			if r.Status != record.OK {
				return "error"
			}
			return human.Number(pairwise.Rate(r))
		})
		return fmt.Sprintf("%s (%s)", hostsName(same[0]), human.FirstFew(rates, 4))
	}), 10)
}

// healthyHosts returns up to five, so that three are left beside the ends of a path.
func (l logAnalysis) healthyHosts() []string {
	accused := l.Accused()
	var hosts []string
	for _, g := range l.Groups {
		for _, m := range g.Measurements {
			for _, host := range []string{m.From.Host, m.To.Host} {
				if len(hosts) < 5 && m.Record.Peer != nil && !accused[host] && !slices.Contains(hosts, host) {
					hosts = append(hosts, host)
				}
			}
		}
	}
	return hosts
}

// command tests the suspects' links against the healthy hosts.
func (l logAnalysis) command(c blame.Conclusion) string {
	hosts := partition.Unique(append(judge.Map(c.At, judge.HostOf), l.healthy...))
	hosts = hosts[:min(len(hosts), len(c.At)+3)]
	slices.SortFunc(hosts, human.CompareNatural)
	command := judge.Command{Text: "ridgeline fabric"}
	command.Flag("hosts", hostlist.Compress(hosts))
	if len(hosts) <= 8 {
		command.Flag("pairing", "all")
	}
	return command.Text
}
