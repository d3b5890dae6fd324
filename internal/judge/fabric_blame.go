package judge

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// culprits words the analysis' conclusions, and joins those that have one cause.
func (f *fabric) culprits() (findings []result.Finding) {
	for _, ports := range partition.By(f.OfKind(blame.Device), func(c blame.Conclusion) string { return c.At[0].Host }) {
		if f.isWholeHost(ports) {
			findings = append(findings, f.slowHost(join(ports)))
			continue
		}
		for _, port := range ports {
			findings = append(findings, f.slowPort(port))
		}
	}
	for _, between := range partition.By(f.OfKind(blame.Path), endHosts) {
		findings = append(findings, f.slowPaths(between)...)
	}
	for _, group := range connected(f.OfKind(blame.Unresolved)) {
		findings = append(findings, f.unresolved(join(group)))
	}
	for _, group := range connected(f.OfKind(blame.Congestion)) {
		findings = append(findings, f.congested(join(group)))
	}
	return findings
}

// isWholeHost does not count a single port that was picked out from several.
func (f *fabric) isWholeHost(ports []blame.Conclusion) bool {
	host := ports[0].At[0].Host
	passedOver := slices.ContainsFunc(f.ports[host], func(d result.Device) bool { return d.Facts[result.FactLeftOut] != "" })
	return len(ports) == len(f.tried[host]) && (len(ports) > 1 || !passedOver)
}

func (f *fabric) slowHost(c blame.Conclusion) result.Finding {
	host, rails := c.At[0].Host, ""
	if len(c.At) > 1 {
		rails = fmt.Sprintf(", on all %d of its rails", len(c.At))
	}
	remedy := "Look for what the rails share: the CPU's power profile, BIOS, IOMMU and ACS settings, memory, driver and firmware, and other work on the node. " +
		"If the node matches a healthy one, check its switch."
	if len(c.At) == 1 {
		remedy = swapRemedy(c.At[0])
	}
	return f.finding(c, kindHost, []result.Place{{Host: host}}, host+" "+ailment(c)+rails, remedy)
}

func (f *fabric) slowPort(c blame.Conclusion) result.Finding {
	at := c.At[0]
	if c.FineFromHost {
		gpu := strings.TrimSpace("its GPU " + f.fact(at, result.FactGPUPCI))
		return f.finding(c, blame.Device, c.At, fmt.Sprintf("%v %s from the memory of %s, and fine from host memory", at, ailment(c), gpu),
			"The link is sound; the fault is between the GPU and the NIC. Check the GPU's PCIe width and speed, ACS on the switch between them, "+
				"and the IOMMU. If those match a healthy node's, reseat or swap the GPU.")
	}
	return f.finding(c, blame.Device, c.At, fmt.Sprintf("the link of %v %s", at, ailment(c)), swapRemedy(at))
}

func swapRemedy(at result.Place) string {
	return fmt.Sprintf("From a host, the NIC, its cable and its switch port look alike. Swap the cable of %v with a healthy port's at the NIC end, and retest: "+
		"if the fault stays, it is the NIC or its slot. If it moves, swap the two at the switch end too: it moves back for the switch port, and stays for the cable.", at)
}

// slowPaths names the two hosts where every rail between them is slow, and otherwise each rail's two ports.
func (f *fabric) slowPaths(between []blame.Conclusion) (findings []result.Finding) {
	const remedy = "Both ends are fine with other partners, so look between them: the switch links on this route, their error counters, and routing or ECMP."
	path := func(c blame.Conclusion, at []result.Place, rails string) {
		summary := fmt.Sprintf("the path between %v and %v %s%s", at[0], at[1], ailment(c), rails)
		if !c.Firm {
			summary += ", in one figure that nothing has confirmed"
		}
		findings = append(findings, f.finding(c, blame.Path, at, summary, remedy))
	}
	rails := partition.By(between, func(c blame.Conclusion) [2]string { return unordered(c.At[0].String(), c.At[1].String()) })
	a, b := between[0].At[0].Host, between[0].At[1].Host
	if len(rails) > 1 && len(rails) >= min(len(f.tried[a]), len(f.tried[b])) {
		path(join(between), []result.Place{{Host: a}, {Host: b}}, fmt.Sprintf(", on all %d rails", len(rails)))
		return findings
	}
	for _, rail := range rails {
		path(join(rail), rail[0].At, "")
	}
	return findings
}

func (f *fabric) unresolved(c blame.Conclusion) result.Finding {
	summary := fmt.Sprintf("a link %s, and the figures cannot tell which of %s is at fault", ailment(c), placeList(c.At))
	if len(c.At) == 1 {
		summary = fmt.Sprintf("a link %s, and the figures cannot tell whether %v or the path to it is at fault", ailment(c), c.At[0])
	}
	remedy := "Run again with two more nodes that are known to be good, so that each suspect meets partners that are cleared. " +
		"If the suspects are one whole rail, check that rail's switch."
	if f.cutShort() {
		remedy = "The run did not get to the end of its retests. Go on with it: `ridgeline fabric --resume` takes its folder."
	}
	return f.finding(c, blame.Unresolved, c.At, summary, remedy)
}

func (f *fabric) congested(c blame.Conclusion) result.Finding {
	finding := f.finding(c, blame.Congestion, c.At, placeList(c.At)+" "+ailment(c)+" while the fleet is under load, and fine alone",
		"No one part is broken. Look for what is shared: an oversubscribed or failed uplink, ECMP collisions, PFC and ECN settings, "+
			"or a PCIe switch or memory bus that several rails use.")
	finding.Reproduce = f.command(c.Like.Example, nil)
	return finding
}

func (f *fabric) finding(c blame.Conclusion, kind string, at []result.Place, summary, remedy string) result.Finding {
	level := result.Warn
	if c.Firm {
		level = result.Fail
	}
	return result.Finding{
		Level: level, Kind: kind, At: at, Summary: summary, Evidence: f.evidence(c), Remedy: remedy,
		Reproduce: f.command(c.Like.Example, f.witnesses(c)),
	}
}
