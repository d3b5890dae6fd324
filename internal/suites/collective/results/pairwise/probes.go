package pairwise

import (
	"cmp"
	"slices"
	"strconv"

	"ridgeline/internal/blame"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file analyses probes. A probe is the rate at which two ranks of a job exchanged a buffer with each other.

// RankTolerance returns the share by which a pair of ranks, or of nodes, may be slower than the others in a record's job.
func RankTolerance(r *record.Record) float64 {
	switch {
	case slices.Contains(r.Labels, record.LabelOversubscribed):
		return 19.0 / 20 // among ranks that take turns on a core, only a starved link between nodes can be detected
	case r.Impl == record.CPU:
		return 2.0 / 3 // CPU ranks differ by which caches and sockets they share
	}
	return 0.4 // GPUs are steady enough to show a link that came up at half its speed
}

// Probes is the analysis of one job's probes on one kind of link. An endpoint's Device is the number of its rank.
type Probes struct {
	*blame.Analysis
	Group        *blame.PeerGroup
	BetweenNodes bool
	// Example is a record of the job.
	Example *record.Record
	// Ranks has those that were probed on this kind of link, with only those probes.
	Ranks map[record.Place]record.Rank

	baselineKey record.Baseline
}

// RetestBaseline is the baseline in the form that a retest of the run inherits.
func (p Probes) RetestBaseline() record.Baseline { return withBaseline(p.baselineKey, p.Group) }

// AnalyseProbes analyses each job's probes between pairs of ranks, intra-node and inter-node apart.
// It leaves out ranks that share a GPU, and the intra-node links of ranks that share cores.
func AnalyseProbes(records []record.Record, fleet []record.Baseline) []Probes {
	var probed []*record.Record
	for i := range records {
		r := &records[i]
		hasProbes := slices.ContainsFunc(r.Ranks, func(rank record.Rank) bool { return len(rank.Probes) > 0 })
		if hasProbes && r.Status == record.OK && !slices.Contains(r.Labels, record.LabelSharedGPU) {
			probed = append(probed, r)
		}
	}
	var all []Probes
	for _, job := range partition.By(probed, func(r *record.Record) string { return r.Impl }) {
		oversubscribed := slices.ContainsFunc(job, func(r *record.Record) bool { return slices.Contains(r.Labels, record.LabelOversubscribed) })
		if !oversubscribed {
			all = append(all, analyseJob(job, false, fleet))
		}
		all = append(all, analyseJob(job, true, fleet))
	}
	return slices.DeleteFunc(all, func(p Probes) bool { return len(p.Ranks) == 0 })
}

func analyseJob(job []*record.Record, betweenNodes bool, fleet []record.Baseline) Probes {
	p := Probes{Group: new(blame.PeerGroup), BetweenNodes: betweenNodes, Example: job[0], Ranks: map[record.Place]record.Rank{}}
	// Where each host ran a job of its own, the ranks' numbers repeat, and a partner is the one on the same host.
	type hostRank struct {
		host string
		rank int
	}
	places := map[int]*record.Place{}
	onHost := map[hostRank]*record.Place{}
	var ranks []record.Rank
	for _, r := range job {
		p.Group.Tolerance = max(p.Group.Tolerance, RankTolerance(r))
		ranks = append(ranks, r.Ranks...)
	}
	for _, rank := range ranks {
		places[rank.Rank] = &record.Place{Host: rank.At.Host, Device: strconv.Itoa(rank.Rank)}
		onHost[hostRank{rank.At.Host, rank.Rank}] = places[rank.Rank]
	}
	for _, rank := range ranks {
		own := onHost[hostRank{rank.At.Host, rank.Rank}]
		partnerOf := func(probe record.Probe) *record.Place {
			return cmp.Or(onHost[hostRank{own.Host, probe.Partner}], places[probe.Partner])
		}
		rank.Probes = slices.DeleteFunc(slices.Clone(rank.Probes), func(probe record.Probe) bool {
			partner := partnerOf(probe)
			return partner == nil || (partner.Host != own.Host) != betweenNodes || !(probe.GBytes > 0)
		})
		for _, probe := range rank.Probes {
			p.Ranks[*own] = rank
			// Both ranks of a pair store the same probe.
			if rank.Rank < probe.Partner {
				m := blame.Measurement{From: own, To: partnerOf(probe), Score: probe.GBytes, BothWays: true, Record: job[0]}
				p.Group.Measurements = append(p.Group.Measurements, m)
			}
		}
	}
	p.baselineKey = record.Baseline{
		Suite: SuiteName, Case: "swap", Impl: job[0].Impl, Metric: record.GBytes,
		Params: record.Params{"between_nodes": betweenNodes},
	}
	if slices.Contains(job[0].Labels, record.LabelOversubscribed) {
		p.baselineKey.Labels = []string{record.LabelOversubscribed}
	}
	useEarlierBaseline(p.Group, fleet, p.baselineKey)
	p.Analysis = blame.Analyse(p.Group)
	return p
}
