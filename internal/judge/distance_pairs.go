package judge

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/op"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// NVLink's pairs are within a few percent of each other. Those on PCIe vary with what else their path passes.
const slowOverNVLink, slowOverPCIe = 0.8, 0.5

// A slowPair is a record, and the rate of its like.
type slowPair struct {
	result.Record
	usual float64
	// sure says that its like are joined by NVLink.
	sure bool
}

// pairFindings takes one node's ordered pairs. It blames a GPU that is slow with every partner, and otherwise the path.
func pairFindings(run result.Run, models map[result.Place]string, pairs []result.Record) (findings []result.Finding) {
	var slow []slowPair
	for _, ofModels := range partition.By(pairs, func(r result.Record) [3]string {
		return [3]string{models[r.At], models[*r.Peer], r.Params.Text(result.ParamBytes)}
	}) {
		slow = append(slow, slowAmong(ofModels)...)
	}
	var culprits []result.Place
	for _, sent := range partition.By(pairs, func(r result.Record) result.Place { return r.At }) {
		var sending, receiving int
		for _, s := range slow {
			if s.At == sent[0].At {
				sending++
			} else if *s.Peer == sent[0].At {
				receiving++
			}
		}
		if len(sent) > 1 && max(sending, receiving) >= len(sent) {
			culprits = append(culprits, sent[0].At)
		}
	}
	suspects := func(s slowPair) (at [2]result.Place) {
		for _, end := range []result.Place{s.At, *s.Peer} {
			if slices.Contains(culprits, end) {
				return [2]result.Place{end, end}
			}
		}
		if s.At.Device > s.Peer.Device {
			return [2]result.Place{*s.Peer, s.At}
		}
		return [2]result.Place{s.At, *s.Peer}
	}
	for _, group := range partition.By(slow, suspects) {
		at := suspects(group[0])
		findings = append(findings, pairFinding(run, slices.Compact(at[:]), group))
	}
	return findings
}

// slowAmong holds each pair to the others that are joined in the same way.
func slowAmong(pairs []result.Record) (slow []slowPair) {
	// Where half the pairs have NVLink, all were built to, and one without it has lost it.
	meshed := 2*len(slices.DeleteFunc(slices.Clone(pairs), overNVLink)) <= len(pairs)
	for _, like := range partition.By(pairs, func(r result.Record) string {
		if meshed {
			return op.NVLink
		}
		return pairRoute(r)
	}) {
		var rates []float64
		for _, r := range like {
			rates = append(rates, r.Metrics[result.GBytes])
		}
		slices.Sort(rates)
		// One bad GPU of three is in four pairs of six. But where the joins are unknown, a few may have a faster kind.
		usual, least, sure := rates[len(rates)*3/4], slowOverPCIe, meshed || overNVLink(like[0])
		if sure {
			least = slowOverNVLink
		} else if like[0].Details[result.DetailPairLink] == "" {
			usual = rates[len(rates)/2]
		}
		for _, r := range like {
			if r.Metrics[result.GBytes] < least*usual {
				slow = append(slow, slowPair{r, usual, sure})
			}
		}
	}
	return slow
}

func pairFinding(run result.Run, at []result.Place, slow []slowPair) result.Finding {
	f := result.Finding{
		Level: result.Warn, Kind: blame.Device, At: at, Summary: fmt.Sprintf("%v copies far slower than its like, with every other GPU", at[0]),
		Remedy: "nvidia-smi topo -m shows what joins the GPUs, and nvidia-smi nvlink -s which links are up. On PCIe, check the links' widths, and ACS on the switches.",
	}
	if len(at) > 1 {
		f.Kind, f.Summary = "path", fmt.Sprintf("%v and %s copy to each other far slower than pairs like them", at[0], at[1].Device)
	}
	var records []result.Record
	for _, s := range slow {
		if records = append(records, s.Record); s.sure {
			f.Level = result.Fail
		}
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s (%s): %s GB/s, where its like reach %s",
			describe(s.Record), pairRoute(s.Record), human.Figure(s.Metrics[result.GBytes]), human.Figure(s.usual)))
	}
	// It takes the other pairs to show it again.
	f.Reproduce = reproduce(run, result.Record{Suite: result.Distance, At: result.Place{Host: at[0].Host, Device: op.CUDA}})
	return excuse(f, records)
}

// pairRoute says in words how a pair is joined.
func pairRoute(r result.Record) string {
	if r.Details[result.DetailRoute] == result.RouteStaged {
		return human.Join(", ", "staged through the host", r.Details[result.DetailPairLink])
	}
	return cmp.Or(r.Details[result.DetailPairLink], "peer access")
}

func overNVLink(r result.Record) bool { return r.Details[result.DetailPairLink] == op.NVLink }
