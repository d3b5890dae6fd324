package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file reports slow copies between the GPUs of a node, and blames the node, one GPU, or the path between two.

// A slowPair is a record of copies from one GPU to another, and what it was compared with.
type slowPair struct {
	*record.Record
	// baseline is the rate of its peers, or 0 where none is left. floor is set where limit comes from that instead.
	baseline, limit float64
	floor           gpumodel.Floor
	// needsNVLink says that it was built with NVLink, and lostNVLink that it is now joined in another way.
	needsNVLink, lostNVLink bool
}

// pairFindings blames a GPU that is slow with every partner, and otherwise the path.
func pairFindings(run judge.Run, copies []*hostCopy) (findings []record.Finding) {
	groups := groupPairs(run)
	for _, sets := range partition.By(pairSets(run, groups, copies), func(s *pairSet) string { return s.pairs[0].At.Host }) {
		var pairs []*record.Record
		var slow []slowPair
		for _, s := range sets {
			pairs = append(pairs, s.pairs...)
			slow = append(slow, s.slowPairs()...)
		}
		const bothWays = 2
		if len(slow) == len(pairs) && len(pairs) > bothWays && !slices.ContainsFunc(slow, slowPair.hasLostNVLink) {
			findings = append(findings, pairFinding(run, judge.HostPlaces([]string{pairs[0].At.Host}), slow))
			continue
		}
		suspects := pairSuspects(pairs, slow)
		for _, group := range partition.By(slow, suspects) {
			at := suspects(group[0])
			findings = append(findings, pairFinding(run, slices.Compact(at[:]), group))
		}
	}
	return append(findings, bridgeFindings(run, groups)...)
}

func pairRate(r *record.Record) float64 { return r.Metrics[record.GBytes] }

func (s slowPair) hasLostNVLink() bool { return s.lostNVLink }

// reproducePairs returns the command that measures all of a node's pairs, since a pair shows as slow only beside the others.
func reproducePairs(run judge.Run, host string) string {
	return run.Reproduce(record.Record{Suite: Name, At: record.Place{Host: host, Device: record.AnyGPU}})
}

// pairSuspects returns a function that says what to blame for a slow pair.
// That is one GPU, given twice, if it is slow with every partner. Otherwise it is both GPUs, in order of name.
func pairSuspects(pairs []*record.Record, slow []slowPair) func(slowPair) [2]record.Place {
	partners, sending, receiving := map[record.Place]int{}, map[record.Place]int{}, map[record.Place]int{}
	for _, r := range pairs {
		partners[r.At]++
	}
	for _, s := range slow {
		sending[s.At]++
		receiving[*s.Peer]++
	}
	return func(s slowPair) [2]record.Place {
		for _, end := range []record.Place{s.At, *s.Peer} {
			if partners[end] > 1 && max(sending[end], receiving[end]) >= partners[end] {
				return [2]record.Place{end, end}
			}
		}
		if s.At.Device > s.Peer.Device {
			return [2]record.Place{*s.Peer, s.At}
		}
		return [2]record.Place{s.At, *s.Peer}
	}
}

func pairFinding(run judge.Run, at []record.Place, slow []slowPair) record.Finding {
	f := record.Finding{
		Level: record.Fail, Kind: blame.Device, At: at, Evidence: judge.Map(slow, slowPair.evidence),
		Summary: judge.Summary(at, "%s", pairSymptom(slow)),
		Remedy: "nvidia-smi topo -m shows what joins the GPUs, and nvidia-smi nvlink -s which links are up. " +
			"On PCIe, check the links' widths, and ACS on the switches.",
		Reproduce: reproducePairs(run, at[0].Host),
	}
	if at[0].Device == "" {
		f.Kind = judge.KindHost
	} else if len(at) > 1 {
		f.Kind = "path"
		f.Summary = judge.PathSummary(at[0], at[1], pairSymptom(slow))
	}
	alone := partition.Filter(slow, func(s slowPair) bool { return !s.WasShared() })
	onNVLink := partition.Filter(alone, func(s slowPair) bool { return s.needsNVLink })
	switch {
	case slices.ContainsFunc(slow, slowPair.hasLostNVLink):
		// No other process explains that.
	case len(alone) == 0:
		return asBusyLink(f)
	case len(onNVLink) == 0:
		// ACS or the IOMMU is as likely a cause as the hardware.
		f.Level = record.Warn
		f.Incomplete = true
	case !slices.ContainsFunc(onNVLink, func(s slowPair) bool { return bestRate(s.Record) < s.limit }):
		return asNoisyLink(f)
	}
	return f
}

// pairSymptom gives the rate of the median slow pair beside the standard that it missed.
func pairSymptom(slow []slowPair) string {
	byRate := slices.SortedFunc(slices.Values(slow), func(a, b slowPair) int { return cmp.Compare(pairRate(a.Record), pairRate(b.Record)) })
	median := byRate[len(byRate)/2]
	context := "GPU to GPU"
	if median.lostNVLink {
		context += " without its NVLink"
	}
	if median.floor.Healthy > 0 {
		return judge.Versus(record.ByteRateMetric, pairRate(median.Record), context, "floor", median.limit)
	}
	return judge.Versus(record.ByteRateMetric, pairRate(median.Record), context, "peers", median.baseline)
}

func (s slowPair) evidence() string {
	text := fmt.Sprintf("%s (%s): %s GB/s", describeCase(*s.Record), pairRoute(s.Record), human.Number(pairRate(s.Record)))
	if s.lostNVLink {
		text += ", without the NVLink that it should have"
	}
	if s.floor.Healthy > 0 {
		text += ", " + judge.FloorText(s.floor, record.ByteRateMetric, s.limit)
	} else if s.baseline > 0 {
		text += ", where its peers reach " + human.Number(s.baseline)
	}
	return text
}

// pairRoute says in words how a pair is joined.
func pairRoute(r *record.Record) string {
	if r.Details[DetailRoute] == RouteStaged {
		return human.Join(", ", "staged through the host", r.Details[DetailPairLink])
	}
	return cmp.Or(r.Details[DetailPairLink], "peer access")
}
