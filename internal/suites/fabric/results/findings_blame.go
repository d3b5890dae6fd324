package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file turns the conclusions of package blame into findings.
// A conclusion names the port, or the path between two ports, that explains some slow or failed measurements.
// A rail is the same port on every node, such as each node's mlx5_3.

// slowParts returns a finding for each conclusion. Conclusions that have one cause, such as all the ports of a host, share one.
func (f *linkAnalysis) slowParts() []record.Finding {
	var findings []record.Finding
	devices := judge.ConclusionsByPart(f.Analysis, blame.Device)
	for _, ports := range partition.By(devices, func(c blame.Conclusion) string { return c.At[0].Host }) {
		if f.isWholeHost(ports) {
			findings = append(findings, f.slowHost(judge.JoinConclusions(ports)))
		} else {
			findings = append(findings, judge.Map(ports, f.slowPort)...)
		}
	}
	for _, between := range partition.By(judge.ConclusionsByPart(f.Analysis, blame.Path), judge.EndHosts) {
		findings = append(findings, f.slowPaths(between)...)
	}
	unresolved := slices.DeleteFunc(judge.ConnectedConclusions(f.Analysis, blame.Unresolved), f.onlyLostNodes)
	findings = append(findings, judge.Map(unresolved, f.unresolved)...)
	findings = append(findings, judge.Map(judge.ConnectedConclusions(f.Analysis, blame.Congestion), f.congested)...)
	return append(findings, judge.Map(judge.ConnectedConclusions(f.Analysis, blame.Intermittent), f.intermittent)...)
}

// onlyLostNodes reports whether a conclusion is unresolved only because its nodes were lost before a retest.
// Such nodes have a finding already.
func (f *linkAnalysis) onlyLostNodes(c blame.Conclusion) bool {
	lost := partition.Keys(f.nodeRecords(record.Unreachable), func(r *record.Record) string { return r.At.Host })
	return !c.Confirmed && !slices.ContainsFunc(c.At, func(at record.Place) bool { return !slices.Contains(lost, at.Host) })
}

// isWholeHost reports whether the faulty ports are all that were tested on their host.
// A single port that was picked out from several does not count.
func (f *linkAnalysis) isWholeHost(ports []blame.Conclusion) bool {
	host := ports[0].At[0].Host
	hasUntestedPort := slices.ContainsFunc(f.ports[host], func(d record.Device) bool { return d.Facts[record.FactLeftOut] != "" })
	return len(ports) == len(f.tried[host]) && (len(ports) > 1 || !hasUntestedPort)
}

func (f *linkAnalysis) slowHost(c blame.Conclusion) record.Finding {
	host := c.At[0].Host
	summary := judge.Summary(c.At, "%s", f.symptom(c, ""))
	remedy := swapRemedy
	if len(c.At) > 1 {
		summary = host + ": " + f.symptom(c, fmt.Sprintf("on all %d ports", len(c.At)))
		remedy = "Look for what the rails share: the CPU's power profile, BIOS, IOMMU and ACS settings, memory, driver and firmware, " +
			"and other work on the node. If the node matches a healthy one, check its switch."
	}
	finding := f.finding(c, judge.KindHost, summary, remedy)
	finding.At = judge.HostPlaces([]string{host})
	return finding
}

func (f *linkAnalysis) slowPort(c blame.Conclusion) record.Finding {
	if _, good := f.Group(c.Group).FromHost(c); good {
		summary := judge.Summary(c.At, "%s; fine from host memory", f.symptom(c, "from its GPU"))
		return f.finding(c, blame.Device, summary,
			"The link is healthy; the fault is between the GPU and the NIC. Check the GPU's PCIe width and speed, "+
				"ACS on the switch between them, and the IOMMU. If those match a healthy node's, reseat or swap the GPU.")
	}
	return f.finding(c, blame.Device, judge.Summary(c.At, "%s", f.symptom(c, "")), swapRemedy)
}

const swapRemedy = "The NIC, its cable or its switch port is at fault. To tell which, " +
	"swap this port's cable with a healthy port's at the NIC end, and retest: if the fault stays, it is the NIC or its slot. " +
	"If it moves, swap the two at the switch end too: it moves back for the switch port, and stays for the cable."

// slowPaths takes the paths between two hosts. It names the hosts where every rail is slow, and otherwise each rail's two ports.
func (f *linkAnalysis) slowPaths(rails []blame.Conclusion) []record.Finding {
	const remedy = "Both ends are fine with other partners, so look between them: " +
		"the switch links on this route, their error counters, and routing or ECMP."
	hosts := judge.Map(rails[0].At, judge.HostOf)
	if len(rails) > 1 && len(rails) >= min(len(f.tried[hosts[0]]), len(f.tried[hosts[1]])) {
		c := judge.JoinConclusions(rails)
		ends := judge.HostPlaces(hosts)
		summary := judge.PathSummary(ends[0], ends[1], f.symptom(c, fmt.Sprintf("on all %d rails", len(rails))))
		finding := f.finding(c, blame.Path, summary, remedy)
		finding.At = ends
		return []record.Finding{finding}
	}
	return judge.Map(rails, func(c blame.Conclusion) record.Finding {
		return f.finding(c, blame.Path, judge.PathSummary(c.At[0], c.At[1], f.symptom(c, "")), remedy)
	})
}

// unresolved returns the finding for slow links whose cause may be any of several ports.
func (f *linkAnalysis) unresolved(c blame.Conclusion) record.Finding {
	remedy := "Run again with two more nodes that are known to be good, so that each suspect is tested with healthy partners. " +
		"If the suspects are one whole rail, check that rail's switch."
	if f.isUnfinished() {
		remedy = "The run did not get to the end of its retests. Finish it with --resume, as the verdict shows."
	}
	summary := judge.UnresolvedSummary(c.At, f.symptom(c, ""))
	return f.finding(c, blame.Unresolved, summary, remedy)
}

// congested returns the finding for ports that are slow only while other links carry traffic.
func (f *linkAnalysis) congested(c blame.Conclusion) record.Finding {
	finding := f.finding(c, blame.Congestion, judge.Summary(c.At, "%s; fine alone", f.symptom(c, "under the fleet's load")),
		"No one part is broken. Look for what is shared: an oversubscribed or failed uplink, ECMP collisions, PFC and ECN settings, "+
			"or a PCIe switch or memory bus that several rails use.")
	finding.Reproduce = f.command(f.Group(c.Group).Example, nil)
	return finding
}

// intermittent returns the finding for links that were very slow in one measurement, and fine in another.
func (f *linkAnalysis) intermittent(c blame.Conclusion) record.Finding {
	summary := judge.Summary(c.At, "%s; fine at other times", f.symptom(c, ""))
	return f.finding(c, blame.Intermittent, summary,
		"Stop other work on the nodes and the fabric, and measure again. If it recurs, look for a link that flaps.")
}

func (f *linkAnalysis) finding(c blame.Conclusion, kind, summary, remedy string) record.Finding {
	finding := judge.FindingOf(c, kind, summary, remedy)
	finding.Evidence = f.evidence(c)
	finding.Reproduce = f.command(f.Group(c.Group).Example, f.suspectsAndPartners(c))
	return finding
}
