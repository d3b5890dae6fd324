package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/switches"
)

// This file joins the findings on ports and paths that have one leaf in common. A leaf is a switch that nodes are cabled to, a rail is
// the same port of every node, and a path is the route between two ports.

// leastOnLeaf is the fewest hosts, or paths, that point to the leaf which they share.
const leastOnLeaf = 3

// A leafID identifies a leaf. rail is set where the topology places only hosts.
type leafID struct{ name, rail string }

// leafOf returns a zero ID for a port that the topology lacks, and for a whole host.
func (f *linkAnalysis) leafOf(at record.Place) leafID {
	switch location := f.Tree.Locate(at); {
	case location.Leaf == nil || at.Device == "":
		return leafID{}
	case location.WholeHost:
		return leafID{location.Leaf.Name, at.Device}
	default:
		return leafID{name: location.Leaf.Name}
	}
}

// A portSet is the ports of a leaf.
type portSet struct {
	name  string
	ports []record.Place
}

// joinByLeaf replaces the failures of most of a leaf's ports with one finding. It does the same for several failed paths through one
// leaf.
func (f *linkAnalysis) joinByLeaf(findings []record.Finding) []record.Finding {
	failed := map[record.Place]bool{}
	for _, finding := range partition.Filter(findings, isPortFailure) {
		for _, at := range finding.At {
			failed[at] = finding.Kind == blame.Device || f.leafOf(at).name != ""
		}
	}
	if len(failed) >= leastOnLeaf {
		for _, leaf := range f.failedLeaves(failed) {
			findings = f.joinPorts(findings, leaf)
		}
	}
	return f.joinPaths(findings)
}

func isPortFailure(f record.Finding) bool {
	return f.Level == record.Fail && (f.Kind == blame.Device || f.Kind == blame.Unresolved)
}

// failedLeaves returns the failed ports of each leaf of which at least three quarters have failed. Without a topology, a leaf is taken
// to be a block of neighbouring hosts that have all failed on one rail, or a whole rail.
func (f *linkAnalysis) failedLeaves(failed map[record.Place]bool) (leaves []portSet) {
	var ports []record.Place
	for _, host := range f.hosts() {
		for _, port := range f.ports[host] {
			ports = append(ports, record.Place{Host: host, Device: port.Name})
		}
		for _, device := range f.tried[host] {
			ports = append(ports, record.Place{Host: host, Device: device})
		}
	}
	// Ports that were left out on purpose do not count.
	ports = partition.Filter(partition.Unique(ports), func(at record.Place) bool {
		return failed[at] || slices.Contains(f.tried[at.Host], at.Device)
	})
	isFailed := func(at record.Place) bool { return failed[at] }
	for _, own := range partition.By(ports, f.leafOf) {
		if name := f.leafOf(own[0]).name; name != "" {
			bad := partition.Filter(own, isFailed)
			if 4*len(bad) >= 3*len(own) && len(partition.Keys(bad, judge.HostOf)) >= leastOnLeaf {
				leaves = append(leaves, portSet{name, bad})
			}
			continue
		}
		for _, rail := range partition.By(own, func(at record.Place) string { return at.Device }) {
			least := max(min(switches.BlockHosts, len(rail)), leastOnLeaf)
			for len(rail) > 0 {
				length := slices.IndexFunc(rail, func(at record.Place) bool { return !failed[at] })
				if length < 0 {
					length = len(rail)
				}
				if length >= least {
					leaves = append(leaves, portSet{"the leaf of " + hostsOf(rail[:length]), rail[:length]})
				}
				rail = rail[max(length, 1):]
			}
		}
	}
	return leaves
}

// joinPorts replaces the failures that lie wholly on the leaf with one finding.
func (f *linkAnalysis) joinPorts(findings []record.Finding, leaf portSet) []record.Finding {
	isOnLeaf := func(finding record.Finding) bool {
		isElsewhere := func(at record.Place) bool { return !slices.Contains(leaf.ports, at) }
		return isPortFailure(finding) && !slices.ContainsFunc(finding.At, isElsewhere)
	}
	own := partition.Filter(findings, isOnLeaf)
	if own == nil {
		return findings
	}
	joined := record.Finding{
		Level: record.Fail, Kind: judge.KindLeaf, At: leaf.ports, Reproduce: own[0].Reproduce,
		Summary:  fmt.Sprintf("%s on %s: %d ports fail together, such as %s", leaf.name, railsOf(leaf.ports), len(leaf.ports), own[0].Summary),
		Evidence: slices.Concat([]string{"on " + hostsOf(leaf.ports)}, own[0].Evidence),
		Remedy: "Look at the switch before the nodes: its power, temperature, firmware and port settings, " +
			"and the cables that these ports share.",
	}
	return append(slices.DeleteFunc(findings, isOnLeaf), joined)
}

// joinPaths finds the leaf that most failed paths leave or enter, and replaces those paths with one finding on its uplinks. It repeats
// that until no leaf has leastOnLeaf of them.
func (f *linkAnalysis) joinPaths(findings []record.Finding) []record.Finding {
	leavesOf := func(finding record.Finding) []leafID {
		if finding.Kind != blame.Path || finding.Level != record.Fail {
			return nil
		}
		if ends := judge.Map(finding.At, f.leafOf); ends[0] != ends[1] {
			return ends
		}
		return nil
	}
	for {
		counts := map[leafID]int{}
		var worst leafID
		for _, finding := range findings {
			for _, leaf := range partition.Filter(leavesOf(finding), func(leaf leafID) bool { return leaf.name != "" }) {
				counts[leaf]++
				if counts[leaf] > counts[worst] {
					worst = leaf
				}
			}
		}
		if counts[worst] < leastOnLeaf {
			return findings
		}
		crosses := func(finding record.Finding) bool { return slices.Contains(leavesOf(finding), worst) }
		paths := partition.Filter(findings, crosses)
		joined := record.Finding{Level: record.Fail, Kind: judge.KindUplinks, Remedy: uplinksRemedy, Reproduce: paths[0].Reproduce}
		var partners []leafID
		for _, path := range paths {
			joined.At = append(joined.At, path.At...)
			joined.Evidence = append(joined.Evidence, path.Summary)
			partners = append(partners, leavesOf(path)...)
		}
		joined.At = partition.Unique(joined.At)
		name := worst.name
		if partners = partition.Unique(partners); len(partners) == 2 {
			name = partners[0].name + " or " + partners[1].name
		}
		joined.Summary = fmt.Sprintf("uplinks of %s: %s fail with no other traffic, such as %s",
			name, human.Plural(len(paths), "path"), paths[0].Summary)
		findings = append(slices.DeleteFunc(findings, crosses), joined)
	}
}
