package results

import (
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file reports what only the verbs engine detects: corrupted data, stalls, and ports of one node that cannot reach each other.

// The metrics and details that the verbs engine adds to a link's record.
const (
	// VerifiedBytes counts the bytes that were compared with what was sent.
	VerifiedBytes = "verified_bytes"
	// SlowestGBits is the rate in the slowest interval of the window.
	SlowestGBits = "gbit_s_min"
	// Stall is the longest time in which no request completed.
	Stall = "stall_us"
	// DetailNoAnswer marks the error of two ports of one node that did not reach each other.
	DetailNoAnswer = "no_answer"
)

// StallOf returns a bandwidth's longest pause, and whether that is far longer than its messages explain.
func StallOf(metrics map[string]float64, bytes int64, qps int) (stall time.Duration, stalled bool) {
	// One lost packet that only a timeout recovers costs 134 ms. One completion can stand for 256 KiB on each QP.
	const leastStall, completionBytes, completions = 100 * time.Millisecond, 256 << 10, 20
	stall = time.Duration(metrics[Stall]) * time.Microsecond
	bitsInStall := stall.Seconds() * metrics[record.GBits] * 1e9
	bitsPerCompletion := 8 * float64(max(bytes, min(32*bytes, completionBytes))) * float64(qps)
	return stall.Round(time.Millisecond), stall >= leastStall && bitsInStall > completions*bitsPerCompletion
}

// A sharedEndpoint is a port that several bad links share, or else the two ends of one.
type sharedEndpoint struct {
	at    []record.Place
	links []*record.Record
}

// sharedEndpoints finds the fewest ports that explain some bad links. A port is named alone only if it was bad with two partners or more.
func sharedEndpoints(bad []*record.Record) (ends []sharedEndpoint) {
	var ports []record.Place
	linksOf := map[record.Place][]*record.Record{}
	for _, r := range bad {
		for _, port := range []record.Place{r.At, *r.Peer} {
			if linksOf[port] == nil {
				ports = append(ports, port)
			}
			linksOf[port] = append(linksOf[port], r)
		}
	}
	partners := map[record.Place]int{}
	for _, port := range ports {
		partners[port] = len(partition.Keys(linksOf[port], bothWaysKey))
	}
	slices.SortStableFunc(ports, func(a, b record.Place) int { return partners[b] - partners[a] })

	explained := map[*record.Record]bool{}
	isUnexplained := func(r *record.Record) bool { return !explained[r] }
	for _, port := range ports {
		links := partition.Filter(linksOf[port], isUnexplained)
		if len(partition.Keys(links, bothWaysKey)) < 2 {
			continue
		}
		ends = append(ends, sharedEndpoint{at: []record.Place{port}, links: links})
		for _, r := range links {
			explained[r] = true
		}
	}
	for _, same := range partition.By(partition.Filter(bad, isUnexplained), bothWaysKey) {
		ends = append(ends, sharedEndpoint{at: judge.Blamed(*same[0]), links: same})
	}
	return ends
}

// bothWaysKey is the same for both directions of a link.
func bothWaysKey(r *record.Record) string { return record.LinkLog(r.At, *r.Peer) }

func (f *linkAnalysis) linksWhere(keep func(*record.Record) bool) (links []*record.Record) {
	for r := range f.links {
		if keep(r) {
			links = append(links, r)
		}
	}
	return links
}

// endpointFinding makes the finding of a common end.
func (f *linkAnalysis) endpointFinding(end sharedEndpoint, symptom string, describe func(*record.Record) string) record.Finding {
	summary := judge.Summary(end.at, "%s", symptom)
	if len(end.at) > 1 {
		summary = judge.PathSummary(end.at[0], end.at[1], symptom)
	}
	var lines evidenceLines
	var places []record.Place
	for _, r := range end.links {
		lines.add(r, func() string { return describeCase(*r) + ": " + describe(r) })
		places = append(places, r.At, *r.Peer)
	}
	const mostPlaces = 4
	places = partition.Unique(slices.Concat(end.at, places))
	return record.Finding{
		At:        end.at,
		Summary:   summary,
		Evidence:  lines.evidence(),
		Reproduce: f.command(end.links[0], places[:min(len(places), mostPlaces)]),
	}
}

// corruptLinks fails the ports and links on which data arrived changed.
func (f *linkAnalysis) corruptLinks() (findings []record.Finding) {
	for _, end := range sharedEndpoints(f.linksWhere(func(r *record.Record) bool { return r.Status == record.Wrong })) {
		finding := f.endpointFinding(end, human.Plural(len(end.links), "test")+" with corrupted data", (*record.Record).Problem)
		finding.Level = record.Fail
		finding.Kind = "wrong-result"
		finding.Remedy = "Take it out of service. Packets have checksums on the wire, so look first at the NIC, its PCIe path, " +
			"and the memory behind it. If two ends are named, test each with other partners."
		findings = append(findings, finding)
	}
	return findings
}

// stalls warns of the ports and links whose traffic stopped for a time. A software device stops whenever its CPU is busy.
func (f *linkAnalysis) stalls() (findings []record.Finding) {
	stalled := func(r *record.Record) bool {
		if r.Metrics[Stall] == 0 || slices.Contains(r.Labels, record.LabelSoftwareRDMA) {
			return false
		}
		params := record.ParamsAs[Params](r)
		_, stalled := StallOf(r.Metrics, params.Bytes, params.QPs)
		return stalled
	}
	describe := func(r *record.Record) string {
		return fmt.Sprintf("nothing completed for %.0f ms", r.Metrics[Stall]/1000)
	}
	for _, end := range sharedEndpoints(f.linksWhere(stalled)) {
		longestUS := slices.Max(judge.Map(end.links, func(r *record.Record) float64 { return r.Metrics[Stall] }))
		finding := f.endpointFinding(end, fmt.Sprintf("%.0f ms stall under load", longestUS/1000), describe)
		finding.Level = record.Warn
		finding.Kind = "stall"
		finding.Remedy = "Look for lost packets, pause frames and a link that flaps, in the counters of the ports and their switches."
		findings = append(findings, finding)
	}
	return findings
}

// isolatedPorts fails a port of a single node that reached none of the others, where those do reach each other.
func (f *linkAnalysis) isolatedPorts() (findings []record.Finding) {
	unanswered := f.linksWhere(func(r *record.Record) bool { return r.Details[DetailNoAnswer] != "" })
	if unanswered == nil {
		return nil
	}
	works := map[record.Place]bool{}
	for _, r := range f.linksWhere(func(r *record.Record) bool { return r.Status == record.OK }) {
		works[r.At] = true
		works[*r.Peer] = true
	}
	oneEndWorks := partition.Filter(unanswered, func(r *record.Record) bool { return works[r.At] != works[*r.Peer] })
	failedEnd := func(r *record.Record) record.Place {
		if works[r.At] {
			return *r.Peer
		}
		return r.At
	}
	for _, links := range partition.By(oneEndWorks, failedEnd) {
		end := sharedEndpoint{at: []record.Place{failedEnd(links[0])}, links: links}
		finding := f.endpointFinding(end, "no traffic to the node's other ports, which reach each other", (*record.Record).Problem)
		finding.Level = record.Fail
		finding.Kind = blame.Device
		finding.Remedy = swapRemedy + " If it is on another network, leave it out with --exclude-nic."
		findings = append(findings, finding)
	}
	return findings
}
