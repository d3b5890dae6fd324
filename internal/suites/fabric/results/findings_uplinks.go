package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/switches"
)

// This file has the findings on a switch's uplinks, which are its links to the tier above. A leaf is a switch that nodes are cabled
// to, and a rail is the same port of every node. A suspect is a group of healthy ports whose traffic to other ports is slow: those of
// one switch in the topology file, or else neighbours that seem to share a leaf.

const uplinksRemedy = "The nodes are healthy. On the switch, look for uplinks that are down, slow or have errors " +
	"(iblinkinfo and ibqueryerrors, or the switch's own counters), and check that routing uses all of them."

// slowUplinks returns a finding for each switch whose uplinks are slow. Four or more switches on the same rails share one finding,
// since the tier above them is then the likelier cause.
func (f *linkAnalysis) slowUplinks() (findings []record.Finding) {
	if f.Load == nil {
		return nil
	}
	likely := partition.Filter(f.Load.Uplinks, func(s switches.Suspect) bool { return s.Likely })
	type switchID struct {
		name  string
		first int32
	}
	// Slurm's topology has one switch for all the rails of its nodes, so several suspects can have the same name.
	bySwitch := partition.By(likely, func(s switches.Suspect) switchID {
		if s.Name != "" {
			return switchID{name: s.Name}
		}
		return switchID{first: s.Ports[0]}
	})
	const many = 4
	for _, onRails := range partition.By(bySwitch, func(same []switches.Suspect) string { return railsOf(f.placesOf(same)) }) {
		if len(onRails) >= many {
			onRails = [][]switches.Suspect{slices.Concat(onRails...)}
		}
		findings = append(findings, judge.Map(onRails, f.uplinksFinding)...)
	}
	return findings
}

func (f *linkAnalysis) placesOf(suspects []switches.Suspect) (places []record.Place) {
	for _, s := range suspects {
		places = append(places, f.Load.Places(s.Group)...)
		if s.Alternative != nil {
			places = append(places, f.Load.Places(*s.Alternative)...)
		}
	}
	return partition.Unique(places)
}

func railsOf(places []record.Place) string {
	rails := partition.Keys(places, func(at record.Place) string { return at.Device })
	slices.SortFunc(rails, human.CompareNatural)
	return human.FirstFew(rails, 8)
}

func hostsOf(places []record.Place) string {
	return hostlist.Compress(partition.Keys(places, judge.HostOf))
}

// groupName names a switch, or the hosts that seem to share one.
func (f *linkAnalysis) groupName(g switches.Group) string {
	if g.Name != "" {
		return g.Name
	}
	return "the leaf of " + hostsOf(f.Load.Places(g))
}

func (f *linkAnalysis) uplinksFinding(suspects []switches.Suspect) record.Finding {
	first := suspects[0]
	places := f.placesOf(suspects)
	names := partition.Keys(suspects, func(s switches.Suspect) string {
		if s.Alternative != nil {
			return f.groupName(s.Group) + " or " + f.groupName(*s.Alternative)
		}
		return f.groupName(s.Group)
	})
	symptom := "no traffic"
	// A flow that failed counts as 0, as it does in a suspect's Share.
	rate := measure.Median(judge.Map(suspects, func(s switches.Suspect) float64 { return s.Rate }))
	if share := measure.Median(judge.Map(suspects, func(s switches.Suspect) float64 { return s.Share })); rate > 0 && share > 0 {
		symptom = fmt.Sprintf("%s under load, peers %s", withUnit(f.Load.Group.Example, rate), human.Number(rate/share))
	}
	finding := record.Finding{
		Level: record.Fail, Kind: judge.KindUplinks, At: places, Remedy: uplinksRemedy,
		Summary:   fmt.Sprintf("uplinks of %s on %s: %s", human.FirstFew(names, 4), railsOf(places), symptom),
		Reproduce: f.command(f.Load.Group.Example, nil),
	}
	median := "no result"
	if rates := linkValues(first.Flows); rates != nil {
		median = withUnit(f.Load.Group.Example, measure.Median(rates))
	}
	finding.Evidence = partition.Filter([]string{
		fmt.Sprintf("%s: %s, the median of %d results to and from other leaves under load",
			pointName(f.Load.Group.Example), median, len(first.Flows)),
		fmt.Sprintf("%s on %s each reached the full rate with some partner", human.Plural(len(places), "port"), hostsOf(places)),
		f.cabling(first.Name),
		listLinks("among them", first.Flows[:min(len(first.Flows), 4)]),
	}, isNotEmpty)
	if first.Name == "" {
		finding.Evidence = append(finding.Evidence,
			"the leaf was inferred from what is slow together, so its edges may be off; --topology names it")
	}
	if !slices.ContainsFunc(suspects, func(s switches.Suspect) bool { return s.Confirmed }) {
		finding.Level = record.Warn
		finding.Incomplete = true
		finding.Summary += judge.Unconfirmed
	}
	if first.OnEveryRail && finding.Incomplete {
		finding.Remedy = "Give --topology: these nodes may only share a fuller leaf than the rest. " + uplinksRemedy
	}
	return finding
}

// typicalUplinks is the median of what the topology gives each leaf, in Gbit/s, or 0.
func (f *linkAnalysis) typicalUplinks() float64 {
	if len(f.Tree.Leaves) == 0 {
		return 0
	}
	rates := judge.Map(f.Tree.Leaves, func(leaf record.Leaf) float64 { return leaf.UplinkGBits })
	slices.Sort(rates)
	return rates[len(rates)/2]
}

// cabling compares a leaf's uplinks in the topology with the others', or returns "" if they are no fewer.
func (f *linkAnalysis) cabling(name string) string {
	i := slices.IndexFunc(f.Tree.Leaves, func(leaf record.Leaf) bool { return leaf.Name == name })
	if typical := f.typicalUplinks(); i >= 0 && f.Tree.Leaves[i].UplinkGBits < typical {
		return fmt.Sprintf("the topology gives %s %g Gbit/s of uplinks, where most leaves have %g", name, f.Tree.Leaves[i].UplinkGBits, typical)
	}
	return ""
}

// missingUplinks warns of the leaves to which the topology file gives less uplink bandwidth than the others, and than their own nodes can
// send. Measurements miss such a loss if it is within the tolerance.
func (f *linkAnalysis) missingUplinks() []record.Finding {
	typical := f.typicalUplinks()
	var lines []string
	var thin []record.Leaf
	for _, leaf := range f.Tree.Leaves {
		namesLeaf := func(s switches.Suspect) bool { return s.Likely && s.Name == leaf.Name }
		isBlamed := f.Load != nil && slices.ContainsFunc(f.Load.Uplinks, namesLeaf)
		if leaf.UplinkGBits < min(typical, leaf.DownlinkGBits) && !isBlamed {
			lines = append(lines, f.cabling(leaf.Name))
			thin = append(thin, leaf)
		}
	}
	if lines == nil {
		return nil
	}
	names := judge.Map(thin, func(leaf record.Leaf) string { return leaf.Name })
	least := slices.Min(judge.Map(thin, func(leaf record.Leaf) float64 { return leaf.UplinkGBits }))
	summary := fmt.Sprintf("uplinks of %s: as little as %g Gbit/s in the topology file, peers %g", human.FirstFew(names, 4), least, typical)
	finding := judge.Unplaced(record.Warn, "cabling", summary,
		"If the file is current, look for uplinks that are down or have trained to a lower rate. iblinkinfo lists them.")
	finding.Evidence = lines
	finding.Reproduce = f.command(nil, nil)
	return []record.Finding{finding}
}
