package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file judges the burn-in's copies, to the host and between GPUs.
// It names the GPU that corrupts them, or whose copies are slow.

func hasWrongPeers(r *record.Record) bool {
	return r.Suite == Name && r.Status == record.Wrong && r.Details[DetailWrongPeers] != ""
}

// A wrongPair is two GPUs of a node between which a copy went wrong, and a record that says so.
type wrongPair struct {
	ends   [2]record.Place
	record *record.Record
}

func (p wrongPair) has(gpu record.Place) bool { return slices.Contains(p.ends[:], gpu) }

// wrongPeerCopies names the cause of copies that came back wrong.
func wrongPeerCopies(run judge.Run) (findings []record.Finding) {
	wrongAlone := map[record.Place]bool{}
	for i := range run.Records {
		if r := &run.Records[i]; r.Suite == Name && r.Status == record.Wrong && !hasWrongPeers(r) {
			wrongAlone[r.At] = true
		}
	}
	for _, pairs := range partition.By(wrongPairs(run), func(p wrongPair) string { return p.ends[0].Host }) {
		findings = append(findings, explainPairs(run, pairs, wrongAlone)...)
	}
	return findings
}

// maxSuspects is the most GPUs of a node that are taken to corrupt copies independently of each other.
const maxSuspects = 2

// explainPairs takes one node's wrong pairs. One bad GPU corrupts the copies of all its peers, so a GPU is blamed alone
// if it is in several pairs, or was wrong in another load too. A pair that no such GPU explains is blamed at both ends.
func explainPairs(run judge.Run, all []wrongPair, wrongAlone map[record.Place]bool) (findings []record.Finding) {
	for pairs := all; len(pairs) > 0; {
		suspect, explained := likeliestEnd(pairs, wrongAlone)
		f := pairsFinding(run, explained)
		if len(explained) > 1 || wrongAlone[suspect] {
			f.At = []record.Place{suspect}
			f.Summary = fmt.Sprintf("%v: corrupted copies with %s", suspect, human.Plural(len(explained), "other GPU"))
		}
		findings = append(findings, f)
		pairs = partition.Filter(pairs, func(p wrongPair) bool { return !p.has(suspect) })
	}
	if len(findings) <= maxSuspects {
		return findings
	}
	f := pairsFinding(run, all)
	f.Remedy = "So many pairs point to what they share. Check the NVSwitches, or for peers over PCIe the IOMMU's mode and ACS."
	return []record.Finding{f}
}

// pairsFinding blames every end of the pairs.
func pairsFinding(run judge.Run, pairs []wrongPair) record.Finding {
	var ends []record.Place
	for _, pair := range pairs {
		ends = append(ends, pair.ends[:]...)
	}
	ends = partition.Unique(ends)
	f := record.Finding{
		Level: record.Fail, Kind: "wrong-result", At: ends,
		Summary:   judge.Summary(ends, "corrupted copies between %s of GPUs", human.Plural(len(pairs), "pair")),
		Remedy:    "Take the node out of service, and look at its NVLink and PCIe error counts with `ridgeline health`.",
		Reproduce: reproduceOnNode(run, *pairs[0].record),
	}
	for _, r := range partition.Keys(pairs, func(p wrongPair) *record.Record { return p.record }) {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%v, %s: %s", r.At, run.Describe(*r), r.Reason))
	}
	return f
}

// wrongPairs lists each pair once, whichever of its ends found it.
func wrongPairs(run judge.Run) (pairs []wrongPair) {
	for i := range run.Records {
		r := &run.Records[i]
		if !hasWrongPeers(r) {
			continue
		}
		for peer := range strings.SplitSeq(r.Details[DetailWrongPeers], ",") {
			ends := [2]record.Place{{Host: r.At.Host, Device: min(r.At.Device, peer)}, {Host: r.At.Host, Device: max(r.At.Device, peer)}}
			pairs = append(pairs, wrongPair{ends: ends, record: r})
		}
	}
	return partition.Firsts(pairs, func(p wrongPair) [2]record.Place { return p.ends })
}

// likeliestEnd returns a GPU that was wrong by itself, or else the one that is in the most pairs, and that GPU's pairs.
func likeliestEnd(pairs []wrongPair, wrongAlone map[record.Place]bool) (gpu record.Place, its []wrongPair) {
	for _, pair := range pairs {
		for _, end := range pair.ends {
			own := partition.Filter(pairs, func(p wrongPair) bool { return p.has(end) })
			if wrongAlone[end] {
				return end, own
			}
			if len(own) > len(its) {
				gpu, its = end, own
			}
		}
	}
	return gpu, its
}

// reproduceOnNode returns the command that repeats a GPU's load together with those of its siblings.
func reproduceOnNode(run judge.Run, r record.Record) string {
	r.At.Device = run.KindOf(r.At.Device)
	return run.Reproduce(r)
}

// failingCopies is the share of its peers' rate under which a GPU's copies fail.
// It is low because GPUs that copy at once share links unevenly, and pinned memory may be on the far socket.
const failingCopies = 0.2

// slowCopies names the GPUs whose copies were far slower than those of the faster half of their model.
// It leaves out cards in slots, whose links differ by design.
func slowCopies(run judge.Run) (findings []record.Finding) {
	fleet := judge.NewFleet(run)
	copies := partition.Filter(run.Records, func(r record.Record) bool {
		isCopy := r.Case == BurnHostCopy || r.Case == BurnPeerCopy
		return isCopy && loadRate(r) > 0 && gpumodel.IsBoardModule(fleet.Models[r.At]) && !fleet.Busy[r.At] && !r.WasShared()
	})
	for _, peers := range partition.By(copies, func(r record.Record) string { return r.Case + fleet.Models[r.At] }) {
		rates := slices.Sorted(slices.Values(judge.Map(peers, loadRate)))
		baseline := measure.Median(rates[len(rates)/2:])
		slow := partition.Filter(peers, func(r record.Record) bool { return loadRate(r) < failingCopies*baseline })
		for _, r := range withoutSlowedPeers(slow) {
			evidence := fmt.Sprintf("%s: %s, against a baseline of %s", run.Describe(r), loadRateText(r), human.SI(baseline, "B/s"))
			findings = append(findings, record.Finding{
				Level: record.Fail, Kind: blame.Device, At: []record.Place{r.At}, Evidence: []string{evidence},
				Summary:   fmt.Sprintf("%v: %s", r.At, run.Versus(&r, record.ByteRateMetric, "peers", baseline/1e9)),
				Remedy:    "Check its PCIe link and its NVLinks with `ridgeline health`, and measure each with `ridgeline distance`.",
				Reproduce: reproduceOnNode(run, r),
			})
		}
	}
	return findings
}

// withoutSlowedPeers leaves out the GPUs whose peer copies are slow because a far slower GPU of their node is among their peers.
func withoutSlowedPeers(slow []record.Record) []record.Record {
	return partition.Filter(slow, func(r record.Record) bool {
		slowsIt := func(other record.Record) bool { return other.At.Host == r.At.Host && loadRate(other) < loadRate(r)/2 }
		return r.Case != BurnPeerCopy || !slices.ContainsFunc(slow, slowsIt)
	})
}
