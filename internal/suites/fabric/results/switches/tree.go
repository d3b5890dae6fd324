// Package switches finds what the switches between nodes do to traffic: which leaf has slow uplinks, and how far each tier is
// oversubscribed. Nodes are cabled to leaf switches, which are tier 1, and each switch has uplinks to the tier above. A rail is the
// same port of every node. docs/switches.md lists the findings.
//
// Only flows between ports that have reached the full rate count. Each is divided by what the typical leaf gave its flows in the same
// step. The suspect is the group whose outward flows are furthest under their peers', in standard errors. Its flows are then taken
// out, since it slows its partners too, and the search repeats. The fleet is loaded up to seven more times with new partners,
// and a suspect fails only if it is slow in those rounds too.
//
// The groups are the topology's leaves, and then its pods. Without a topology they are runs of neighbours on a rail, the slow ports of a
// rail, and whole rails. Those need stronger evidence, and must be slower than the other rails of the same hosts.
package switches

import (
	"slices"

	"ridgeline/internal/record"
)

// A Tree says which leaf each port is on. It is empty where no topology was given.
type Tree struct {
	Leaves []record.Leaf
	// byPlace has a port's location. Under a place with no device, it has that of the host's first port.
	byPlace map[record.Place]Location
}

// A Location is where a port is cabled.
type Location struct {
	// Leaf is nil if that is not known.
	Leaf *record.Leaf
	// Port is the number of the leaf's port, or 0.
	Port int
	// WholeHost says that the topology file lists hosts and not ports, as Slurm's does. Its leaf may then stand for a separate switch
	// on each rail.
	WholeHost bool
}

// NewTree indexes the leaves.
func NewTree(leaves []record.Leaf) *Tree {
	t := &Tree{Leaves: leaves, byPlace: map[record.Place]Location{}}
	firstDevice := map[string]string{}
	for i := range leaves {
		for _, port := range leaves[i].Ports {
			location := Location{Leaf: &leaves[i], Port: port.Number, WholeHost: port.Device == ""}
			t.byPlace[port.Place] = location
			if first, seen := firstDevice[port.Host]; !seen || port.Device < first {
				firstDevice[port.Host] = port.Device
				t.byPlace[record.Place{Host: port.Host}] = location
			}
		}
	}
	return t
}

// Locate returns where a port is cabled.
func (t *Tree) Locate(at record.Place) Location {
	if location, found := t.byPlace[at]; found {
		return location
	}
	if location := t.byPlace[record.Place{Host: at.Host}]; location.WholeHost {
		return location
	}
	return Location{}
}

// Branch names the switches that a host's first port is under, from its leaf up. It is nil for a host that the file lacks.
func (t *Tree) Branch(host string) []string {
	leaf := t.Locate(record.Place{Host: host}).Leaf
	if leaf == nil {
		return nil
	}
	return slices.Concat([]string{leaf.Name}, leaf.Above)
}

// Tier returns the highest tier that traffic between two ports reaches: 1 within a leaf, 2 at the spines, and so on.
// It returns 0 if that is not known.
func (t *Tree) Tier(a, b record.Place) int {
	return tierBetween(t.Locate(a), t.Locate(b), a.Device == b.Device)
}

func tierBetween(a, b Location, sameRail bool) int {
	switch {
	case a.Leaf == nil || b.Leaf == nil, a.WholeHost && !sameRail:
		return 0
	case a.Leaf == b.Leaf:
		return 1
	}
	for i := range min(len(a.Leaf.Above), len(b.Leaf.Above)) {
		if a.Leaf.Above[i] == b.Leaf.Above[i] {
			return i + 2
		}
	}
	return len(a.Leaf.Above) + 2
}

// nameAt names the switch, or the set of switches, that the location is under at a tier. It is "" if there is none.
func (l Location) nameAt(tier int) string {
	switch {
	case l.Leaf == nil || tier-2 >= len(l.Leaf.Above):
		return ""
	case tier == 1:
		return l.Leaf.Name
	}
	return l.Leaf.Above[tier-2]
}
