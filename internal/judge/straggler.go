package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// stragglers names the ranks that were slow with every partner. A rank that only waits is quick with another.
func stragglers(run result.Run) (findings []result.Finding) {
	var probed []result.Record
	for i := range run.Records {
		if r := &run.Records[i]; len(r.Ranks) > 0 && r.Status == result.OK && !slices.Contains(r.Labels, result.LabelSharedGPU) {
			probed = append(probed, *r)
		}
	}
	for _, job := range partition.By(probed, func(r result.Record) string { return r.Impl }) {
		var ranks []result.Rank
		crowded, share := false, 1.0
		for _, r := range job {
			ranks, crowded = append(ranks, r.Ranks...), crowded || slices.Contains(r.Labels, result.LabelOversubscribed)
			share = min(share, blame.SlowShare(&r))
		}
		for _, betweenNodes := range []bool{false, true} {
			if crowded && !betweenNodes {
				continue
			}
			for _, f := range newPairing(ranks, betweenNodes).findings(share) {
				f.Reproduce = reproduce(run, job[0])
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// A pairing is the probes of one kind of link.
type pairing struct {
	betweenNodes bool
	// ranks keep only the probes of that kind.
	ranks  []result.Rank
	byRank map[int]*result.Rank
	// usual is the upper quartile.
	usual float64
}

func newPairing(ranks []result.Rank, betweenNodes bool) pairing {
	p := pairing{betweenNodes: betweenNodes, ranks: slices.Clone(ranks), byRank: map[int]*result.Rank{}}
	for i, r := range ranks {
		p.byRank[r.Rank] = &p.ranks[i]
	}
	var rates []float64
	for i, r := range ranks {
		p.ranks[i].Probes = nil
		for _, probe := range r.Probes {
			if partner := p.byRank[probe.Partner]; partner != nil && (partner.At.Host != r.At.Host) == betweenNodes {
				p.ranks[i].Probes, rates = append(p.ranks[i].Probes, probe), append(rates, probe.GBytes)
			}
		}
	}
	p.usual = measure.UpperQuartile(rates)
	return p
}

func (p pairing) findings(slowShare float64) (findings []result.Finding) {
	var hosts []string
	suspects, isSuspect, probed := map[string][]result.Rank{}, map[int]bool{}, map[string]int{}
	for _, r := range p.ranks {
		if len(r.Probes) < 2 {
			findings = append(findings, p.lonePair(r, slowShare)...)
			continue
		}
		if probed[r.At.Host]++; !slices.ContainsFunc(r.Probes, func(probe result.Probe) bool { return probe.GBytes > slowShare*p.usual }) {
			if suspects[r.At.Host] == nil {
				hosts = append(hosts, r.At.Host)
			}
			suspects[r.At.Host], isSuspect[r.Rank] = append(suspects[r.At.Host], r), true
		}
	}
	// A sound rank between two slow ones looks like them.
	surrounded := func(r result.Rank) bool {
		return !slices.ContainsFunc(r.Probes, func(probe result.Probe) bool { return !isSuspect[probe.Partner] })
	}
	for _, host := range hosts {
		whole := len(suspects[host]) == probed[host] && !(p.betweenNodes && slices.ContainsFunc(suspects[host], surrounded))
		if whole {
			findings = append(findings, p.finding(kindHost, result.Place{Host: host}, suspects[host], ""))
			continue
		}
		for _, r := range suspects[host] {
			if surrounded(r) {
				findings = append(findings, p.finding(blame.Unresolved, r.At, []result.Rank{r}, ", but so are they with theirs"))
			} else {
				findings = append(findings, p.finding(blame.Device, r.At, []result.Rank{r}, ""))
			}
		}
	}
	return findings
}

// lonePair is for two ranks that met only each other, as on the rails of two nodes. Either may be at fault.
func (p pairing) lonePair(r result.Rank, slowShare float64) []result.Finding {
	if len(r.Probes) == 0 || r.Probes[0].Partner < r.Rank || r.Probes[0].GBytes > slowShare*p.usual {
		return nil
	}
	partner := p.byRank[r.Probes[0].Partner]
	f := p.finding(blame.Unresolved, r.At, []result.Rank{r}, "")
	f.Summary = fmt.Sprintf("rank %d on %v and rank %d on %v are slow together, and neither had another partner", r.Rank, r.At, partner.Rank, partner.At)
	if partner.At != r.At {
		f.At = append(f.At, partner.At)
	}
	return []result.Finding{f}
}

func (p pairing) finding(kind string, at result.Place, ranks []result.Rank, doubt string) result.Finding {
	who, link, remedy := fmt.Sprintf("rank %d on %v is", ranks[0].Rank, at), "on the same node", "Check the device's links (nvidia-smi nvlink -s, lspci -vv), and what else runs on it."
	if len(ranks) > 1 {
		who = fmt.Sprintf("the %d ranks on %v are", len(ranks), at)
	}
	if p.betweenNodes {
		link, remedy = "on other nodes", "Check its NIC's speed and error counters, its cable and its switch port."
	}
	f := result.Finding{Level: result.Warn, Kind: kind, At: []result.Place{at}, Summary: who + " slow with every partner " + link + doubt, Remedy: remedy}
	for _, r := range ranks {
		for _, probe := range r.Probes {
			f.Evidence = append(f.Evidence, fmt.Sprintf("rank %d with rank %d on %s: %.3g GB/s, where other pairs reach %.3g",
				r.Rank, probe.Partner, p.byRank[probe.Partner].At.Host, probe.GBytes, p.usual))
		}
	}
	return f
}
