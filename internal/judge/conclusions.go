package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file turns the conclusions of package blame into findings, for the suites that measure pairs of endpoints.
// A conclusion names an endpoint or a path as slow or broken, and has the slow, failed and good records that show it.

// JoinConclusions makes one conclusion of several. Its evidence is from one peer group: that of the first confirmed one, if there is one.
func JoinConclusions(conclusions []blame.Conclusion) blame.Conclusion {
	first := conclusions[max(0, slices.IndexFunc(conclusions, func(c blame.Conclusion) bool { return c.Confirmed }))]
	whole := blame.Conclusion{Kind: first.Kind, Group: first.Group, Confirmed: first.Confirmed, OnlySending: true, OnlyReceiving: true}
	for _, c := range conclusions {
		whole.At = append(whole.At, c.At...)
		whole.Severe = whole.Severe || c.Severe
		if c.Confirmed == first.Confirmed {
			whole.OnlySending = whole.OnlySending && c.OnlySending
			whole.OnlyReceiving = whole.OnlyReceiving && c.OnlyReceiving
		}
		if c.Group == first.Group {
			whole.Slow = append(whole.Slow, c.Slow...)
			whole.Failed = append(whole.Failed, c.Failed...)
			whole.Good = append(whole.Good, c.Good...)
		}
	}
	whole.At = partition.Unique(whole.At)
	whole.Slow = partition.Unique(whole.Slow)
	whole.Failed = partition.Unique(whole.Failed)
	whole.Good = partition.Unique(whole.Good)
	return whole
}

// ConclusionsByPart joins the conclusions of a kind that name the same endpoints. It leaves out the paths that are likely chance.
func ConclusionsByPart(a *blame.Analysis, kind string) []blame.Conclusion {
	conclusions := slices.DeleteFunc(a.OfKind(kind), func(c blame.Conclusion) bool { return c.LikelyChance })
	return Map(partition.By(conclusions, endPlaces), JoinConclusions)
}

// PathConclusions joins the paths between the same endpoints, and leaves out none.
func PathConclusions(a *blame.Analysis) []blame.Conclusion {
	return Map(partition.By(a.OfKind(blame.Path), endPlaces), JoinConclusions)
}

// LikelyChance returns the slow records of the paths that ConclusionsByPart leaves out, because every peer group puts them down to
// chance.
func LikelyChance(a *blame.Analysis) []*record.Record {
	var records []*record.Record
	for _, same := range partition.By(a.OfKind(blame.Path), endPlaces) {
		if !slices.ContainsFunc(same, func(c blame.Conclusion) bool { return !c.LikelyChance }) {
			records = append(records, JoinConclusions(same).Slow...)
		}
	}
	return records
}

// ConnectedConclusions joins the conclusions of a kind that share a host, directly or through others.
func ConnectedConclusions(a *blame.Analysis, kind string) []blame.Conclusion {
	conclusions := a.OfKind(kind)
	// parent and root are a union-find over the hosts.
	parent := map[string]string{}
	var root func(host string) string
	root = func(host string) string {
		if up, has := parent[host]; has {
			parent[host] = root(up)
			return parent[host]
		}
		return host
	}
	for _, c := range conclusions {
		for _, at := range c.At[1:] {
			if first, other := root(c.At[0].Host), root(at.Host); first != other {
				parent[other] = first
			}
		}
	}
	return Map(partition.By(conclusions, func(c blame.Conclusion) string { return root(c.At[0].Host) }), JoinConclusions)
}

func unordered(a, b string) [2]string { return [2]string{min(a, b), max(a, b)} }

// endPlaces returns the key that the conclusions on one endpoint share, or those on one link whichever way it goes.
func endPlaces(c blame.Conclusion) [2]string {
	return unordered(c.At[0].String(), c.At[len(c.At)-1].String())
}

// EndHosts returns the two hosts of a path, in the same order whichever way it goes.
func EndHosts(c blame.Conclusion) [2]string { return unordered(c.At[0].Host, c.At[1].Host) }

// FindingOf returns the finding for a conclusion, without its evidence.
// If the conclusion is not confirmed, the finding drains no node, but keeps the run from passing.
func FindingOf(c blame.Conclusion, kind, summary, remedy string) record.Finding {
	f := record.Finding{Level: record.Fail, Kind: kind, At: c.At, Summary: summary, Remedy: remedy}
	if !c.Confirmed {
		f.Level = record.Warn
		f.Incomplete = true
	}
	if !c.Confirmed && (c.Kind == blame.Device || c.Kind == blame.Path) {
		f.Summary += Unconfirmed
	}
	return f
}

// UnresolvedSummary is the summary of a symptom that any of some suspects could cause.
func UnresolvedSummary(suspects []record.Place, symptom string) string {
	if len(suspects) == 1 {
		return Summary(suspects, "%s; it or the path to it is at fault", symptom)
	}
	return Summary(suspects, "%s; cannot tell which is at fault", symptom)
}

// PathSummary is the summary of a symptom on the path between two ends.
func PathSummary(from, to record.Place, symptom string) string {
	return fmt.Sprintf("path %v to %v: %s", from, to, symptom)
}

// NoiseFinding says that a group's scatter has widened its tolerance. It reports false where it has not.
// Past two and a half times the tolerance, a serious fault could pass, and so the run does not.
func NoiseFinding(g *blame.PeerGroup, subject, remedy string) (f record.Finding, noisy bool) {
	band := g.Baseline.NoiseBand()
	if !g.IsNoisy() {
		return f, false
	}
	scatter := fmt.Sprintf("%s: results scatter by %s", subject, human.Percent(g.Baseline.Scatter))
	f = Unplaced(record.Warn, "noisy", fmt.Sprintf("%s, so a loss under %s could be missed", scatter, human.Percent(band)), remedy)
	if band > 2.5*g.Tolerance {
		f = Incomplete("noisy", scatter+", too noisy to tell", remedy)
	}
	f.Evidence = []string{fmt.Sprintf("%s: healthy results scatter by %s, so a result counts as slow only at %s under the median, instead of %s",
		subject, human.Percent(g.Baseline.Scatter), human.Percent(band), human.Percent(g.Tolerance))}
	return f, true
}

// FasterThanBaseline returns the records of the first pass, without retests, that are far above the baseline.
// They are too few to set the baseline, yet they may be the only healthy ones.
func FasterThanBaseline(g *blame.PeerGroup) []*record.Record {
	margin := 1 - g.Baseline.Band()
	// The margin is applied twice below. A small sample understates its noise, so there a result must be four times the baseline.
	const smallSample = 12
	if g.Baseline.Size < smallSample {
		margin = min(margin, 0.5)
	}
	var records []*record.Record
	for _, m := range g.Measurements {
		if !m.Retest && m.Score*margin*margin > g.Baseline.Median {
			records = append(records, m.Record)
		}
	}
	return records
}

// UnevenFinding starts the finding for a peer group in which a few results are far faster than the baseline.
// subject names the test, and fastRates is from Versus.
func UnevenFinding(subject string, fastCount int, fastRates string) record.Finding {
	return Incomplete("uneven", fmt.Sprintf("%s: %s at %s, which may share a fault", subject, human.Plural(fastCount, "result"), fastRates),
		"Look at what the fast ones have in common. If each stays within one switch, check the uplinks. "+
			"If they are of the same few nodes, suspect the other nodes.")
}

// RawOutput returns the line of evidence that names the records' log files.
func RawOutput(records []*record.Record, log func(*record.Record) string) string {
	return "raw output: " + human.FirstFew(partition.Keys(records, log), 3)
}
