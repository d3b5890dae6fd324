package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/result"
)

// A pair is slow under this share of the usual rate, which neither noise nor a hop between sockets reaches.
// Ranks that take turns on a core differ far more, so there only a starved link between nodes can be told.
const slowPair, slowCrowdedPair = 1.0 / 3, 1.0 / 20

// stragglers names the ranks that were slow with every partner. A rank that only waits is quick with another.
func stragglers(run result.Run) (findings []result.Finding) {
	var impls []string
	ranks, example, crowded := map[string][]result.Rank{}, map[string]result.Record{}, map[string]bool{}
	for _, r := range run.Records {
		if r.Status == result.OK && len(r.Ranks) > 0 && !slices.Contains(r.Labels, result.LabelSharedGPU) {
			if ranks[r.Impl] == nil {
				impls, example[r.Impl] = append(impls, r.Impl), r
			}
			ranks[r.Impl] = append(ranks[r.Impl], r.Ranks...)
			crowded[r.Impl] = crowded[r.Impl] || slices.Contains(r.Labels, result.LabelOversubscribed)
		}
	}
	for _, impl := range impls {
		for _, betweenNodes := range []bool{false, true} {
			share := slowPair
			if crowded[impl] && !betweenNodes {
				continue
			} else if crowded[impl] {
				share = slowCrowdedPair
			}
			for _, f := range newPairing(ranks[impl], betweenNodes).findings(share) {
				f.Reproduce = reproduce(run, example[impl])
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
	ranks []result.Rank
	hosts map[int]string
	// usual is the upper quartile, as one slow node of three slows two thirds of the pairs.
	usual float64
}

func newPairing(ranks []result.Rank, betweenNodes bool) pairing {
	p := pairing{betweenNodes: betweenNodes, ranks: slices.Clone(ranks), hosts: map[int]string{}}
	for _, r := range ranks {
		p.hosts[r.Rank] = r.At.Host
	}
	var rates []float64
	for i, r := range ranks {
		p.ranks[i].Probes = nil
		for _, probe := range r.Probes {
			if (p.hosts[probe.Partner] != r.At.Host) == betweenNodes {
				p.ranks[i].Probes, rates = append(p.ranks[i].Probes, probe), append(rates, probe.GBytes)
			}
		}
	}
	if slices.Sort(rates); len(rates) > 0 {
		p.usual = rates[len(rates)*3/4]
	}
	return p
}

func (p pairing) findings(slowShare float64) (findings []result.Finding) {
	var hosts []string
	suspects, isSuspect, probed := map[string][]result.Rank{}, map[int]bool{}, map[string]int{}
	for _, r := range p.ranks {
		if len(r.Probes) < 2 {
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
			findings = append(findings, p.finding("host", result.Place{Host: host}, suspects[host], ""))
			continue
		}
		for _, r := range suspects[host] {
			if surrounded(r) {
				findings = append(findings, p.finding("unresolved", r.At, []result.Rank{r}, ", but so are they with theirs"))
			} else {
				findings = append(findings, p.finding("device", r.At, []result.Rank{r}, ""))
			}
		}
	}
	return findings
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
				r.Rank, probe.Partner, p.hosts[probe.Partner], probe.GBytes, p.usual))
		}
	}
	return f
}
